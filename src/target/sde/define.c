#include "target/sde/define.h"

#include <stdlib.h>

#include "target/sde/counter.h"
#include "target/sde/group.h"
#include "target/sde/publish.h"
#include "target/sde/recorder.h"
#include "target/sde/registry.h"
#include "target/sde/set.h"
#include "target/sde/settle.h"
#include "wire/sde_pattern.h"

static char *join(const char *first, const char *second, const char *third)
{
	char *joined;
	return asprintf(&joined, "%s%s%s", first, second, third) < 0 ? NULL : joined;
}

static struct event *find_live(const char *first, const char *second, const char *third)
{
	char *full_name = join(first, second, third);
	struct event *event = full_name ? sde_event_find(full_name) : NULL;
	free(full_name);
	return event && event->kind != EVENT_DEAD ? event : NULL;
}

struct event *sde_event_named(const struct library *library, const char *name)
{
	return name ? find_live(library->name, "::", name) : NULL;
}

static bool begin(struct event *event, const struct definition *definition)
{
	event->type = definition->type;
	event->instant = definition->instant;
	event->source = definition->source;
	bool lasts = definition->kind == EVENT_VARIABLE && definition->type < SDE_OPAQUE &&
		     definition->source.module.is_permanent;
	event->lasting = lasts ? definition->source.address : NULL;
	if (event->instant)
		event->baseline = 0;
	event->operation = definition->operation;
	event->whole = definition->whole;
	event->part = definition->part;
	if (definition->kind == EVENT_COUNTER)
		sde_counter_begin(event);
	if (definition->kind == EVENT_RECORDER)
		return sde_recorder_begin(event, definition->ordering, definition->source.module);
	return definition->kind != EVENT_SET || sde_set_begin(event);
}

// A plugin that is unloaded without a shutdown leaves its names behind, and uses them when it returns.
static bool is_abandoned(const struct event *event)
{
	return (event->kind == EVENT_VARIABLE || event->kind == EVENT_CALLBACK) &&
	       (event->source.unloaded || !sde_module_is_loaded(&event->source.module));
}

// Tells tare of the groups that took the event while it was a placeholder or abandoned.
static void rejoin_groups(struct event *event)
{
	for (uint32_t id = 0; event->entry && id < sde_event_id_count(); id++) {
		struct event *group = sde_event_by_id(id);
		for (struct member *member = group ? group->members : NULL; member; member = member->next)
			if (member->id == event->id)
				sde_publish_member(group, event);
	}
}

static bool fill(struct event *event, struct library *library, const struct definition *definition)
{
	bool is_new = event->kind == EVENT_DEAD;
	if (is_new && !sde_event_enrol(event, library))
		return false;
	event->kind = EVENT_PLACEHOLDER;
	event->library = library;
	if (event->id < library->first_id) // A tool took "a::b::c" to be library a's.
		library->first_id = event->id;
	if (event->entry)
		sde_unpublish(event);
	sde_event_drain(event);
	if (!begin(event, definition))
		return false;
	sde_publish(event, definition->kind);
	event->kind = definition->kind;
	sde_event_update_gate(event);
	if (!is_new)
		rejoin_groups(event);
	return true;
}

static struct event *define(struct library *library, char *full_name, const struct definition *definition);

static bool define_parts(struct event *recorder, const struct definition *definition)
{
	unsigned count = definition->ordering.compare ? SDE_RECORDER_PARTS : 1;
	for (unsigned i = 0; i < count; i++) {
		struct definition part = { EVENT_RECORDER_PART, .instant = true, .whole = recorder,
					   .part = i };
		if (!define(recorder->library, join(recorder->name, sde_recorder_suffixes[i], ""), &part))
			return false;
	}
	return true;
}

// Frees `full_name`.
static struct event *define(struct library *library, char *full_name, const struct definition *definition)
{
	struct event *event = full_name ? sde_event_intern(full_name) : NULL;
	free(full_name);
	if (!event)
		return NULL;
	bool is_recorder = definition->kind == EVENT_RECORDER;
	if (event->kind == EVENT_DEAD || event->kind == EVENT_PLACEHOLDER || is_abandoned(event))
		return fill(event, library, definition) && (!is_recorder || define_parts(event, definition))
			       ? event
			       : NULL;
	if (is_recorder && event->kind == EVENT_RECORDER)
		sde_recorder_reorder(event->recorder, definition->ordering, definition->source.module);
	return event;
}

struct event *sde_event_define(struct library *library, const char *name, const struct definition *definition)
{
	return define(library, join(library->name, "::", name), definition);
}

static void withdraw_parts(const struct event *recorder)
{
	for (unsigned i = 0; i < SDE_RECORDER_PARTS; i++) {
		struct event *part = find_live(recorder->name, sde_recorder_suffixes[i], "");
		if (part && part->kind == EVENT_RECORDER_PART && part->whole == recorder)
			sde_event_withdraw(part);
	}
}

static void end(struct event *event)
{
	enum event_kind kind = event->kind;
	sde_event_withdraw(event);
	sde_unpublish(event);
	if (kind == EVENT_RECORDER) {
		withdraw_parts(event);
		sde_recorder_end(event->recorder);
	} else if (kind == EVENT_SET) {
		sde_set_end(event->set);
	} else if (kind == EVENT_GROUP) {
		sde_group_clear(event);
	}
}

void sde_event_remove(uint32_t id)
{
	struct event *event = sde_event_pin(id);
	if (!event)
		return;
	sde_settle(event);
	sde_event_unpin(event);

	sde_registry_lock();
	if (sde_event_by_id(id))
		end(event);
	sde_registry_unlock();
	sde_event_drain(event);
}
