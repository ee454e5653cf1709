#include "target/jvm/methods.h"

#include <stdio.h>
#include <string.h>

#include "target/device/table.h"

static struct table names; // by method

// From "Ljava/util/HashMap;". A hidden class, such as a lambda's, has its address after a dot, which would
// differ from run to run.
static char *join(const char *signature, const char *method)
{
	char *name = NULL;
	signature += signature[0] == 'L';
	if (asprintf(&name, "%.*s.%s", (int)strcspn(signature, ";."), signature, method) < 0)
		return NULL;
	for (char *at = name; *at; at++)
		if (*at == '/' || *at == '\n')
			*at = '.';
	return name;
}

static char *look_up(jvmtiEnv *jvmti, JNIEnv *jni, jmethodID method)
{
	jclass class = NULL;
	char *signature = NULL, *simple_name = NULL, *name = NULL;
	if (!(*jvmti)->GetMethodDeclaringClass(jvmti, method, &class) &&
	    !(*jvmti)->GetClassSignature(jvmti, class, &signature, NULL) &&
	    !(*jvmti)->GetMethodName(jvmti, method, &simple_name, NULL, NULL))
		name = join(signature, simple_name);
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
