// names.h: the rows that measurements refer to. Each function gives the row's id, adding the row if it is
// new.
#pragma once

#include <stdarg.h>

#include "profile/profile.h"

int64_t profile_module(struct profile *profile, const char *path, const char *build_id);
int64_t profile_function(struct profile *profile, int64_t module, uint64_t address, const char *name);
// The reverse; "" if there is no such row. The caller frees it.
char *profile_function_name(struct profile *profile, int64_t function);
// `combine` is sum, min, max or mean. The unit and the description may be NULL.
int64_t profile_counter(struct profile *profile, const char *name, const char *unit, const char *description,
			const char *combine);

// Always adds a run, starting now on this host, with tare's own rank.
int64_t profile_add_run(struct profile *profile, const char *kind, const char *command);
// Does nothing for signal 0.
void profile_note_interruption(struct profile *profile, int64_t run, int signal);
// False if the run has this notice already.
bool profile_add_notice(struct profile *profile, int64_t run, const char *message);
// Formats a notice and adds it. If it is new, `show` gets it.
void profile_tell(struct profile *profile, int64_t run, void (*show)(const char *message), const char *format,
		  va_list arguments);
