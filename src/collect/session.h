// session.h: one recording: what its sources share, and how they reach each other. session_run.h drives it.
//
// Threads: the main one follows the program (follow/follower.h), which may be waiting for it. The recorder
//   runs `loop`, and with it the sources and all that touches the profile. Before it starts and after it has
//   ended, the main thread does both.
#pragma once

#include "collect/options.h"
#include "collect/source.h"
#include "follow/follower.h"
#include "follow/tasks.h"
#include "launch/cores.h"
#include "launch/environment.h"
#include "launch/mentions.h"
#include "launch/program.h"
#include "profile/output.h"
#include "unwind/walk.h"

struct counter;
struct monitor;

struct active_source {
	const struct source *source;
	void *state;
};

struct session {
	const struct record_options *options;
	void (*show_notice)(const char *message);
	void (*on_save)(void *context,
			const char *path); // on the recorder, while the program runs; may be NULL
	void *save_context;
	struct program program;
	struct mentions mentions;
	strings_t arguments; // the command; while sources open, it has no closing NULL yet
	strings_t environment;
	struct loop loop;
	struct child child; // the main thread's, until the program has ended
	struct process *root;

	struct profile *profile;
	int64_t run;
	struct output output;
	struct tasks tasks;
	struct modules modules;
	struct unwinder unwinder;
	struct cores cores; // that tare and the program may use
	struct budget budget;
	struct follower follower; // a source that opens may change its settings
	struct energy *energy;    // see collect/meters/energy.h; set once the sources are open

	VEC(const struct counter *) counters; // that are measured; known before the sampler attaches
	int64_t lost_records;                 // sources add what they had to drop
	bool is_sampled;                      // the sampler sets these three
	double sampled_s;                     // of CPU time
	double coupled_until;                 // threads were seen to wait for each other
	double origin;                        // clock_now() when tare started: time 0 of the profile
	double ended_at;                      // on the run's clock; 0 while it runs
	struct error *failure; // a source sets it if the run turned out not to measure what was asked

	// Private to collect/*.c.
	VEC(struct active_source) active;
	struct loop main_loop;
	struct timer heartbeat, saving, watching;
	struct monitor *monitor;
	bool is_over; // the recorder is to stop
};

// Calls a method of every active source that has it.
#define EACH_SOURCE_DO(session, method, ...)                                                                 \
	vec_each (active_, &(session)->active)                                                               \
		if (active_->source->method)                                                                 \
	active_->source->method(active_->state __VA_OPT__(, ) __VA_ARGS__)

// Seconds into the run. It stands still once the program has ended.
static inline double session_time(const struct session *session)
{
	return session->ended_at > 0 ? session->ended_at : clock_now() - session->origin;
}

// Of all the program's processes, since the recording began.
double session_cpu_seconds(const struct session *session);
// Tells the user once, and keeps it in the profile.
void session_notice(struct session *session, const char *format, ...) PRINTF_LIKE(2);
// Tells every source. PROCESS_ENDED also ends the task.
void session_announce(struct session *session, enum task_event event, struct thread *thread);
void session_announce_sample(struct session *session, const struct sample *sample,
			     const struct call_stack *stack);
void session_announce_look(struct session *session, const struct look *look);
// Asks the sources: see struct source.
int64_t session_find_allocator(struct session *session, const struct process *process, uint64_t address);
// The row of the stack that the thread is blocked in just now, or 0.
int64_t session_find_wait(struct session *session, const struct thread *thread);
// Unwinds a thread of a living process, for a source other than the sampler. The frames are put in `room`.
struct call_stack session_walk(struct session *session, const struct sample *sample,
			       struct stack_frame room[static MOST_FRAMES]);
// Announces what the follower has seen so far.
void session_drain_events(struct session *session);
// Has the sources read what they have recorded so far, and so add the tasks that have started.
void session_catch_up(struct session *session);
