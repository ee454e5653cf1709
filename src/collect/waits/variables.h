// variables.h: names the memory that a thread waits on.
#pragma once

#include "collect/session.h"
#include "collect/waits/cause.h"

struct variables {
	struct session *session;
	struct map by_image; // variables_t
};

// Sets the cause's object.
void variables_describe(struct variables *variables, const struct process *process, uint64_t address,
			struct cause *cause);
void drop_known_variables(struct variables *variables);
