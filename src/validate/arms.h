// arms.h: the ways in which a check runs the program: unprofiled twice over, and under each technique.
#pragma once

#include "collect/options.h"
#include "validate/subject.h"

enum { BASELINES = 2 }; // the first arms

struct arm {
	char *name;
	strings_t tool;      // the words in front of the program
	bool is_tare;        // they are options of tare record
	strings_t variables; // instead of a tool: NAME=VALUE
	strings_t program;   // ends with NULL
	char *program_path;
	struct subject subject;
};

typedef VEC(struct arm) arms_t;

// Each adds arms. The first is called first; `command` ends with NULL.
struct error *arms_add_baselines(arms_t *arms, char *const *command);
// Sampling alone, probes alone with no budget, and the default recording.
struct error *arms_add_usual(arms_t *arms);
// One configuration of tare record. `scratch` is a folder for a long list of functions.
struct error *arms_add_recording(arms_t *arms, const struct record_options *options, bool with_events,
				 const char *scratch);
// A tool's command line, to go in front of the program.
struct error *arms_add_tool(arms_t *arms, const char *line);
// A program to take the same arguments, or a whole command line.
struct error *arms_add_rebuilt(arms_t *arms, const char *line);
void drop_arms(arms_t *arms);

// Whether the options ask for more than the default recording, -e aside.
bool is_configured(const struct record_options *options);

// Whether a word in front of a command sets a variable.
bool is_assignment(const char *word);

// The arm's whole command, which may start with assignments and ends with NULL. tare record writes to
// `recording`. If there are `events`, it records those too; an arm that has no tare record gets one that does
// nothing else.
strings_t arm_command(const struct arm *arm, const char *recording, const strings_t *events);
