#include "target/sde/publish.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "target/sde/counter.h"
#include "target/sde/group.h"
#include "target/sde/observer.h"
#include "target/sde/recorder.h"
#include "target/sde/registry.h"
#include "target/sde/set.h"
#include "target/sde/source.h"
#include "target/sde/window.h"
#include "wire/sde_pattern.h"

static bool is_part_selected(const char *recorder_name)
{
	bool selected = false;
	for (unsigned i = 0; i < SDE_RECORDER_PARTS && !selected; i++) {
		char *name;
		if (asprintf(&name, "%s%s", recorder_name, sde_recorder_suffixes[i]) < 0)
			return true;
		selected = sde_patterns_match(sde_session->patterns, name);
		free(name);
	}
	return selected;
}

static bool is_selected(const struct event *event, enum event_kind kind)
{
	if (sde_session->listing)
		return false;
	return !sde_session->patterns[0] || sde_patterns_match(sde_session->patterns, event->name) ||
	       (kind == EVENT_RECORDER && is_part_selected(event->name));
}

// A library that shuts down and starts again may register a total that it never reset.
static bool continues_last_entry(const struct event *event, const struct sde_entry *entry)
{
	const struct sde_entry *last = event->last_entry;
	if (!last || last->kind != entry->kind || last->address != entry->address ||
	    last->state != SDE_SETTLED)
		return false;
	union sde_number now;
	return entry->kind == SDE_ENTRY_CALLBACK ||
	       (sde_peek_variable(event, &now) == SDE_SETTLED && now.bits == last->reading);
}

static void describe_source(struct event *event, struct sde_entry *entry)
{
	const struct source *source = &event->source;
	union sde_number now = { 0 };
	entry->address = (uintptr_t)source->address ^ (uintptr_t)source->callback;
	if (!entry->address || event->type == SDE_OPAQUE)
		entry->state = SDE_UNREADABLE;
	else if (entry->inherited && (entry->kind == SDE_ENTRY_CALLBACK || source->unloaded ||
				      sde_peek_variable(event, &now) != SDE_SETTLED))
		entry->state = SDE_INHERITED;
	else if (event->wanted)
		entry->continues = continues_last_entry(event, entry);
	entry->baseline = now.bits;
}

static void describe_counter(struct event *event, struct sde_entry *entry)
{
	entry->slot = event->slot;
	uint64_t total = (uint64_t)sde_counter_total(event);
	entry->baseline = entry->inherited ? total : 0;
	entry->value = total - (uint64_t)sde_counter_mirrored(event);
}

static void add_entry(struct event *event, enum event_kind kind, bool inherited)
{
	struct sde_entry *entry = sde_window_next_entry();
	uint32_t name = entry ? sde_window_add_string(event->name) : 0;
	event->entry = NULL;
	if (!name)
		return;
	entry->name = name;
	entry->kind = (uint8_t)kind;
	entry->type = (uint8_t)event->type;
	entry->operation = (uint8_t)event->operation;
	entry->instant = event->instant;
	entry->inherited = inherited;
	if (kind == EVENT_VARIABLE || kind == EVENT_CALLBACK)
		describe_source(event, entry);
	else if (kind == EVENT_COUNTER)
		describe_counter(event, entry);
	else if (kind == EVENT_RECORDER)
		sde_recorder_attach(event->recorder, entry, event->wanted);
	else if (kind == EVENT_SET)
		sde_set_attach(event->set, entry);
	event->entry = entry;
	sde_publish_description(event);
	sde_window_commit_entry();
}

void sde_publish(struct event *event, enum event_kind kind)
{
	if (!sde_window || kind == EVENT_RECORDER_PART)
		return;
	int saved_errno = errno;
	event->wanted = is_selected(event, kind);
	add_entry(event, kind, false);
	if (event->wanted && sde_window_wants_changes() && kind != EVENT_SET)
		sde_observer_watch(event);
	errno = saved_errno;
}

void sde_publish_description(const struct event *event)
{
	struct sde_entry *entry = event->entry;
	if (entry && event->description != event->name)
		entry->description = sde_window_add_string(event->description);
}

static void want(struct event *event)
{
	event->wanted = true;
	for (struct member *member = event->members; member; member = member->next) {
		struct event *inner = sde_event_by_id(member->id);
		if (inner && !inner->wanted)
			want(inner);
	}
}

void sde_publish_member(struct event *group, struct event *member)
{
	struct sde_entry *entry = group->entry;
	if (group->wanted)
		want(member);
	// Of a recorder's parts, only the count is a number, and the recorder's own entry has it.
	bool is_count = member->kind == EVENT_RECORDER_PART && !member->part;
	const struct sde_entry *linked = is_count ? member->whole->entry : member->entry;
	if (!entry || !linked || member->kind == EVENT_RECORDER || member->kind == EVENT_SET)
		return;
	uint32_t offset = sde_window_allocate(sizeof(struct sde_link));
	if (!offset)
		return;
	*(struct sde_link *)sde_window_at(offset) =
		(struct sde_link){ .entry = (uint32_t)(linked - sde_window->entries), .next = entry->detail };
	entry->detail = offset;
}

void sde_unpublish(struct event *event)
{
	event->last_entry = atomic_exchange(&event->entry, NULL);
}

static void republish(struct event *event)
{
	event->last_entry = NULL;
	if (!event->entry)
		return;
	// These still point into the window, where their entries are no more.
	if (event->kind == EVENT_RECORDER)
		sde_recorder_detach(event->recorder);
	else if (event->kind == EVENT_SET)
		event->set->entry = NULL;
	add_entry(event, event->kind, true);
}

static void republish_members(struct event *group)
{
	for (struct member *member = group->members; member; member = member->next) {
		struct event *event = sde_event_by_id(member->id);
		if (event)
			sde_publish_member(group, event);
	}
}

void sde_publish_after_fork(void)
{
	if (!sde_window)
		return;
	int saved_errno = errno;
	uint64_t start = sde_now_ns();
	sde_window_reopen();
	sde_event_each(republish);
	sde_event_each(republish_members);
	sde_window_charge(start);
	errno = saved_errno;
}
