// methods.h: names of Java methods, in the form that wire/devices.h gives.
#pragma once

#include <jvmti.h>

// Each is looked up once and lasts for ever. NULL if the JVM cannot tell, or there is no memory.
// `jni` is the calling thread's, or NULL inside an event, whose references the JVM releases.
const char *method_name(jvmtiEnv *jvmti, JNIEnv *jni, jmethodID method);
