// inject.h: starts the agent in a program at the moment of its exec.
//
// That takes ptrace, from just before the exec until the first instruction. A program left under ptrace would
// stop at every signal, see EINTR for signals that it ignores, and be unable to use a debugger or
// LeakSanitizer.
#pragma once

#include <sys/types.h>

#include "patch/agent_image.h"

// Makes the thread stop at its next successful exec.
struct error *trace_until_exec(pid_t tid);
// Lets a traced thread go, which takes stopping it for an instant.
void trace_release(pid_t tid);

// Given the wait status of a stopped thread: if it is at its exec, the id that it had before; else 0.
pid_t traced_exec_origin(pid_t tid, int status);
// For a stop that is not the exec: passes its signal on, and keeps tracing or not.
void trace_resume(pid_t tid, int status, bool keep);

// Lets a thread that has stopped at its exec go on, by way of the agent if it can. `path` is the shared
// file's.
struct error *inject_agent(pid_t pid, const struct agent_image *agent, const char *path);
