// session.h: one recording: it runs the program, beats the heartbeat, drives the sources and saves the
// profile.
#pragma once

#include "base/clock.h"
#include "collect/budget.h"
#include "collect/options.h"
#include "collect/source.h"
#include "follow/modules.h"
#include "follow/tasks.h"
#include "launch/child.h"
#include "launch/environment.h"
#include "launch/program.h"
#include "profile/output.h"

struct counter;

struct active_source {
	const struct source *source;
	void *state;
};

struct session {
	const struct record_options *options;
	void (*show_notice)(const char *message);
	struct program program;
	strings_t arguments; // the command; while sources open, it has no closing NULL yet
	strings_t environment;
	struct loop loop;
	struct child child;
	struct process *root;

	struct profile *profile;
	int64_t run;
	struct output output;
	struct tasks tasks;
	struct modules modules;
	struct budget budget;
	struct energy *energy; // see collect/meters/energy.h; set once the sources are open

	VEC(const struct counter *) counters; // that are measured; known before the sampler attaches
	int64_t lost_records;                 // sources add what they had to drop
	int restless_threads;  // that get a core thousands of times a second, if the sampler knows
	double startup_s;      // sources add the time that the program waited for a module to be prepared
	double startup_cpu_s;  // and the CPU time that tare spent on it
	double origin;         // clock_now() when the program was released: time 0 of the profile
	double ended_at;       // on the run's clock; 0 while it runs
	struct error *failure; // a source sets it if the run turned out not to measure what was asked

	// Private to session.c.
	VEC(struct active_source) active;
	struct timer heartbeat, saving, leaving;
	double cpu_before; // that a process had used when tare attached
	double last_beat, hastened, own_cpu_at_origin, own_cpu_at_beat;
	int cores;
};

// Finds the program and opens the sources. `command` is NULL-terminated.
struct error *session_open(struct session *session, const struct record_options *options,
			   char *const *command, void (*show_notice)(const char *message));
// Fails if the program could not be started; else returns when it has ended, with the profile filled in.
struct error *session_run(struct session *session);
// Safe on a zeroed struct.
void drop_session(struct session *session);

// Seconds into the run. It stands still once the program has ended.
static inline double session_time(const struct session *session)
{
	return session->ended_at > 0 ? session->ended_at
	       : session->origin > 0 ? clock_now() - session->origin
				     : 0;
}

// Makes the heartbeat fast again for a while, as a new process's probes need.
void session_hasten(struct session *session);
// Tells the user once, and keeps it in the profile.
void session_notice(struct session *session, const char *format, ...) PRINTF_LIKE(2);
// Tells every source. PROCESS_ENDED and THREAD_ENDED also end the task.
void session_announce(struct session *session, enum task_event event, struct thread *thread);
void session_announce_exec(struct session *session, pid_t pid);
// Has the sources read what they have recorded so far, and so add the tasks that have started.
void session_catch_up(struct session *session);
// The state of another source, or NULL if it is not active.
void *session_source_state(const struct session *session, const struct source *source);
