// The producer's calls that make, change and remove events. Those that feed events are with their kinds.
#include <stdlib.h>
#include <string.h>

#include "target/sde/define.h"
#include "target/sde/group.h"
#include "target/sde/libpapi.h"
#include "target/sde/process.h"
#include "target/sde/publish.h"
#include "target/sde/recorder.h"
#include "target/sde/registry.h"
#include "target/sde/settle.h"

static bool is_library(void *handle)
{
	return atomic_load((_Atomic uint64_t *)handle) == GATE_LIBRARY;
}

// Gives the library if the call should go ahead, and otherwise NULL and what the call returns.
static struct library *admit(void *handle, const char *function, int *result)
{
	struct library *library = handle && is_library(handle) ? handle : NULL;
	*result = SDE_OK;
	if (!handle || sde_library_is_disabled(library))
		return NULL;
	if (library && library->open)
		return library;
	*result = refuse(SDE_EINVAL, "%s: the handle is not a library's, or it was shut down", function);
	return NULL;
}

papi_handle_t papi_sde_init(const char *library_name)
{
	sde_process_start();
	if (!library_name || sde_library_is_disabled(NULL))
		return NULL;
	sde_registry_lock();
	struct library *library = sde_library_open(library_name, strlen(library_name));
	sde_registry_unlock();
	return library;
}

int papi_sde_shutdown(papi_handle_t handle)
{
	int result;
	struct library *library = admit(handle, __func__, &result);
	if (!library)
		return result;
	for (uint32_t id = library->first_id, end = sde_event_id_count(); id < end; id++) {
		struct event *event = sde_event_by_id(id);
		if (event && event->library == library)
			sde_event_remove(id);
	}
	library->open = false;
	return SDE_OK;
}

static int set_disabled(papi_handle_t handle, bool disabled)
{
	if (handle && !is_library(handle))
		return refuse(SDE_EINVAL, "cannot enable or disable a handle that is not a library's");
	sde_registry_lock();
	sde_library_set_disabled(handle, disabled);
	sde_event_each(sde_recorder_interrupt);
	sde_registry_unlock();
	return SDE_OK;
}

int papi_sde_disable(papi_handle_t handle)
{
	return set_disabled(handle, true);
}

int papi_sde_enable(papi_handle_t handle)
{
	return set_disabled(handle, false);
}

// Needs the registry's lock.
static void *handle_for(struct event *event)
{
	return event && event->kind == EVENT_RECORDER ? (void *)event->recorder : event;
}

static int make_event(struct library *library, const char *name, int mode, struct definition *definition,
		      void **handle)
{
	enum { DELTA_OR_INSTANT = 0xF0 };
	if (!name)
		return refuse(SDE_EINVAL, "an event of %s has no name", library->name);
	mode &= DELTA_OR_INSTANT;
	if (mode != PAPI_SDE_DELTA && mode != PAPI_SDE_INSTANT)
		return refuse(SDE_ECMP, "%s::%s is neither DELTA nor INSTANT", library->name, name);
	definition->instant = mode == PAPI_SDE_INSTANT;
	sde_settle_prepare(&definition->source);

	sde_registry_lock();
	struct event *event = sde_event_define(library, name, definition);
	void *made = handle_for(event);
	bool needs_timer = event && event->overflow_requests &&
			   (event->kind == EVENT_VARIABLE || event->kind == EVENT_CALLBACK);
	sde_registry_unlock();
	if (!event)
		return refuse(SDE_ENOMEM, "no memory for %s::%s", library->name, name);
	if (needs_timer)
		sde_libpapi_start_timer();
	if (handle)
		*handle = made;
	return SDE_OK;
}

// An unknown type is accepted, as PAPI does, and fails when it is read.
static enum sde_type type_from(int type)
{
	return (unsigned)type < SDE_OPAQUE ? (enum sde_type)type : SDE_OPAQUE;
}

int papi_sde_register_counter(papi_handle_t handle, const char *name, int mode, int type, void *variable)
{
	int result;
	struct library *library = admit(handle, __func__, &result);
	struct definition definition = {
		.kind = EVENT_VARIABLE,
		.type = type_from(type),
		.source = { .address = variable, .module = sde_module_of(variable) },
	};
	return library ? make_event(library, name, mode, &definition, NULL) : result;
}

int papi_sde_register_counter_cb(papi_handle_t handle, const char *name, int mode, int type,
				 papi_sde_fptr_t callback, void *argument)
{
	int result;
	struct library *library = admit(handle, __func__, &result);
	struct definition definition = {
		.kind = EVENT_CALLBACK,
		.type = callback ? type_from(type) : SDE_OPAQUE,
		.source = { .address = argument, .callback = callback, .module = sde_module_of(callback) },
	};
	return library ? make_event(library, name, mode, &definition, NULL) : result;
}

// Producers written for PAPI 6 declare this name themselves.
#undef papi_sde_register_fp_counter
__attribute__((alias("papi_sde_register_counter_cb"),
	       visibility("default"))) __typeof__(papi_sde_register_counter_cb) papi_sde_register_fp_counter;

int papi_sde_create_counter(papi_handle_t handle, const char *name, int mode, void **counter)
{
	int result;
	struct library *library = admit(handle, __func__, &result);
	struct definition definition = { .kind = EVENT_COUNTER };
	return library ? make_event(library, name, mode, &definition, counter) : result;
}

int papi_sde_create_recorder(papi_handle_t handle, const char *name, size_t size,
			     int (*compare)(const void *, const void *), void **recorder)
{
	int result;
	struct library *library = admit(handle, __func__, &result);
	if (!library)
		return result;
	if (!size)
		return refuse(SDE_EINVAL, "%s: the values have no size", __func__);
	struct definition definition = { .kind = EVENT_RECORDER, .ordering = sde_ordering(size, compare) };
	if (definition.ordering.type == SDE_OPAQUE)
		definition.source.module = sde_module_of(compare);
	return make_event(library, name, PAPI_SDE_DELTA, &definition, recorder);
}

int papi_sde_create_counting_set(papi_handle_t handle, const char *name, void **set)
{
	int result;
	struct library *library = admit(handle, __func__, &result);
	struct definition definition = { .kind = EVENT_SET };
	return library ? make_event(library, name, PAPI_SDE_DELTA, &definition, set) : result;
}

static int refuse_unknown(const char *function, const struct library *library, const char *name)
{
	return refuse(SDE_EINVAL, "%s: %s has no event named %s", function, library->name,
		      name ? name : "NULL");
}

void *papi_sde_get_counter_handle(papi_handle_t handle, const char *name)
{
	int result;
	struct library *library = admit(handle, __func__, &result);
	if (!library)
		return NULL;
	sde_registry_lock();
	void *found = handle_for(sde_event_named(library, name));
	sde_registry_unlock();
	return found;
}

int papi_sde_unregister_counter(papi_handle_t handle, const char *name)
{
	int result;
	struct library *library = admit(handle, __func__, &result);
	if (!library)
		return result;
	void *found = papi_sde_get_counter_handle(library, name);
	if (!found)
		return refuse_unknown(__func__, library, name);
	sde_event_remove(event_from_handle(found)->id);
	return SDE_OK;
}

static int describe(struct event *event, const char *description)
{
	if (!description)
		return refuse(SDE_EINVAL, "the description of %s is NULL", event->name);
	if (!event->last_description || strcmp(event->last_description, description) != 0) {
		char *copy = strdup(description);
		if (!copy)
			return SDE_ENOMEM;
		event->last_description = copy;
	}
	if (atomic_exchange(&event->description, event->last_description) != event->last_description)
		sde_publish_description(event);
	return SDE_OK;
}

int papi_sde_describe_counter(papi_handle_t handle, const char *name, const char *description)
{
	int result;
	struct library *library = admit(handle, __func__, &result);
	if (!library)
		return result;
	sde_registry_lock();
	struct event *event = sde_event_named(library, name);
	result = event ? describe(event, description) : refuse_unknown(__func__, library, name);
	sde_registry_unlock();
	return result;
}

static int add_to_group(struct library *library, struct event *event, const char *group_name,
			uint32_t operation)
{
	if (!group_name || operation > PAPI_SDE_MIN)
		return refuse(SDE_EINVAL, "the group for %s has no name, or an unknown operation",
			      event->name);
	if (event == sde_event_named(library, group_name))
		return refuse(SDE_EINVAL, "%s cannot be a member of itself", event->name);
	struct definition definition = { .kind = EVENT_GROUP, .operation = operation };
	struct event *group = sde_event_define(library, group_name, &definition);
	if (!group)
		return SDE_ENOMEM;
	if (group->kind != EVENT_GROUP || group->operation != operation)
		return refuse(SDE_EINVAL, "%s is not a group, or has another operation", group->name);
	if (sde_group_reaches(event, group))
		return refuse(SDE_EINVAL, "%s cannot be a member of itself", group->name);
	if (!sde_group_add(group, event))
		return SDE_ENOMEM;
	sde_publish_member(group, event);
	return SDE_OK;
}

int papi_sde_add_counter_to_group(papi_handle_t handle, const char *name, const char *group_name,
				  uint32_t operation)
{
	int result;
	struct library *library = admit(handle, __func__, &result);
	if (!library)
		return result;
	sde_registry_lock();
	struct event *event = sde_event_named(library, name);
	result = event ? add_to_group(library, event, group_name, operation)
		       : refuse_unknown(__func__, library, name);
	sde_registry_unlock();
	return result;
}
