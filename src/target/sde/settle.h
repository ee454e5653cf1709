// settle.h: gives tare an event's final value, at the last moment when it is safe to take.
//
// The safe points are the event's unregistration, its library's shutdown, the unloading of the module
// that holds it, and exit. Without tare, these functions do nothing. All keep errno.
#pragma once

#include "target/sde/event.h"

// As a variable, callback or comparison function is registered: arranges to settle it before its module
// goes, and notes whether it will outlive main. Not under the registry's lock.
void sde_settle_prepare(struct source *source);

// Just before the event is withdrawn. Runs the producer's code, so not under the registry's lock.
void sde_settle(struct event *event);
