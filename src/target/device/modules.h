// modules.h: what the process has loaded, as far as stacks need to know. Any thread may call.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Tells tare of the code that is mapped, if that has changed. If a JVM is among it, loads tare's agent.
void modules_report(void);
// As in jvm.h; nothing until a JVM has been found.
size_t modules_read_java_stack(const char **frames, size_t most);
char *modules_read_java_task(uint64_t kernel);
