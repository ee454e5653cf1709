// A JVMTI agent that reports collection pauses and, on request, compiled methods, and reads the Java stacks
// behind device calls. CPU samples need none of it.
//
// It asks for nothing that slows Java code or makes the JVM deoptimise it, and never fails the JVM's start.
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "target/device/channel.h"
#include "target/device/jvm.h"
#include "target/device/names.h"
#include "target/jvm/methods.h"
#include "target/jvm/tornado.h"
#include "target/jvm/vm_flag.h"

#define TORNADO "uk/ac/manchester/tornado/"

static JavaVM *java;
static _Atomic(jvmtiEnv *) agent;
static atomic_flag starting = ATOMIC_FLAG_INIT;
static uint32_t pause_name;
static uint64_t pause_start;

// The world is stopped in these two, so they may call nothing of the JVM's.
static void on_pause_start(jvmtiEnv *jvmti)
{
	pause_start = now_ns();
}

static void on_pause_end(jvmtiEnv *jvmti)
{
	if (pause_start)
		channel_send_command(&(struct command_record){ .kind = COMMAND_PAUSE,
							       .tid = getpid(),
							       .name = pause_name,
							       .start = pause_start,
							       .end = now_ns() });
	pause_start = 0;
}

static void on_method_compiled(jvmtiEnv *jvmti, jmethodID method, jint size, const void *code,
			       jint map_length, const jvmtiAddrLocationMap *map, const void *details)
{
	const char *name = method_name(jvmti, NULL, method);
	if (!name)
		return;
	struct method_record record = { { RECORD_METHOD }, .time = now_ns(), .code_bytes = size };
	channel_send_text(&record.header, sizeof(record), name);
}

static void follow(jvmtiEnv *jvmti, jvmtiEvent event)
{
	(*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, event, NULL);
}

// HotSpot can abort if it unloads a method before it has told of it, so this is never the default.
static void follow_code(jvmtiEnv *jvmti, bool late)
{
	if ((*jvmti)->AddCapabilities(jvmti,
				      &(jvmtiCapabilities){ .can_generate_compiled_method_load_events = 1 }))
		return;
	follow(jvmti, JVMTI_EVENT_COMPILED_METHOD_LOAD);
	if (late)
		(*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_COMPILED_METHOD_LOAD);
}

// `late` if the JVM is running already.
static void start(JavaVM *vm, bool late)
{
	static const jvmtiEventCallbacks callbacks = {
		.GarbageCollectionStart = on_pause_start,
		.GarbageCollectionFinish = on_pause_end,
		.CompiledMethodLoad = on_method_compiled,
	};
	jvmtiEnv *jvmti = NULL;
	if (atomic_flag_test_and_set(&starting) || !channel_open(API_JVM) ||
	    (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2))
		return;
	channel_send_bare(RECORD_STARTED);
	java = vm;
	pause_name = name_id("garbage collection");
	(*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof(callbacks));
	if (!(*jvmti)->AddCapabilities(jvmti,
				       &(jvmtiCapabilities){ .can_generate_garbage_collection_events = 1 })) {
		follow(jvmti, JVMTI_EVENT_GARBAGE_COLLECTION_START);
		follow(jvmti, JVMTI_EVENT_GARBAGE_COLLECTION_FINISH);
	}
	(*jvmti)->AddCapabilities(jvmti, &(jvmtiCapabilities){ .can_get_source_file_name = 1 });
	vm_flag_turn_on("DebugNonSafepoints"); // It changes no code, and gives each instruction its line.
	if (getenv(JIT_VARIABLE))
		follow_code(jvmti, late);
	agent = jvmti;
}

EXPORTED jint Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
	start(vm, false);
	return JNI_OK;
}

// NULL on a thread that is not Java's.
static JNIEnv *thread_jni(JavaVM *vm)
{
	JNIEnv *jni = NULL;
	return (*vm)->GetEnv(vm, (void **)&jni, JNI_VERSION_1_6) ? NULL : jni;
}

static void join_running_jvm(void *libjvm)
{
	jint (*list_vms)(JavaVM **, jsize, jsize *) = dlsym(libjvm, "JNI_GetCreatedJavaVMs");
	JavaVM *vm = NULL;
	jsize count = 0;
	if (list_vms && !list_vms(&vm, 1, &count) && count && thread_jni(vm))
		start(vm, true);
}

static bool is_within(const char *method, const char *package)
{
	return !strncmp(method, package, strlen(package));
}

// The foreign-function API reaches native code through several frames of its own.
static bool is_plumbing(const char *method)
{
	return is_within(method, "java/lang/invoke/") || is_within(method, "jdk/internal/foreign/");
}

EXPORTED size_t tare_java_stack(void *libjvm, const char **frames, size_t most)
{
	if (!agent)
		join_running_jvm(libjvm);
	jvmtiEnv *jvmti = agent;
	JNIEnv *jni = jvmti ? thread_jni(java) : NULL;
	jvmtiFrameInfo found[DEEPEST_STACK];
	jint depth = 0;
	if (!jni || (*jvmti)->GetStackTrace(jvmti, NULL, 0, DEEPEST_STACK, found, &depth))
		return 0;
	size_t count = 0;
	for (jint i = 0; i < depth && count < most; i++) {
		const char *name = method_name(jvmti, jni, found[i].method);
		// TornadoVM's thirty frames are the same for every call, and would hide the program's.
		if (name && is_within(name, TORNADO "api/"))
			count = 0;
		if (name && !is_plumbing(name))
			frames[count++] = name;
	}
	return count;
}

EXPORTED char *tare_java_task(uint64_t kernel)
{
	jvmtiEnv *jvmti = agent;
	JNIEnv *jni = jvmti ? thread_jni(java) : NULL;
	jmethodID caller = NULL;
	jlocation location = 0;
	if (!jni || (*jvmti)->GetFrameLocation(jvmti, NULL, 0, &caller, &location))
		return NULL;
	return is_within(method_name(jvmti, jni, caller) ?: "", TORNADO) ? tornado_task_of(jvmti, jni, kernel)
									 : NULL;
}
