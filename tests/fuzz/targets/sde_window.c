// A window of software-defined events is overwritten between readings, and still ends up in the profile.
#include <sys/mman.h>

#include "collect/sde/changes.h"
#include "collect/sde/contents.h"
#include "collect/sde/track.h"
#include "recording.h"

enum {
	ENTRIES = 8,
	CELL = 1024,
	NAMES_AT = CELL,
	DETAILS_AT = 2 * CELL,
	VALUES_AT = DETAILS_AT + ENTRIES * CELL
};

static const uint64_t token = 1, variable = 2;

static void publish_detail(struct input *input, struct sde_entry *entry, void *detail)
{
	struct sde_members *members = detail;
	if (entry->kind == SDE_ENTRY_GROUP)
		*(struct sde_link *)detail =
			(struct sde_link){ take_below(input, ENTRIES),
					   DETAILS_AT + CELL * take_below(input, ENTRIES) };
	if (entry->kind == SDE_ENTRY_RECORDER)
		*(struct sde_recording *)detail = (struct sde_recording){ 8, 1, VALUES_AT, 4, true, 4 };
	for (; entry->kind == SDE_ENTRY_SET && members->kept < 3; members->kept++)
		members->members[members->kept] = (struct sde_member){ 1, 8, 8, .bytes = { members->kept } };
}

static void publish(struct input *input, struct sde_window *window, uint32_t index)
{
	sprintf((char *)window->heap + NAMES_AT + 16 * index, "lib::event%u", index);
	struct sde_entry *entry = &window->entries[index];
	*entry = (struct sde_entry){ .detail = DETAILS_AT + CELL * index,
				     .address = (uintptr_t)&variable,
				     .value = 4 };
	entry->name = NAMES_AT + 16 * take_below(input, index + 1);
	entry->kind = take_below(input, SDE_ENTRY_KINDS);
	entry->type = take_below(input, SDE_OPAQUE + 1);
	entry->state = take_below(input, SDE_SETTLED + 1);
	entry->ordered = take_below(input, 2);
	publish_detail(input, entry, window->heap + entry->detail);
	window->changes[index] = (struct sde_change){ index + 1, 1, 1 };
	window->entry_count++;
}

static void damage(struct input *input, struct sde_window *window)
{
	uint32_t index = take_below(input, ENTRIES), choice = take_below(input, 16);
	if (choice < 7)
		scribble(input, &window->entries[index], sizeof(struct sde_entry));
	else if (choice < 12)
		scribble(input, window->heap + DETAILS_AT + CELL * index, choice % 2 ? 40 : CELL / 2);
	else if (choice == 12)
		scribble(input, window->heap + (index % 2 ? NAMES_AT : VALUES_AT), 16 * ENTRIES);
	else if (choice == 13)
		scribble(input, &window->changes[index], sizeof(struct sde_change));
	else if (choice == 14)
		window->mirrors[index][0] = (int64_t)take_number(input);
	else
		scribble(input, (char *)window + sizeof(window->pid),
			 offsetof(struct sde_window, observer_calls));
}

static void run(struct input *input)
{
	scoped(recording) struct session session;
	recording_open(&session);
	struct sde_window *window =
		mmap(NULL, sizeof(*window), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	window->pid = getpid();
	window->token = token;
	window->token_address = (uintptr_t)&token;
	window->has_changes = true;
	for (uint32_t i = 0; i < ENTRIES; i++)
		publish(input, window, i);
	const char *patterns = take_below(input, 2) ? "" : "lib::*[1-5]*\0";
	struct publisher *publisher = publisher_create((struct sde_mapping){ .window = window });
	publisher->process = session.root;
	for (int readings = 4; readings--;) {
		for (uint32_t left = take_below(input, 24); left; left--)
			damage(input, window);
		publisher_read(publisher, patterns, publisher->pid, !readings);
		tracks_sample(&session, publisher);
		tracks_flush(&session, publisher, !readings);
	}
	scoped(contents) struct contents contents = { 0 };
	contents_write(&contents, &session, publisher);
	contents_finish(&contents, &session, patterns);
	scoped(changes) struct changes changes = { 0 };
	changes_add(&changes, &session, publisher);
	changes_write(&changes, &session);
	publisher_destroy(publisher);
	munmap(window, sizeof(*window));
}

const struct fuzz_target sde_window_target = { run, .rounds = 100 };
