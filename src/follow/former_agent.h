// former_agent.h: the agent that an earlier tare has left in a process. For follow/ only.
#pragma once

#include "follow/follower.h"

#define STATE_FIELD(agent, field) ((agent) + AGENT_STATE_AT + offsetof(struct agent_state, field))
#define READ_STATE(memory, agent, field, into)                                                               \
	remote_read(memory, STATE_FIELD(agent, field), into, sizeof(*(into)))

// Its address, or 0.
uint64_t former_agent_find(const struct mappings *mappings);
// Whether it works for this tare, or did in the parent that the process was forked from.
bool former_agent_is_ours(const struct follower *follower, int memory, uint64_t agent);
// Fails unless it is idle, and of this version.
struct error *former_agent_check(const struct follower *follower, pid_t pid, int memory, uint64_t agent);
// If its tare has died or has left patches in, does what leaving would have done. An errno of EAGAIN means
// that a later try may succeed.
struct error *former_agent_tidy(struct follower *follower, pid_t pid, const struct mappings *mappings,
				uint64_t agent);
// False if a thread would lose the code that it is in, were the agent to start anew.
bool former_agent_make_way(const struct frozen *frozen, uint64_t agent);
