// listing.h: finds the software-defined events of a program or library, for `tare list events`.
//
// Listing hooks are called in a confined process, before main. Only if some module publishes events without
// having a hook does main run too, briefly, in the same confinement.
#pragma once

#include "collect/source.h"

struct error *sde_list_events(char *const *command, event_visitor *visit, void *context);
