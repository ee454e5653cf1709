// recorder.h: gives each thread a place for its records, and submits them.
//
// If the collector dies or runs out of chunks, records are discarded and the program runs on.
#pragma once

#include "target/translator/thread.h"

// Starts an empty image, with no thread recording. False if memory is short.
bool recorder_new_image(void);

// Gives the thread a chunk and a cursor, if it has none. It may wait for the collector.
void recorder_start(struct thread *thread);

// The same, but first gives up a chunk that is full, or that the thread has been asked to leave.
void recorder_make_room(struct thread *thread);

// Submits the thread's chunk, if it has one.
void recorder_stop(struct thread *thread);

// Turns the thread's counting on or off.
void recorder_toggle(struct thread *thread);

// Makes the records so far safe from a kill, and keeps the chunk.
void recorder_publish(struct thread *thread);

// Tells the collector, with no records, that a thread or process starts or ends. Fills in the image.
void recorder_announce(struct cache_origin origin);

// Announces the calling process with its pid, by which the collector can tell if it gets killed.
void recorder_announce_self(struct thread *thread, uint32_t replaces);

// Stops all the threads of a process that is about to end, and submits what they recorded.
void recorder_end_process(struct thread *thread);
