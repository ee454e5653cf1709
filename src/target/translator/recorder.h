// recorder.h: the translator's end of the channel. It hands chunks to threads and keeps the image.
//
// If the collector dies or runs out of chunks, records are discarded and the program runs on.
#pragma once

#include "target/translator/mappings.h"
#include "target/translator/thread.h"

extern struct cache_channel *channel;
extern struct cache_image *image;
extern struct cache_options options;

// Maps the channel; false if it is not there, or is not the one with this key.
bool recorder_connect(const char *path, uint64_t key);

// Starts an empty image, with no thread recording. False if memory is short.
bool recorder_new_image(void);

// Maps the start of an image's place in the channel's file, or gives NULL.
void *recorder_map_place(uint32_t place, size_t bytes);

uint32_t recorder_new_thread(void);
uint32_t recorder_new_process(void);

// Gives the thread a chunk and a cursor, if it has none. It may wait for the collector.
void recorder_start(struct thread *thread);

// The same, but first gives up a chunk that is full, or that the thread has been asked to leave.
void recorder_make_room(struct thread *thread);

// Submits the thread's chunk, if it has one.
void recorder_stop(struct thread *thread);

// Turns the thread's counting on or off.
void recorder_toggle(struct thread *thread);

// Waits until the collector has applied the request to all that has been submitted.
void recorder_request(enum cache_request_kind kind, const char name[CACHE_NAME_BYTES]);

// Makes the records so far safe from a kill, and keeps the chunk.
void recorder_publish(struct thread *thread);

// Tells the collector, with no records, that a thread or process starts or ends. Fills in the image.
void recorder_announce(struct cache_origin origin);

// Announces the calling process with its pid, by which the collector can tell if it gets killed.
void recorder_announce_self(struct thread *thread, uint32_t replaces);

// Stops all the threads of a process that is about to end, and submits what they recorded.
void recorder_end_process(struct thread *thread);

// Each returns the first of `count` new entries, or -1 if the image is full.
int32_t image_add_paths(uint32_t count);
int32_t image_add_steps(uint32_t count);
// This one also waits until the collector has the file.
int32_t image_add_module(struct thread *thread, const struct mapping *mapping);

bool image_had_file_at(uint64_t address);

void image_note_untranslated(uint64_t address, unsigned length, uint16_t module);
