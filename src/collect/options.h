// options.h: what the user asked a recording to measure.
#pragma once

#include "launch/proc.h"

#define DEFAULT_BUDGET 0.05

struct record_options {
	const char *output;
	double budget;   // a share of elapsed time; INFINITY for none, NAN if not given
	double max_cost; // seconds; NAN if not given
	bool count_only;
	strings_t includes, excludes; // function patterns
	double sample_hz;             // 0 for no sampling, NAN if not given
	const char *sampler;
	strings_t events;
	strings_t arguments; // FUNCTION:PARAMETER
	bool keep_source, shows_interpreter;
	bool heap, jit;
	pids_t pids;     // running processes to attach to
	pid_t pid;       // the first of them, or 0
	double duration; // of an attachment, in seconds; 0 for no limit
	double delay;    // seconds to skip at the start
};
