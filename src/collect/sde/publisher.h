// publisher.h: one process image that publishes events, and the current value of each.
#pragma once

#include <sys/types.h>

#include "base/map.h"
#include "collect/sde/channel.h"

// One registration of an event: a checked copy of its entry, and what has been read of it.
struct registration {
	const struct sde_entry *entry;
	struct tally *tally; // NULL if the entry made no sense
	enum sde_entry_kind kind;
	enum sde_type type;
	enum sde_operation operation;
	bool instant, inherited;

	enum sde_entry_state state;
	struct sde_value value; // of a DELTA event, since the fork
	bool known;
	bool exact;     // nothing can have changed it since it was read
	bool untouched; // a forked child has not changed it
	bool continued; // the next registration's value includes this one's
	uint64_t round; // when a group was last added up
};

// An event over all the times that the process registered it.
struct tally {
	char *name;               // "sde:::LIBRARY::NAME"
	uint32_t latest;          // index of its last registration
	struct sde_value earlier; // what those before add
	bool has_earlier, earlier_exact;
	bool selected;
	struct counter_track *track; // its rows, once it has any
};

struct publisher {
	struct sde_mapping mapping;
	struct process *process;
	pid_t pid;
	uint64_t token_address, token;
	VEC(struct registration) registrations; // by entry
	VEC(struct tally *) tallies;
	struct map tallies_by_hash;
	uint64_t round;

	// What has been passed on already.
	uint64_t cost_ns, observer_ns, observer_calls;
};

struct publisher *publisher_create(struct sde_mapping mapping);
// Leaves the window mapped.
void publisher_destroy(struct publisher *publisher);

// Takes in new entries, and reads every value, variables through thread `tid`. `leaving` says that the
// process stands still, about to exit or exec. Returns false if the image is gone; one
// more call then reads the last that it published.
bool publisher_read(struct publisher *publisher, const char *patterns, pid_t tid, bool leaving);

static inline struct registration *tally_latest(const struct publisher *publisher, const struct tally *tally)
{
	return &publisher->registrations.items[tally->latest];
}

// False if there is no value.
bool tally_value(const struct publisher *publisher, const struct tally *tally, struct sde_value *value,
		 bool *exact);
// Why there is none, once the process has ended.
const char *tally_excuse(const struct publisher *publisher, const struct tally *tally);

// Whether -e selects the event by this name, which has its prefix, with `suffix` added.
bool sde_name_is_selected(const char *patterns, const char *name, const char *suffix);
// Whether it selects the event or, of a recorder, any part.
bool sde_is_selected(const char *patterns, const char *name, enum sde_entry_kind kind);
