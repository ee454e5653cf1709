// client.h: the probes' side of following the program: gives each address space its levels, and beats them.
//
// All of it runs on the follower's thread. Others hold the follower's lock to look at it.
#pragma once

#include "collect/options.h"
#include "collect/probes/levels.h"
#include "collect/probes/selection.h"

struct client {
	struct follower *follower;
	const struct record_options *options;
	struct selection selection;
	char *program; // its real path, if it is to be told that it is stripped
	struct probe_costs costs;
	struct heat heat;
	bool is_sampled;
	VEC(struct levels *) spaces; // also those that have ended, until they are released
	struct level_log log;

	// Private.
	bool has_account[MOST_BLOCKS];
	struct timer window_timer;
	double beat_at, beat_cost;
};

// After the first four fields are set.
struct follow_client client_for_follower(struct client *client);
// The account has ended and been written. Frees it.
void client_release_account(struct client *client, struct account *account);
// Likewise the space at this index, with all its accounts.
void client_release_space(struct client *client, size_t index);
void drop_client(struct client *client);
