// intercepts.h: takes intercepts out, and tells their owners of those that are not in. For follow/ only.
#pragma once

#include "follow/space.h"

// If so, a call may be under way that will return into the agent, also in a forked child.
bool intercepts_were_placed(const struct space *space);
// Whether a thread is in such a call, of a kind that an exception may leave.
bool intercepts_may_be_unwound(const struct space *space, const struct frozen *frozen);
// Of all in a module, for this reason; or if that is NULL, of those that its plan had to refuse.
void intercepts_tell_refused(const struct space *space, const struct placement *placement,
			     const char *reason);
// Does nothing for a patch of another kind.
void intercepts_tell_lost(const struct space *space, const struct placement *placement, uint32_t patch,
			  const char *reason);
// They go with the next commit. A NULL reason means that the recording is over.
void intercepts_withdraw(struct space *space, struct address_range range, const char *reason);
