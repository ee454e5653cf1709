// look.h: what a thread has done since tare last looked at it from outside.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct look {
	const struct thread *thread;
	double from, time;        // on the run's clock
	double on_cpu_s, ready_s; // between the two
	double edge_s; // how far a wait that has ended or begun since is taken to reach into that gap
	int64_t stack; // the row of the one that it is blocked in now, or 0
	bool is_same;  // it has been in that one wait all along
};
