// experiment.h: a check from plan to verdicts: a warm-up, a pilot, then as many blocks as the pilot asks for.
// A block runs every arm once for each pass, in a random order.
#pragma once

#include "validate/judge.h"
#include "validate/runner.h"

#define DEFAULT_MARGIN 0.05
#define DEFAULT_MAX_TIME_S 60

struct check_options {
	strings_t tools, rebuilt; // --with and --against
	double margin;            // a share; 0 if not given
	long runs;                // of each arm; 0 lets the pilot decide
	double max_time;          // seconds; 0 if not given
	long seed;                // 0 for a fresh one
	long expected_status;
	const char *input, *prepare;
};

struct experiment_listener {
	void (*say)(void *context, const char *message);
	// `seconds_left` is NAN at first.
	void (*progress)(void *context, size_t done, size_t total, double seconds_left);
	void *context;
};

struct trial_record {
	size_t arm, block, pass; // block 0 is the warm-up
	double start_s;
	double *values; // by gauge, NAN where it has none; NULL in the warm-up
};

struct experiment {
	struct check_options options; // with the defaults filled in
	struct experiment_listener listener;
	arms_t arms;
	struct gauges gauges;
	struct runner runner;
	VEC(struct trial_record) trials;
	size_t blocks; // finished ones, the warm-up aside
	size_t planned_blocks;
	double began;
	uint64_t random;
};

// `validates` says that a recording was made with `recording`, and that exactly this is to be judged.
struct error *experiment_open(struct experiment *experiment, const struct check_options *options,
			      const struct record_options *recording, bool validates, char *const *command);
// Stops early, without an error, at Ctrl-C or the time limit. The trials so far are kept in any case.
struct error *experiment_run(struct experiment *experiment, const struct experiment_listener *listener);
// `arm` is a technique's.
struct judgement experiment_judge(const struct experiment *experiment, size_t arm, size_t gauge);
// Safe on a zeroed struct.
void drop_experiment(struct experiment *experiment);
