#include "collect/counters/libpfm.h"

#ifdef HAVE_LIBPFM

#include <dlfcn.h>
#include <perfmon/pfmlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/scope.h"

// pfm_perf_encode_arg_t, whose own header redefines the kernel's structures.
struct encoding {
	struct perf_event_attr *attr;
	char **full_name;
	size_t size;
	int index, cpu, flags, padding;
};

#define EACH_FUNCTION(X)                                                                                     \
	X(pfm_initialize)                                                                                    \
	X(pfm_get_os_event_encoding)                                                                         \
	X(pfm_get_pmu_info) X(pfm_get_event_info) X(pfm_get_event_attr_info) X(pfm_get_event_next)
#define DECLARE(name) __typeof__(name) *name;
#define RESOLVE(name) complete = complete && (library.name = dlsym(handle, #name));

static struct {
	EACH_FUNCTION(DECLARE)
	bool tried, usable;
} library;

bool libpfm_is_usable(void)
{
	if (!library.tried) {
		void *handle = dlopen("libpfm.so.4", RTLD_LAZY);
		bool complete = handle != NULL;
		EACH_FUNCTION(RESOLVE)
		library.usable = complete && library.pfm_initialize() == PFM_SUCCESS;
		library.tried = true;
	}
	return library.usable;
}

static pfm_event_info_t event_info(int index)
{
	pfm_event_info_t info = { .size = sizeof(info), .name = "" };
	library.pfm_get_event_info(index, PFM_OS_NONE, &info);
	return info;
}

static bool encode(const char *name, struct event *event)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	struct encoding encoding = { .attr = &attr, .size = sizeof(encoding) };
	if (library.pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &encoding))
		return false;
	bool scheduling = attr.type == PERF_TYPE_SOFTWARE && (attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
							      attr.config == PERF_COUNT_SW_CPU_MIGRATIONS);
	*event = (struct event){ .attr = attr,
				 .description = event_info(encoding.index).desc,
				 .mode_given = attr.exclude_user || attr.exclude_kernel,
				 .kernel_only = scheduling || attr.type == PERF_TYPE_TRACEPOINT };
	event->unit = event_is_clock(event) ? "ns" : NULL;
	return true;
}

// The first event of a model, or -1 if it is not of the kind asked for.
static int first_event(int model, bool present)
{
	pfm_pmu_info_t info = { .size = sizeof(info) };
	bool wanted = library.pfm_get_pmu_info((pfm_pmu_t)model, &info) == PFM_SUCCESS &&
		      info.type == PFM_PMU_TYPE_CORE && (bool)info.is_present == present;
	return wanted ? info.first_event : -1;
}

static bool any_model_has(const char *name, bool present)
{
	const char *qualified = strstr(name, "::");
	name = qualified ? qualified + 2 : name;
	scoped(mem) char *bare = estrndup(name, strcspn(name, ":."));
	for (int model = 0; model < PFM_PMU_MAX; model++)
		for (int at = first_event(model, present); at >= 0; at = library.pfm_get_event_next(at))
			if (!strcasecmp(event_info(at).name, bare))
				return true;
	return false;
}

bool libpfm_find_event(const char *name, struct event *event)
{
	if (!libpfm_is_usable())
		return false;
	if (encode(name, event))
		return true;
	// If this processor has the event, the fault is in what follows its name.
	if ((any_model_has(name, true) && !strstr(name, "::")) || !any_model_has(name, false))
		return false;
	*event = (struct event){ .unavailable = "it is an event of another processor" };
	return true;
}

static void visit_with_masks(const pfm_event_info_t *info, known_visitor *visit, void *context)
{
	struct event event;
	if (encode(info->name, &event))
		visit(context, info->name, &event);
	for (int i = 0; i < info->nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };
		if (library.pfm_get_event_attr_info(info->idx, i, PFM_OS_NONE, &mask) ||
		    mask.type != PFM_ATTR_UMASK)
			continue;
		scoped(mem) char *name = eformat("%s:%s", info->name, mask.name);
		if (encode(name, &event)) {
			event.description = mask.desc;
			visit(context, name, &event);
		}
	}
}

void libpfm_each_event(known_visitor *visit, void *context)
{
	for (int model = 0; libpfm_is_usable() && model < PFM_PMU_MAX; model++)
		for (int at = first_event(model, true); at >= 0; at = library.pfm_get_event_next(at)) {
			pfm_event_info_t info = event_info(at);
			visit_with_masks(&info, visit, context);
		}
}

#else

bool libpfm_is_usable(void)
{
	return false;
}

bool libpfm_find_event(const char *name, struct event *event)
{
	return false;
}

void libpfm_each_event(known_visitor *visit, void *context)
{
}

#endif
