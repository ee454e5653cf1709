// advisor.h: watches one process's device operations and says what could be done better.
//
// Pure: operations in, findings out. It sees every operation once, in the order of the host's calls, and its
// memory is bounded. Each rule is a file here (see rule.h).
#pragma once

#include "base/vec.h"
#include "wire/devices.h"

// Times are seconds, and NAN where unknown. A log gives only the order, with no times at all.
struct operation {
	enum command_kind kind;
	enum direction direction;
	unsigned flags;   // enum command_flag
	const char *name; // of the kernel, program or call. Equal names are one pointer, which outlives the
			  // advisor.
	uint64_t device, queue;
	double called, returned, start, end;
	double dispatch_s; // from the call to the start, while the queue had nothing else to do
	uint64_t work_items;
	uint64_t program;
	uint64_t buffer, offset, bytes; // `buffer` is never reused; 0 if unknown
	const char *buffer_name;
	struct fingerprint contents;
};

struct finding {
	const char *kind;
	char *subject;
	int64_t occurrences;
	double saving_s; // at most; NAN without times
	char *evidence;
	const char *remedy;
};

typedef VEC(struct finding) findings_t;

struct advisor;

struct advisor *advisor_create(void);
// A pause may come early, but must come before the first operation that follows it.
void advisor_observe(struct advisor *advisor, const struct operation *operation);
// Appends what it has found so far.
void advisor_conclude(const struct advisor *advisor, findings_t *findings);
void drop_advisor(struct advisor **advisor);
void drop_findings(findings_t *findings);
