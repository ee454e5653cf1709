// tornado.h: finds the task that TornadoVM compiled an OpenCL kernel for, in its cache of installed code.
//
// It only reads fields. TornadoVM calls OpenCL while it holds arrays pinned, where running or allocating
// anything in Java could deadlock a collection.
#pragma once

#include <jvmti.h>
#include <stdint.h>

// As graph.task, or NULL. The caller frees it.
char *tornado_task_of(jvmtiEnv *jvmti, JNIEnv *jni, uint64_t kernel);
