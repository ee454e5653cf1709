// jvm.h: what libtare-jvm.so offers to the OpenCL and CUDA libraries, which load it when they meet a JVM.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Names the calling thread's Java frames, innermost first, and returns how many; 0 on a thread that is not
// Java's. The names last for ever. `libjvm` is a dlopen handle: the agent joins that JVM if it was not there
// from the start.
typedef size_t java_stack_reader(void *libjvm, const char **frames, size_t most);
// If TornadoVM is launching this OpenCL kernel on the calling thread, its task, as graph.task; else NULL. The
// caller frees it.
typedef char *java_task_reader(uint64_t kernel);

java_stack_reader tare_java_stack;
java_task_reader tare_java_task;
