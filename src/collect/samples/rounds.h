// rounds.h: the half of stops.h that is on the main thread. It goes round the program's threads, briefly
// stops each that is running, and leaves word for the recorder.
//
// A thread's samples share out the CPU time that it has lately used, so a round that is late or passes it
// over skews nothing.
#pragma once

#include "collect/samples/stop_queue.h"
#include "collect/session.h"

struct rounds;

// These three are for the main thread. At first it visits only the threads that it is told of, and those of
// Python's forks, and tells only of their stacks.
struct rounds *rounds_start(struct session *session);
void rounds_visit_all(struct rounds *rounds);
void rounds_stop(struct rounds *rounds);

void rounds_note_python(struct rounds *rounds, pid_t pid, const struct python_runtime *runtime);
// Until that time on the run's clock, it visits the thread and reads all of that stack.
void rounds_note_deep(struct rounds *rounds, pid_t pid, pid_t tid, struct address_range stack, double until);
// 0 pauses them.
void rounds_set_period(struct rounds *rounds, double seconds);
struct stop_records rounds_take(struct rounds *rounds);
