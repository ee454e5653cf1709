// rounds.h: the half of stops.h that is on the main thread. It goes round the program's threads, briefly
// stops each that is running, and leaves word for the recorder.
//
// A thread's samples share out the CPU time that it has lately used, so a round that is late or passes it
// over skews nothing.
#pragma once

#include "collect/session.h"
#include "unwind/python/reader.h"
#include "unwind/sample.h"

struct stop_record {
	enum { SEEN_TASK, SEEN_NAME, SEEN_EXEC, SEEN_MAPPING, SEEN_STACK, SEEN_END } kind;
	struct sample sample; // but for a stack, only says who and when
	pid_t creator;
	char name[16];
	struct mapping mapping;
	void *bytes;                 // the stack or the path; to be freed
	struct python_stack *python; // likewise
};

// What has happened since the last rounds_take().
struct stop_records {
	VEC(struct stop_record) list;
	int64_t stops, lost;
	double delay_s, own_cpu_s;
};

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
void drop_stop_records(struct stop_records *records);
