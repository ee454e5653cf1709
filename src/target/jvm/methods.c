#include "target/jvm/methods.h"

#include <stdio.h>

#include "target/device/table.h"

static struct table names; // by method

static char *look_up(jvmtiEnv *jvmti, JNIEnv *jni, jmethodID method)
{
	jclass class = NULL;
	char *signature = NULL, *simple_name = NULL, *file = NULL, *name = NULL;
	if (!(*jvmti)->GetMethodDeclaringClass(jvmti, method, &class) &&
	    !(*jvmti)->GetClassSignature(jvmti, class, &signature, NULL) &&
	    !(*jvmti)->GetMethodName(jvmti, method, &simple_name, NULL, NULL)) {
		(*jvmti)->GetSourceFileName(jvmti, class, &file);
		// A signature is as "Ljava/util/HashMap;".
		if (asprintf(&name, "%s%s;%s", signature + 1, simple_name, file ?: "") < 0)
			name = NULL;
	}
	(*jvmti)->Deallocate(jvmti, (unsigned char *)file);
	(*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
	(*jvmti)->Deallocate(jvmti, (unsigned char *)simple_name);
	if (jni && class)
		(*jni)->DeleteLocalRef(jni, class);
	return name;
}

const char *method_name(jvmtiEnv *jvmti, JNIEnv *jni, jmethodID method)
{
	const char *name = (const char *)table_get(&names, (uintptr_t)method);
	if (!name && (name = look_up(jvmti, jni, method)))
		table_set(&names, (uintptr_t)method, (uintptr_t)name);
	return name;
}
