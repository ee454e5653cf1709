// recording.h: tare's copy of a recorder.
//
// Values are copied as they arrive, so they outlive a crash. Past SDE_KEPT_VALUES the copy keeps every
// second value, then every fourth, and so on: it stays small and costs less the longer a run is.
//
// Threads: all need the recorder's lock held.
#pragma once

#include "target/sde/module.h"
#include "target/sde/select.h"

struct recording {
	struct sde_recording *shared;   // NULL unless tare wants the values
	size_t first;                   // tare sees the values from here on
	size_t next_kept, stride, room; // and gets every stride-th of them
	size_t kept, offset;
	size_t due; // when it next gets some
};

// Gives its place in the window, or 0 if there is no room. A restart must follow.
uint32_t sde_recording_open(struct recording *recording, size_t value_size);
// Empties the copy, which goes on from the value at `first`.
void sde_recording_restart(struct recording *recording, size_t first);

// These take all of the recorder's values.

// After the value at `due` has been appended.
void sde_recording_catch_up(struct recording *recording, const char *values, size_t count, size_t value_size);
// Publishes the last value and the exact quartiles. `module` holds the comparison function.
void sde_recording_settle(struct recording *recording, const char *values, size_t count,
			  const struct ordering *ordering, const struct module *module);
