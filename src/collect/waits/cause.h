// cause.h: what a blocked thread is waiting for.
#pragma once

#include <stdbool.h>

enum wait_kind { WAIT_LOCK, WAIT_CONDITION, WAIT_IO, WAIT_SLEEP, WAIT_CHILD, WAIT_OTHER, WAIT_KINDS };

// What a thread that has nothing to do would wait for. sites.c decides whether it has.
enum expectation {
	EXPECTS_NOTHING, // it has work in hand: a lock, a disk, a child
	EXPECTS_INPUT,   // or the end of a sleep
	EXPECTS_EVENT,   // another thread's word, or a signal
	EXPECTS_REQUEST, // on a connection that it has accepted
	EXPECTS_CLIENT,
};

struct cause {
	enum wait_kind kind;
	enum expectation expects;
	const char *system_call; // NULL outside any, or if it is a rare one
	int joined;              // the thread whose end it waits for, or 0
	char object[256];
};
