// spaces.h: the follower's list of address spaces. The lock is held.
#pragma once

#include "follow/follower.h"

// Carries out the space's changes, and books the stop. False if the process could not be stopped now.
bool follower_commit(struct follower *follower, struct space *space, void (*meanwhile)(void *context),
		     void *context);

// The rest is for follow/ only.

// NULL if `pid` is not the process whose agent is at `agent`, as from within another PID namespace.
struct space *spaces_create(struct follower *follower, pid_t pid, pid_t inner_pid, uint64_t agent,
			    const struct space *parent);
// The first half of ending it.
void spaces_stop_counting(struct follower *follower, struct space *space);
void spaces_end(struct follower *follower, struct space *space);
// Ends those that are gone, and frees the ended ones that nothing can refer to any more.
void spaces_sweep(struct follower *follower);
// Takes the client's patches in a range out.
void spaces_withdraw(struct follower *follower, struct space *space, struct address_range range,
		     const char *reason);
#define USES_GS "the program uses the gs register itself"
// Takes them all out for good, and leaves the process's gs register to it.
void spaces_retire(struct follower *follower, struct space *space, const char *reason);
// The same, and the hooks too.
void spaces_erase(struct follower *follower, struct space *space, const char *reason);
// A commit that tells the client what failed.
bool spaces_commit(struct follower *follower, struct space *space, struct commit commit);
// Of the hooks that are waiting, or of all changes in stops of a millisecond or so. Each tries for a
// while, and gives whether it got through.
bool spaces_commit_hooks(struct follower *follower, struct space *space);
bool spaces_commit_in_batches(struct follower *follower, struct space *space);

#define EVERYWHERE ((struct address_range){ 0, UINT64_MAX })
