// reader.h: copies a thread's Python frames out of its process. It touches no profile, so any thread may have
// one.
//
// Names are read anew each time, since the address of a code object or a string soon belongs to another.
#pragma once

#include "unwind/python/layout.h"
#include "unwind/python/read_cache.h"

enum { MOST_PYTHON_FRAMES = 512 };

struct python_frame {
	uint64_t anchor;      // from 3.11: an address within the native frame that runs it
	uint32_t name, path;  // in `text`
	int first_line, line; // the second is 0 if it was not read
};

struct python_stack {
	VEC(struct python_frame) frames; // innermost first
	VEC(char) text;
	bool is_cut; // there were more
};

// As the interpreter knows it.
struct python_thread {
	uint64_t state, pthread;
	pid_t tids[2]; // in its PID namespace, if the C library is glibc, or musl
};

// Start with the first field or two.
struct python_reader {
	struct python_runtime runtime;
	size_t more_lines; // to read, after the innermost frame's
	struct read_cache cache;
	uint64_t code_type;
	VEC(struct python_thread) threads;
	double may_list_from; // threads again
	struct map inner_tids;
};

// Whether the interpreter knows the thread, which need not stand still.
bool python_knows_thread(struct python_reader *reader, pid_t tid);
// Of a thread that stands still. NULL if it has no frames, or they make no sense just now.
struct python_stack *python_read_stack(struct python_reader *reader, pid_t tid);
void drop_python_stack(struct python_stack **stack);
void drop_python_reader(struct python_reader *reader);
