// sockets.h: says whom another process's sockets are connected to.
#pragma once

#include <sys/socket.h>

#include "base/map.h"
#include "collect/waits/cause.h"

struct socket_address {
	char text[128];
};

// Zero-initialised it is ready.
struct sockets {
	struct map by_inode;
	double tables_due; // clock_now() time
};

// Sets the cause's object, and what a thread that reads there expects.
void sockets_describe(struct sockets *sockets, pid_t tid, int fd, uint64_t inode, struct cause *cause);
void drop_sockets(struct sockets *sockets);

// "" if it is unnamed, or of a rare family.
struct socket_address socket_address_text(const struct sockaddr_storage *address);
