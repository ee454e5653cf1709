// execs.h: brings an agent into each program that is executed. For follow/ only.
#pragma once

#include "follow/follower.h"

// Makes the thread stop at its next exec.
struct error *execs_trace(struct follower *follower, pid_t tid);
// For REQUEST_EXEC, from a process whose memory is open as `memory`.
enum answer execs_prepare(struct follower *follower, int memory, const struct agent_message *message);
// The thread still waits for its answer, so it is let go before it can run any of the program.
void execs_abandon(struct follower *follower, pid_t tid);
void execs_abandon_all(struct follower *follower);
// For struct child. It takes the lock.
void execs_on_trace_event(void *context, pid_t tid, int status);
// The agent has reported, at those ticks, or 0 if it has no clock.
void execs_confirm(struct follower *follower, pid_t pid, uint64_t asked_ticks);
// Tells of the programs that have ended before their agent reported.
void execs_sweep(struct follower *follower);
