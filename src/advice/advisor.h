// advisor.h: watches one process's device operations and says what could be done better.
//
// Pure: operations in, findings out. It sees every operation once, in the order of the host's calls, and its
// memory is bounded. Each rule is a file here (see rule.h).
#pragma once

#include "advice/finding.h"
#include "advice/operation.h"

struct advisor;

struct advisor *advisor_create(void);
// A pause may come early, but must come before the first operation that follows it.
void advisor_observe(struct advisor *advisor, const struct operation *operation);
// Appends what it has found so far.
void advisor_conclude(const struct advisor *advisor, findings_t *findings);
void drop_advisor(struct advisor **advisor);
