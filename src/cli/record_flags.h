// record_flags.h: the flags that say what to measure, which several commands share.
#pragma once

#include "cli/command.h"
#include "collect/options.h"

// Groups of flags over a struct record_options.
extern const struct flag function_flags[];  // -f, -x, --functions-from
extern const struct flag recording_flags[]; // those, and -o, --budget, -F, -e and the like

struct record_options record_options_default(void);
void drop_record_options(struct record_options *options);
