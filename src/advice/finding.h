// finding.h: one piece of advice, with its evidence.
#pragma once

#include <stdint.h>

#include "base/vec.h"

struct finding {
	const char *kind;
	char *subject;
	int64_t occurrences;
	double saving_s; // at most; NAN without times
	char *evidence;
	const char *remedy;
};

typedef VEC(struct finding) findings_t;

void drop_findings(findings_t *findings);
