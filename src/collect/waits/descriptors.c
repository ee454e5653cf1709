#include "collect/waits/descriptors.h"

#include <string.h>

#include "base/text.h"
#include "launch/proc.h"

// The kernel lists an epoll set under a lock that the program's calls on it wait for.
enum { MOST_LISTED = 256 };

// A pipe in a set is mostly there to wake the thread.
enum interest { DULL, PIPE, EVENT, FILE_OR_SOCKET, LISTENER };

static enum interest describe(struct descriptors *descriptors, pid_t tid, int fd, struct cause *cause)
{
	scoped(mem) char *link = eformat("/proc/%d/fd/%d", tid, fd);
	char *name = cause->object;
	memset(name, 0, sizeof(cause->object));
	cause->kind = WAIT_IO;
	cause->expects = EXPECTS_INPUT;
	if (readlink(link, name, sizeof(cause->object) - 1) < 0)
		return DULL;
	if (starts_with(name, "socket:[")) {
		sockets_describe(&descriptors->sockets, tid, fd, strtoull(strchr(name, '[') + 1, NULL, 10),
				 cause);
		return cause->expects == EXPECTS_CLIENT ? LISTENER : FILE_OR_SOCKET;
	}
	if (starts_with(name, "pipe:[")) {
		snprintf(name, sizeof(cause->object), "pipe (fd %d)", fd);
		return PIPE;
	}
	if (!starts_with(name, "anon_inode:")) {
		cause->expects = starts_with(name, "/dev/") ? EXPECTS_INPUT : EXPECTS_NOTHING;
		return FILE_OR_SOCKET;
	}
	const char *type = name + strlen("anon_inode:");
	scoped(mem) char *bare = estrndup(type + (*type == '['), strcspn(type + (*type == '['), "]"));
	snprintf(name, sizeof(cause->object), "%s", bare);
	if (!strcmp(bare, "pidfd")) {
		cause->kind = WAIT_CHILD;
		cause->expects = EXPECTS_NOTHING;
	} else if (!strcmp(bare, "timerfd")) {
		cause->kind = WAIT_SLEEP;
		return PIPE;
	} else if (!strcmp(bare, "eventfd") || !strcmp(bare, "signalfd")) {
		cause->kind = WAIT_CONDITION;
		cause->expects = EXPECTS_EVENT;
	}
	return EVENT;
}

void descriptors_describe(struct descriptors *descriptors, pid_t tid, const int *fds, size_t count,
			  struct cause *cause)
{
	cause->kind = count ? WAIT_IO : WAIT_SLEEP;
	cause->expects = EXPECTS_INPUT;
	enum interest best = DULL;
	int equals = 0;
	for (size_t i = 0; i < count && best != LISTENER; i++) {
		struct cause candidate = *cause;
		enum interest interest = describe(descriptors, tid, fds[i], &candidate);
		equals = interest > best ? 0 : equals + (interest == best);
		if (interest > best) {
			*cause = candidate;
			best = interest;
		}
	}
	size_t length = strlen(cause->object);
	if (equals && best == FILE_OR_SOCKET)
		snprintf(cause->object + length, sizeof(cause->object) - length, " and others");
}

static int ascending(const void *a, const void *b)
{
	return ORDER(*(const int *)a, *(const int *)b);
}

void descriptors_describe_epoll(struct descriptors *descriptors, pid_t tid, int fd, struct cause *cause)
{
	if (proc_status_number(tid, "FDSize") > MOST_LISTED) { // Few but servers have so many.
		cause->expects = EXPECTS_REQUEST;
		snprintf(cause->object, sizeof(cause->object), "epoll (fd %d)", fd);
		return;
	}
	scoped(mem) char *file = eformat("fdinfo/%d", fd);
	scoped(mem) char *listing = proc_read(tid, file, NULL);
	scoped(vec) VEC(int) fds = { 0 };
	for (char *at = listing; at && (at = strstr(at, "\ntfd:"));)
		vec_push(&fds, (int)strtol(at + strlen("\ntfd:"), &at, 10));
	vec_sort(&fds, ascending);
	if (listing)
		descriptors_describe(descriptors, tid, fds.items,
				     fds.count < MOST_DESCRIBED ? fds.count : MOST_DESCRIBED, cause);
}

void drop_descriptors(struct descriptors *descriptors)
{
	drop_sockets(&descriptors->sockets);
}
