// filters.h: the flags by which commands that read a profile choose a part of it.
#pragma once

#include "cli/record_flags.h"
#include "collect/probes/selection.h"
#include "profile/narrowing.h"
#include "report/table.h"

// Rows by function, with the patterns of `record`. Zero-initialised it chooses all.
struct function_choice {
	struct record_options patterns; // for function_flags
	struct selection selection;
	struct map paths_of_modules, paths_of_functions; // by the hash of their names
	struct function_filter filter;
};

extern const struct flag narrowing_flags[]; // over a struct narrowing

// Gives `request` its filter, if there are patterns.
struct error *choice_apply(struct function_choice *choice, struct view_request *request);
// Learns where the functions of a profile are, for patterns that name a module.
struct error *choice_learn(struct function_choice *choice, struct profile *profile);
void drop_function_choice(struct function_choice *choice);

// profile_narrow(), and tells the user what that could not place.
struct error *narrow_and_warn(struct profile *profile, const struct narrowing *narrowing);
