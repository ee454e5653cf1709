// spread.h: how far each function's time is in doubt where samples come in bursts. Zero-initialised it is
// empty.
//
// A burst stands for the time since the last, and sees one moment many times over. So the variance is
// taken from how a function's share changes from each burst to the next.
#pragma once

#include "base/map.h"
#include "profile/profile.h"

enum measure { SELF_TIME, TOTAL_TIME };

struct burst {
	struct map seconds; // by function and measure
	double all_s;
};

struct spread {
	bool is_in_burst;
	double unwatched_s; // the CPU time that the next burst will stand for
	double recent_weight_s, recent_watched_s;
	struct burst present, last;
	struct map variances; // likewise; since the last write
};

// The scale of the samples of a burst that saw this much CPU time. One that saw little leaves part of the
// unwatched time to the next, or its few samples would outweigh all others.
double spread_weigh_burst(struct spread *spread, double watched_s);
// Does nothing outside a burst.
void spread_add(struct spread *spread, int64_t function, enum measure measure, double seconds);
void spread_end_burst(struct spread *spread);
void spread_write(struct spread *spread, struct profile *profile, int64_t run);
void drop_spread(struct spread *spread);
