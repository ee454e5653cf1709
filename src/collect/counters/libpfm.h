// libpfm.h: the processor's own events, by libpfm4. The library is large, so it is loaded on first use.
#pragma once

#include "collect/perf/counter.h"

typedef void known_visitor(void *context, const char *name, const struct event *event);

// Whether the library was there at build time, and is here now.
bool libpfm_is_usable(void);
// An event that only other processors have is found too, as unavailable.
bool libpfm_find_event(const char *name, struct event *event);
// This processor's events, with each of their unit masks.
void libpfm_each_event(known_visitor *visit, void *context);
