// descriptors.h: says what a process's descriptors are open on.
#pragma once

#include "collect/waits/sockets.h"

enum { MOST_DESCRIBED = 8 }; // of a set

// Zero-initialised it is ready.
struct descriptors {
	struct sockets sockets;
};

// Fills in the cause for a thread that waits until any of them is ready, by the one that says most.
void descriptors_describe(struct descriptors *descriptors, pid_t tid, const int *fds, size_t count,
			  struct cause *cause);
void descriptors_describe_epoll(struct descriptors *descriptors, pid_t tid, int fd, struct cause *cause);
void drop_descriptors(struct descriptors *descriptors);
