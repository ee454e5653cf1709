#include "target/jvm/tornado.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "target/device/runtime.h"

#define RUNTIME_CLASS "Luk/ac/manchester/tornado/runtime/TornadoCoreRuntime;"

enum { DEEPEST = 64, MOST_CLASSES = 64, STATIC = 8 };

// From the runtime to the cache, whose keys are as graph.task-method; and then through Java's collections.
static const char *const field_names[] = {
	"key",         "kernel",         "oclKernelID", "tornadoVMBackends",
	"contexts",    "deviceContexts", "codeCache",   "cache",
	"elementData", "table",          "first",       "val",
	"value",       "next",
};
enum { KEY, KERNEL, HANDLE, FIRST_LINK, FIELDS = COUNT_OF(field_names) };

struct shape {
	jclass class;
	jfieldID fields[FIELDS];
	bool holds_objects; // an array of them
};

struct search {
	jvmtiEnv *jvmti;
	JNIEnv *jni;
	uint64_t kernel;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static jobject runtime;
static struct shape shapes[MOST_CLASSES];
static size_t shape_count;

// NULL unless it declares one of that name whose signature starts with one of `types`.
static jfieldID find_field(jvmtiEnv *jvmti, jclass class, const char *wanted, const char *types,
			   bool is_static)
{
	jfieldID *fields = NULL, found = NULL;
	jint count = 0, modifiers = 0;
	(*jvmti)->GetClassFields(jvmti, class, &count, &fields);
	for (jint i = 0; !found && i < count; i++) {
		char *name = NULL, *signature = NULL;
		if (!(*jvmti)->GetFieldName(jvmti, class, fields[i], &name, &signature, NULL) &&
		    !strcmp(name, wanted) && strchr(types, *signature) &&
		    !(*jvmti)->GetFieldModifiers(jvmti, class, fields[i], &modifiers) &&
		    !!(modifiers & STATIC) == is_static)
			found = fields[i];
		(*jvmti)->Deallocate(jvmti, (unsigned char *)name);
		(*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
	}
	(*jvmti)->Deallocate(jvmti, (unsigned char *)fields);
	return found;
}

static bool has_signature(jvmtiEnv *jvmti, jclass class, const char *start)
{
	char *signature = NULL;
	bool has = !(*jvmti)->GetClassSignature(jvmti, class, &signature, NULL) &&
		   !strncmp(signature, start, strlen(start));
	(*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
	return has;
}

static const struct shape *shape_of(const struct search *search, jobject object)
{
	static const struct shape shapeless;
	JNIEnv *jni = search->jni;
	jclass class = (*jni)->GetObjectClass(jni, object);
	for (size_t i = 0; i < shape_count; i++)
		if ((*jni)->IsSameObject(jni, class, shapes[i].class))
			return &shapes[i];
	if (shape_count == MOST_CLASSES)
		return &shapeless;
	struct shape *shape = &shapes[shape_count++];
	shape->class = (*jni)->NewGlobalRef(jni, class);
	shape->holds_objects = has_signature(search->jvmti, class, "[L");
	for (; class; class = (*jni)->GetSuperclass(jni, class))
		for (int i = 0; i < FIELDS; i++)
			if (!shape->fields[i])
				shape->fields[i] = find_field(search->jvmti, class, field_names[i],
							      i == HANDLE ? "J" : "L[", false);
	return shape;
}

static jobject field_of(const struct search *search, jobject object, const struct shape *shape, int field)
{
	return shape->fields[field]
		       ? (*search->jni)->GetObjectField(search->jni, object, shape->fields[field])
		       : NULL;
}

static bool is_installed_kernel(const struct search *search, jobject object, const struct shape *shape)
{
	jobject kernel = field_of(search, object, shape, KERNEL);
	jfieldID handle = kernel ? shape_of(search, kernel)->fields[HANDLE] : NULL;
	return handle &&
	       (uint64_t)(*search->jni)->GetLongField(search->jni, kernel, handle) == search->kernel;
}

// `key` is that of the nearest map entry above.
static jobject find_key(const struct search *search, jobject object, jobject key, int depth)
{
	JNIEnv *jni = search->jni;
	if (!object || depth == DEEPEST || (*jni)->PushLocalFrame(jni, FIELDS))
		return NULL;
	const struct shape *shape = shape_of(search, object);
	key = field_of(search, object, shape, KEY) ?: key;
	jobject found = is_installed_kernel(search, object, shape) ? key : NULL;
	for (int i = FIRST_LINK; !found && i < FIELDS; i++)
		found = find_key(search, field_of(search, object, shape, i), key, depth + 1);
	jsize length = shape->holds_objects ? (*jni)->GetArrayLength(jni, object) : 0;
	for (jsize i = 0; !found && i < length; i++) {
		jobject element = (*jni)->GetObjectArrayElement(jni, object, i);
		found = find_key(search, element, key, depth + 1);
		(*jni)->DeleteLocalRef(jni, element);
	}
	return (*jni)->PopLocalFrame(jni, found);
}

// FindClass could run a class loader.
static jobject find_runtime(jvmtiEnv *jvmti, JNIEnv *jni)
{
	jclass *classes = NULL;
	jint count = 0;
	jobject found = NULL;
	(*jvmti)->GetLoadedClasses(jvmti, &count, &classes);
	for (jint i = 0; !found && i < count; i++) {
		jfieldID field = has_signature(jvmti, classes[i], RUNTIME_CLASS)
					 ? find_field(jvmti, classes[i], "runtime", "L", true)
					 : NULL;
		if (field)
			found = (*jni)->NewGlobalRef(jni,
						     (*jni)->GetStaticObjectField(jni, classes[i], field));
	}
	(*jvmti)->Deallocate(jvmti, (unsigned char *)classes);
	return found;
}

static char *task_in_key(jvmtiEnv *jvmti, JNIEnv *jni, jobject key)
{
	bool is_text = key && has_signature(jvmti, (*jni)->GetObjectClass(jni, key), "Ljava/lang/String;");
	const char *text = is_text ? (*jni)->GetStringUTFChars(jni, key, NULL) : NULL;
	if (!text)
		return NULL;
	const char *dash = strrchr(text, '-');
	char *task = dash ? strndup(text, dash - text) : NULL;
	(*jni)->ReleaseStringUTFChars(jni, key, text);
	return task;
}

char *tornado_task_of(jvmtiEnv *jvmti, JNIEnv *jni, uint64_t kernel)
{
	if ((*jni)->PushLocalFrame(jni, FIELDS))
		return NULL;
	pthread_mutex_lock(&lock);
	runtime = runtime ?: find_runtime(jvmti, jni);
	char *task =
		task_in_key(jvmti, jni, find_key(&(struct search){ jvmti, jni, kernel }, runtime, NULL, 0));
	pthread_mutex_unlock(&lock);
	(*jni)->PopLocalFrame(jni, NULL);
	return task;
}
