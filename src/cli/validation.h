// validation.h: what `tare check` and `tare record --validate` share.
#pragma once

#include "cli/command.h"
#include "collect/session.h"
#include "validate/experiment.h"

// A group of flags over a struct check_options: how the runs are made and judged.
extern const struct flag experiment_flags[];

// Fails if the command cannot be run again and again from here.
struct error *validation_check_setting(char *const *command);
// Runs the experiment with messages and a progress bar, and adds its results to the profile: also after an
// error, if there are any. `perturbed` says whether a counter is.
struct error *validation_run(struct experiment *experiment, bool quiet, struct profile *profile, int64_t run,
			     bool *perturbed);
// Saves a recording that has just ended, then judges its options and adds the verdicts to its profile.
struct error *validate_recording(struct session *session, const struct check_options *options,
				 char *const *command, bool quiet);
