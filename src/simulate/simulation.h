// simulation.h: one run of `tare cache`, from starting the program to a complete profile.
#pragma once

#include "launch/child.h"
#include "launch/program.h"
#include "profile/output.h"
#include "simulate/phases.h"
#include "simulate/pipeline.h"
#include "simulate/tally.h"

struct simulation_options {
	struct model model; // A level of size 0 is taken from the host.
	const char *output;
	bool omit_source;
	// Called twice a second in a long run. May be NULL.
	void (*show_progress)(double elapsed_s, uint64_t record_bytes);
};

struct simulation {
	const struct simulation_options *options;
	void (*show_notice)(const char *message);
	struct model model;
	struct program program;
	struct profile *profile;
	struct output output;
	int64_t run;

	struct loop loop;
	struct child child;
	struct timer tick;
	struct pipeline *pipeline;
	struct locator locator;
	struct tally dumped;   // Up to the latest CALLGRIND_DUMP_STATS.
	struct tally finished; // Since then, of the images that have ended.
	unsigned dumps;
	struct phases phases;
	double last_request; // 0 if there has been none.

	double origin, next_save, next_progress;
};

// Prepares everything and leaves the program waiting. If program.path is unset, it was the program that
// failed. Call drop_simulation() whatever the outcome.
struct error *simulation_open(struct simulation *simulation, const struct simulation_options *options,
			      char *const *command, void (*show_notice)(const char *message));
// Returns once the program has ended and the profile, still in memory, is complete.
struct error *simulation_run(struct simulation *simulation);
void drop_simulation(struct simulation *simulation);
