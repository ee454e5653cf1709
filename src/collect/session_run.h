// session_run.h: runs the program, drives the sources and saves the profile.
#pragma once

#include "collect/session.h"

// Finds the program and opens the sources. `command` is NULL-terminated.
struct error *session_open(struct session *session, const struct record_options *options,
			   char *const *command, void (*show_notice)(const char *message));
// Fails if the program could not be started; else returns when it has ended, with the profile filled in.
struct error *session_run(struct session *session);
// Safe on a zeroed struct.
void drop_session(struct session *session);
