#include "collect/devices/unseen.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "collect/devices/inject.h"
#include "collect/devices/jvm_start.h"
#include "collect/devices/loader.h"

// No driver starts in less CPU time, which spares a build's many small processes the inspection.
#define LEAST_CPU_S 0.004
#define SLOWEST_SCAN_S 2.0

enum { SCAN_SIZE = 8, OTHER_API = API_COUNT };

static const char *const opencl_drivers[] = { "libpocl.so*",          "libnvidia-opencl.so*",
					      "libamdocl64.so*",      "libigdrcl.so*",
					      "libintelocl.so*",      "libMesaOpenCL.so*",
					      "libRusticlOpenCL.so*", NULL };

static uint64_t verdict_key(pid_t pid, unsigned api)
{
	return (uint64_t)pid << 8 | api;
}

void unseen_note_reported(struct unseen *unseen, pid_t pid, enum device_api api)
{
	free(take(map_insert(&unseen->verdicts, verdict_key(pid, api))->pointer));
}

static const char *find_mapped(const struct mappings *mappings, const char *const *globs)
{
	vec_each (mapping, &mappings->list)
		if (mapping->executable && matches_any(base_name(mapping->path), globs))
			return mapping->path;
	return NULL;
}

#define MAPPED(mappings, ...) find_mapped(mappings, (const char *const[]){ __VA_ARGS__, NULL })

static bool maps_device_file(const struct mappings *mappings, const char *prefix)
{
	vec_each (mapping, &mappings->list)
		if (starts_with(mapping->path, prefix))
			return true;
	return false;
}

static bool started_with(pid_t pid, const char *variable, const char *library)
{
	size_t size = 0, length = strlen(variable);
	scoped(mem) char *environment = proc_read(pid, "environ", &size);
	for (const char *entry = environment; entry && entry < environment + size; entry += strlen(entry) + 1)
		if (!strncmp(entry, variable, length) && entry[length] == '=' && strstr(entry, library))
			return true;
	return !environment;
}

// The causes that every API has; NULL if it is none of them. `variable` names the library, or is NULL.
static char *common_reason(const struct unseen *unseen, pid_t pid, const char *variable, const char *library)
{
	scoped(mem) char *built = device_library(library);
	if (unseen->no_channels)
		return estrdup(error_message(unseen->no_channels));
	if (!built)
		return eformat("this tare was built without %s, for want of the headers", library);
	if (variable && !started_with(pid, variable, library))
		return eformat("%s was removed from the environment, or names another tool", variable);
	if (!started_with(pid, DEVICES_VARIABLE, ""))
		return estrdup(DEVICES_VARIABLE " was removed from the environment");
	return NULL;
}

static char *opencl_reason(const struct unseen *unseen, pid_t pid, const struct mappings *mappings)
{
	char *common = common_reason(unseen, pid, OPENCL_LAYERS_VARIABLE, OPENCL_LIBRARY);
	if (common)
		return common;
	const char *loader = MAPPED(mappings, "libOpenCL*");
	if (!loader)
		return estrdup("the program calls the driver without a loader; link it with -lOpenCL");
	if (!loader_admits_tare(loader))
		return eformat("its loader, %s, ignores layers; " LOADER_ADVICE, loader);
	if (!loader_runs_layers(loader) && !started_with(pid, OPENCL_DRIVERS_VARIABLE, OPENCL_LIBRARY))
		return eformat("its loader, %s, ignores layers; start tare with " OPENCL_DRIVERS_VARIABLE
			       " set, even to nothing, and pass it on",
			       loader);
	return estrdup("the layer could not reach tare; is the process in a container, or another "
		       "user's?");
}

static char *cuda_reason(const struct unseen *unseen, pid_t pid, const struct mappings *mappings)
{
	return common_reason(unseen, pid, "CUDA_INJECTION64_PATH", CUDA_LIBRARY)
		       ?: estrdup("the driver did not start " CUDA_LIBRARY ", or that could not reach tare");
}

static void accuse(struct unseen *unseen, pid_t pid, unsigned api, const char *api_name, char *reason)
{
	map_insert(&unseen->verdicts, verdict_key(pid, api))->pointer =
		eformat("%s was used, but nothing of it was recorded: %s", api_name, reason);
	free(reason);
}

static bool is_judged(const struct unseen *unseen, pid_t pid, unsigned api)
{
	return map_find(&unseen->verdicts, verdict_key(pid, api));
}

static void inspect_jvm(struct unseen *unseen, pid_t pid)
{
	scoped(mem) char *executable = is_judged(unseen, pid, API_JVM) ? NULL : proc_executable(pid);
	if (!is_java_launcher(executable))
		return;
	scoped(mem) char *library = device_library(JVM_LIBRARY);
	scoped(mem) char *reason =
		common_reason(unseen, pid, NULL, JVM_LIBRARY)
			?: eformat("it did not load tare's agent; give it -agentpath:%s", library);
	map_insert(&unseen->verdicts, verdict_key(pid, API_JVM))->pointer =
		eformat("a JVM's collection pauses were not recorded: %s", reason);
}

// Returns whether there is no driver, so that only new code could bring one.
static bool inspect_drivers(struct unseen *unseen, pid_t pid)
{
	if (is_judged(unseen, pid, API_OPENCL) || is_judged(unseen, pid, API_CUDA) ||
	    is_judged(unseen, pid, OTHER_API))
		return false;
	scoped(mappings) struct mappings mappings = { 0 };
	error_free(proc_mappings(pid, &mappings));
	if (find_mapped(&mappings, opencl_drivers))
		accuse(unseen, pid, API_OPENCL, "OpenCL", opencl_reason(unseen, pid, &mappings));
	else if (maps_device_file(&mappings, "/dev/nvidia-uvm") && MAPPED(&mappings, "libcuda.so*"))
		accuse(unseen, pid, API_CUDA, "CUDA", cuda_reason(unseen, pid, &mappings));
	else if (maps_device_file(&mappings, "/dev/kfd") && MAPPED(&mappings, "libamdhip64.so*"))
		accuse(unseen, pid, OTHER_API, "HIP", estrdup("tare follows only OpenCL and CUDA"));
	else if (MAPPED(&mappings, "libze_intel_gpu.so*"))
		accuse(unseen, pid, OTHER_API, "Level Zero", estrdup("tare follows only OpenCL and CUDA"));
	else
		return !MAPPED(&mappings, "libcuda.so*", "libamdhip64.so*");
	return false;
}

// Reading the mappings takes their lock, and time for each. The size of the code takes neither.
static void inspect(struct unseen *unseen, const struct process *process, bool remember)
{
	// The time of a process that tare attached to counts from then.
	if (process->cpu_s < LEAST_CPU_S && !unseen->session->options->pid)
		return;
	pid_t pid = process->pid;
	struct cleared *cleared = &unseen->cleared[pid % CLEARED_SIZE];
	long code_kib = remember || cleared->pid == pid ? proc_status_number(pid, "VmLib") : 0;
	if (code_kib && cleared->pid == pid && cleared->code_kib == code_kib)
		return;
	inspect_jvm(unseen, pid);
	if (inspect_drivers(unseen, pid) && remember)
		*cleared = (struct cleared){ pid, code_kib };
}

void unseen_inspect(struct unseen *unseen, const struct process *process)
{
	inspect(unseen, process, false);
}

void unseen_scan(struct unseen *unseen)
{
	const struct session *session = unseen->session;
	double now = session_time(session);
	size_t running = session->tasks.running.count;
	if (now < unseen->next_scan)
		return;
	unseen->next_scan = now + fmin(now / 2, SLOWEST_SCAN_S);
	for (size_t i = 0; i < running && i < SCAN_SIZE; i++)
		inspect(unseen, session->tasks.running.items[unseen->scanned++ % running], true);
}

void unseen_report(struct unseen *unseen)
{
	map_each (verdict, &unseen->verdicts)
		if (verdict->pointer)
			session_notice(unseen->session, "%s", (const char *)verdict->pointer);
}

void drop_unseen(struct unseen *unseen)
{
	drop_map_and_values(&unseen->verdicts);
	error_free(take(unseen->no_channels));
}
