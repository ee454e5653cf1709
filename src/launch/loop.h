// loop.h: the one event loop of the tare process: readable descriptors and timers, on one thread.
#pragma once

#include "base/vec.h"

typedef void loop_handler(void *context);

// Its owner sets `due` (clock_now() time) to arm it. It fires once; 0 is disarmed.
struct timer {
	double due;
	loop_handler *fire;
	void *context;
};

struct watch {
	int fd;
	loop_handler *readable;
	void *context;
};

// Zero-initialised it is ready.
struct loop {
	VEC(struct watch) watches;
	VEC(struct timer *) timers;
};

// Handlers may add and remove watches. A descriptor that has hung up counts as readable.
void loop_watch(struct loop *loop, int fd, loop_handler *readable, void *context);
void loop_unwatch(struct loop *loop, int fd);
// The timer must outlive the loop's last turn.
void loop_add_timer(struct loop *loop, struct timer *timer);
// Waits for the next events and handles them.
void loop_turn(struct loop *loop);
void drop_loop(struct loop *loop);
