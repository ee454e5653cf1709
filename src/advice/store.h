// store.h: findings into a profile.
#pragma once

#include "advice/advisor.h"
#include "profile/profile.h"

void findings_store(const findings_t *findings, struct profile *profile, int64_t run);
