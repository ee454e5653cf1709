// feed.h: everything that one library in one process reports, from its ring to its account.
#pragma once

#include "collect/devices/account.h"
#include "collect/devices/backlog.h"
#include "collect/devices/frames.h"
#include "collect/devices/records.h"

struct feed {
	unsigned index; // of its channel
	const struct device_channel *channel;
	struct record_reader records;
	struct command_backlog backlog;
	struct account account;
	struct frames frames;
	struct map stragglers; // by number: the work of commands that left before their times came
	VEC(struct operation) recent_pauses; // for the owner to pass on to the process's other feeds
	bool started, writer_gone;
	double read_until;      // by clock_now(): every command from before has been read
	uint64_t lost, cost_ns; // as last seen in the channel
};

// Takes in the new records.
void feed_read(struct feed *feed);
// Enters the commands that are ready; if the feed has `ended`, all of them.
void feed_settle(struct feed *feed, bool ended);
// Also unmaps its ring.
void drop_feed(struct feed *feed);
