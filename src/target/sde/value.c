#include "target/sde/value.h"

#include "target/sde/counter.h"
#include "target/sde/group.h"
#include "target/sde/recorder.h"
#include "target/sde/registry.h"
#include "target/sde/source.h"

static bool is_readable(const struct event *event)
{
	const struct source *source = &event->source;
	bool is_there = event->kind == EVENT_CALLBACK ? source->callback != NULL : source->address != NULL;
	return is_there && event->type < SDE_OPAQUE && sde_module_is_loaded(&source->module);
}

static int read_source(const struct event *event, enum event_kind kind, union sde_number *number)
{
	if (!is_readable(event))
		return SDE_EINVAL;
	const struct source *source = &event->source;
	uint64_t bytes = kind == EVENT_CALLBACK ? (uint64_t)source->callback(source->address)
						: sde_load_variable(source->address, event->type);
	*number = sde_number_from(&bytes, event->type);
	return SDE_OK;
}

// Skips the members that have no number. With none left, the value is 0.
static struct sde_value read_group(const struct event *group, enum reading reading)
{
	struct sde_value result = { 0 }, value;
	bool first = true;
	for (struct member *member = group->members; member; member = member->next) {
		struct event *event = sde_event_pin(member->id);
		if (!event)
			continue;
		if (sde_value_read(event, reading, &value) == SDE_OK) {
			result = first ? value : sde_value_combine(result, value, group->operation);
			first = false;
		}
		sde_event_unpin(event);
	}
	return result;
}

int sde_value_read(struct event *event, enum reading reading, struct sde_value *value)
{
	enum event_kind kind = event->kind;
	union sde_number number;
	switch (kind) {
	case EVENT_GROUP:
		*value = read_group(event, reading);
		return SDE_OK;
	case EVENT_COUNTER:
		number.integer =
			reading == READ_AT_PROBE ? sde_counter_own_share(event) : sde_counter_total(event);
		break;
	case EVENT_RECORDER_PART:
		if (event->part)
			return SDE_EINVAL;
		number.bits = event->whole->recorder->count;
		break;
	case EVENT_VARIABLE:
	case EVENT_CALLBACK:
		if (reading == READ_AT_PROBE ? !sde_sample(event, &number)
					     : read_source(event, kind, &number) != SDE_OK)
			return SDE_EINVAL;
		break;
	default:
		return SDE_EINVAL;
	}
	if (reading == READ_FOR_TOOL && !event->instant)
		number = sde_number_since(number, (union sde_number){ .bits = event->baseline }, event->type);
	*value = (struct sde_value){ number, sde_type_is_real(event->type) };
	return SDE_OK;
}

static int64_t for_tool(uint64_t bytes, enum sde_type type, uint64_t baseline)
{
	if (likely(type == SDE_LONG_LONG))
		return (int64_t)(bytes - baseline);
	return sde_number_since(sde_number_from(&bytes, type), (union sde_number){ .bits = baseline }, type)
		.integer;
}

// If the id still holds after the fields are read, they all belong to its registration.
bool sde_value_peek(const struct event *event, uint32_t id, long long *value)
{
	enum event_kind kind = event->kind;
	if (kind == EVENT_COUNTER) {
		uint64_t change = (uint64_t)sde_counter_total(event) - event->baseline;
		if (unlikely(event->id != id))
			return false;
		*value = (long long)change;
		return true;
	}
	const void *variable = kind == EVENT_VARIABLE ? event->lasting : NULL;
	if (!variable)
		return false;
	enum sde_type type = event->type;
	uint64_t baseline = event->baseline;
	if (unlikely(event->id != id))
		return false;
	*value = for_tool(sde_load_variable(variable, type), type, baseline);
	return true;
}

bool sde_value_peek_group(const struct event *group, uint32_t id, long long *value)
{
	struct sde_value result = { 0 };
	const struct member *first = group->members;
	for (const struct member *member = first; member; member = member->next) {
		uint32_t its_id = member->id;
		const struct event *event = sde_event_once_numbered(its_id);
		long long number;
		if (unlikely(!event || sde_type_is_real(event->type) ||
			     !sde_value_peek(event, its_id, &number)))
			return false;
		struct sde_value part = { .number.integer = number };
		result = member == first ? part : sde_value_combine(result, part, group->operation);
	}
	if (unlikely(group->kind != EVENT_GROUP || group->id != id))
		return false;
	*value = result.number.integer;
	return true;
}

bool sde_value_fetch(struct event *event, enum event_kind kind, uint32_t id, long long *value)
{
	const struct source *source = &event->source;
	if (!sde_event_pin_again(event))
		return false;
	bool is_safe = event->kind == kind && event->id == id && event->type != SDE_OPAQUE &&
		       (kind == EVENT_CALLBACK ? source->module.is_permanent
					       : source->address && !source->module.inside);
	if (likely(is_safe)) {
		uint64_t bytes = kind == EVENT_CALLBACK ? (uint64_t)source->callback(source->address)
							: sde_load_variable(source->address, event->type);
		*value = for_tool(bytes, event->type, event->baseline);
	}
	sde_event_unpin_again(event);
	return is_safe;
}

int sde_value_write(struct event *event, union sde_number number)
{
	if (event->kind == EVENT_COUNTER) {
		sde_counter_store(event, number.integer);
		return SDE_OK;
	}
	if (event->kind != EVENT_VARIABLE || !is_readable(event))
		return SDE_EINVAL;
	float narrow = event->type == SDE_FLOAT ? (float)number.real : 0;
	const void *bytes = event->type == SDE_FLOAT ? (const void *)&narrow : (const void *)&number;
	__builtin_memcpy(event->source.address, bytes, sde_type_size(event->type));
	return SDE_OK;
}
