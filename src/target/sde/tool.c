// The tool interface: what libpapi calls.
#include <sde_lib_ti.h>
#include <string.h>

#include "target/sde/libpapi.h"
#include "target/sde/process.h"
#include "target/sde/recorder.h"
#include "target/sde/registry.h"
#include "target/sde/set.h"
#include "target/sde/value.h"

enum { USE_A_TIMER = 0xFF };

static int find_or_hold_place(const char *name, size_t library_length, uint32_t *id)
{
	struct event *event = sde_event_intern(name);
	if (!event)
		return SDE_ENOMEM;
	if (event->kind == EVENT_DEAD) {
		struct library *library = sde_library_open(name, library_length);
		if (!library || !sde_event_enrol(event, library))
			return SDE_ENOMEM;
		event->kind = EVENT_PLACEHOLDER;
	}
	*id = event->id;
	return SDE_OK;
}

int sde_ti_name_to_code(const char *name, uint32_t *id)
{
	if (!name || !id)
		return SDE_EINVAL;
	const char *separator = strstr(name, "::");
	if (!separator)
		return SDE_ENOEVNT;
	sde_process_start();
	sde_registry_lock();
	int result = find_or_hold_place(name, (size_t)(separator - name), id);
	sde_registry_unlock();
	return result;
}

int sde_ti_get_num_reg_events(void)
{
	return (int)sde_event_id_count();
}

char *sde_ti_get_event_name(int id)
{
	struct event *event = sde_event_by_id((uint32_t)id);
	return event ? event->name : NULL;
}

char *sde_ti_get_event_description(int id)
{
	struct event *event = sde_event_by_id((uint32_t)id);
	return event ? event->description : NULL;
}

static int read_event(struct event *event, long long *out)
{
	enum event_kind kind = event->kind;
	struct sde_value value = { .number.integer = -1 };
	cset_list_object_t *list = NULL;
	void *copy = NULL;
	int result = SDE_OK;
	if (kind == EVENT_RECORDER) {
		result = sde_recorder_read_all(event->recorder, &copy);
		value.number.bits = (uintptr_t)copy;
	} else if (kind == EVENT_RECORDER_PART && event->part) {
		result = sde_recorder_read_quartile(event->whole->recorder, event->part - 1, &copy);
		value.number.bits = (uintptr_t)copy;
	} else if (kind == EVENT_SET) {
		result = sde_set_read(event->set, &list);
		value.number.bits = (uintptr_t)list;
	} else if (kind != EVENT_PLACEHOLDER) {
		result = sde_value_read(event, READ_FOR_TOOL, &value);
	}
	if (result == SDE_OK)
		*out = value.number.integer;
	return result;
}

__attribute__((noinline, flatten)) static int read_pinned(uint32_t id, long long *value)
{
	struct event *event = value ? sde_event_pin(id) : NULL;
	if (!event)
		return SDE_EINVAL;
	int result = read_event(event, value);
	sde_event_unpin(event);
	return result;
}

// These two are apart, so that the other kinds save no registers.
__attribute__((noinline, flatten)) static int read_callback(uint32_t id, long long *value,
							    struct event *event)
{
	return sde_value_fetch(event, EVENT_CALLBACK, id, value) ? SDE_OK : read_pinned(id, value);
}

__attribute__((noinline, flatten)) static int read_group(uint32_t id, long long *value, struct event *event)
{
	return sde_value_peek_group(event, id, value) ? SDE_OK : read_pinned(id, value);
}

__attribute__((flatten, aligned(64))) int sde_ti_read_counter(uint32_t id, long long *value)
{
	struct event *event = value ? sde_event_once_numbered(id) : NULL;
	if (unlikely(!event))
		return SDE_EINVAL;
	if (sde_value_peek(event, id, value))
		return SDE_OK;
	enum event_kind kind = event->kind;
	if (kind == EVENT_VARIABLE && sde_value_fetch(event, kind, id, value))
		return SDE_OK;
	return kind == EVENT_CALLBACK ? read_callback(id, value, event)
	       : kind == EVENT_GROUP  ? read_group(id, value, event)
				      : read_pinned(id, value);
}

int sde_ti_write_counter(uint32_t id, long long value)
{
	struct event *event = sde_event_pin(id);
	if (!event)
		return SDE_EINVAL;
	int result = sde_value_write(event, (union sde_number){ .integer = value });
	sde_event_unpin(event);
	return result;
}

static int reset_event(struct event *event)
{
	enum event_kind kind = event->kind;
	if (kind == EVENT_SET && sde_libpapi_resets_sets())
		return sde_set_clear(event->set);
	if (kind != EVENT_VARIABLE && kind != EVENT_CALLBACK && kind != EVENT_COUNTER)
		return SDE_OK;
	struct sde_value value;
	int result = sde_value_read(event, READ_TOTAL, &value);
	if (result == SDE_OK && !event->instant)
		event->baseline = value.number.bits;
	return result;
}

int sde_ti_reset_counter(uint32_t id)
{
	struct event *event = sde_event_pin(id);
	if (!event)
		return id < sde_event_id_count() ? SDE_OK : SDE_EINVAL;
	int result = reset_event(event);
	sde_event_unpin(event);
	return result;
}

int sde_ti_is_simple_counter(uint32_t id)
{
	struct event *event = sde_event_pin(id);
	if (!event)
		return 0;
	enum event_kind kind = event->kind;
	bool simple = kind == EVENT_VARIABLE || (kind == EVENT_RECORDER_PART && !event->part);
	sde_event_unpin(event);
	return simple;
}

int sde_ti_is_counter_set_to_overflow(uint32_t id)
{
	struct event *event = sde_event_by_id(id);
	return event && event->kind != EVENT_COUNTER && event->overflow_requests;
}

static int request_overflow(struct event *event, bool wanted)
{

	enum event_kind kind = event->kind;
	if (wanted && (kind == EVENT_RECORDER || kind == EVENT_SET))
		return SDE_EINVAL;
	// Requests are counted, since each thread's event set makes its own.
	if (wanted && (kind == EVENT_COUNTER || kind == EVENT_PLACEHOLDER))
		event->overflow_requests++;
	else if (!wanted && event->overflow_requests)
		event->overflow_requests = kind == EVENT_COUNTER ? event->overflow_requests - 1 : 0;
	sde_event_update_gate(event);
	return kind == EVENT_COUNTER || (wanted && kind == EVENT_PLACEHOLDER) ? SDE_OK : USE_A_TIMER;
}

int sde_ti_set_counter_overflow(uint32_t id, int threshold)
{
	sde_libpapi_connect();
	sde_registry_lock();
	struct event *event = sde_event_by_id(id);
	// Disarming must succeed even if the event has gone, or libpapi cannot clean up its event set.
	int result = event           ? request_overflow(event, threshold > 0)
		     : threshold > 0 ? SDE_EINVAL
				     : USE_A_TIMER;
	sde_registry_unlock();
	return result;
}

int sde_ti_shutdown(void)
{
	return SDE_OK;
}
