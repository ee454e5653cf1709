// runner.h: makes one run of an arm: resets, feeds and silences the program, and decides whether the run
// failed.
//
// From runner_open() on, signals go to the current run instead of tare.
#pragma once

#include "validate/arms.h"
#include "validate/gauges.h"

struct runner {
	// Set before runner_open().
	const char *input;   // a file or pipe for standard input; "-" is tare's own. May be NULL.
	const char *prepare; // a shell command to run first, or NULL
	int expected_status;

	double deadline; // by clock_now(); a run is cut short there
	bool interrupted, out_of_time;
	char *scratch; // a private folder

	struct error *no_filter; // why exec and exit cannot be held, or NULL
	char *input_path;
	int interrupts;
	int disturbed_runs;
	bool program_calls_exit; // so a run in which it did not, died
};

struct error *runner_open(struct runner *runner);
// Fails if the program could not be told from the tool on this machine.
struct error *runner_check_arm(const struct runner *runner, const struct arm *arm);
// Sets `values`, by gauge, unless the run was cut short. Without `values` it is a warm-up, which learns how
// the tool starts the program and, from the baseline, which counters `gauges->recorded` stands for. A failed
// run's error ends with what the run printed.
struct error *runner_run(struct runner *runner, struct arm *arm, struct gauges *gauges, size_t pass,
			 double *values);
// Safe on a zeroed struct.
void drop_runner(struct runner *runner);
