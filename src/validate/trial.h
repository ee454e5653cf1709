// trial.h: one run of a command, counting the program under test and what that starts, and nothing else.
//
// Counting begins at the program's exec and is read once, at the end. What a tool does inside the program is
// counted; what it does in processes of its own is not.
#pragma once

#include "validate/gauges.h"
#include "validate/subject.h"

struct trial {
	const struct holding *holding;
	struct launch launch;
	const struct subject *subject; // NULL to run the command without measuring
	const struct gauges *gauges;
	size_t pass;
	int interrupts; // see signals_take(): each is passed on, and one that asks to end also ends the trial
	double deadline; // by clock_now(); so does this
};

struct outcome {
	enum { TRIAL_ENDED, TRIAL_INTERRUPTED, TRIAL_OUT_OF_TIME } end;
	int status;           // of the command, as from wait()
	size_t starts, exits; // how often the program was started, and how often it called exit
	int program_status;   // the greatest of those exits'
	bool was_disturbed; // a signal came from outside or interrupted a held call, so a failure may not be
			    // the command's fault
	bool was_paused;    // by the user, so its times mean nothing
	struct subject guess; // if it was never started: see subject_guess()
};

// Sets `values`, by gauge, for the gauges of the pass. It leaves one alone that it could not count in full.
struct error *trial_run(const struct trial *trial, struct outcome *outcome, double *values);
