// unseen.h: the CPU time that no sample saw gets rows of its own, so that shares are shares of the whole.
#pragma once

#include "collect/samples/governor.h"

// In clock ticks. Zero-initialised it is empty.
struct cpu_split {
	struct map last; // by pid: user and system time, in one number
	double user, system;
};

// Once, when every thread has ended.
void unseen_write(struct governor *governor, const struct cpu_split *split);
// For processes that tare attached to, and so cannot reap: adds up how the kernel splits their CPU time.
void unseen_read_split(struct cpu_split *split, const struct session *session);
