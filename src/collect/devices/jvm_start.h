// jvm_start.h: gives each `java` the option that loads tare's agent.
//
// JAVA_TOOL_OPTIONS would reach every JVM, but each would announce it on standard error. A JVM that is missed
// here gets the agent when it first uses a device.
#pragma once

#include "collect/session.h"

// For the program that tare starts.
void jvm_add_agent(struct session *session);
// For a later one, which has stopped at its exec.
void jvm_add_agent_at_exec(pid_t pid);
