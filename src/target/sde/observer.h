// observer.h: measures how much events change inside the functions that tare's agent times.
//
// A created counter is charged with the calling thread's own increments. A variable or callback has one
// value for the whole process, so its change includes what other threads did meanwhile.
#pragma once

#include "target/sde/event.h"
#include "wire/observer.h"

// Once the window is open. Calls until then are ignored.
void sde_observer_start(void);
// Measures the event under this name from now on, if there is room. Needs the registry's lock.
void sde_observer_watch(struct event *event);
// In a forked child: the calls in progress are the parent's, as their time is.
void sde_observer_after_fork(void);

__attribute__((visibility("default"))) call_observer tare_sde_observe_call;
