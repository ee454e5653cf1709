// slowdown.h: what a count costs this program, as a multiple of what it costs in a tight loop. Pure.
//
// A probe in real code misses caches, takes predictor entries and keeps the program's own misses from
// overlapping. No calibration foresees that, so it is measured: each window shows how much slower the program
// ran with its hottest probes in than without them (see progress.h).
#pragma once

#include <stdbool.h>

#include "govern/range.h"

// Start it with slowdown_for().
struct slowdown {
	double weight, load, loss; // weighted sums over the windows
	double load_load, load_loss, loss_loss;
	double windows;
	double part_load; // of `load`, from windows that were compared with some of their probes still in
	double floor;     // its owner may set a multiple that it is known to reach
	double misfits;   // windows that no cost of a count could explain
	double dearest;   // a multiple that is believed possible without evidence
};

// `count_s` is what a count costs in a tight loop.
struct slowdown slowdown_for(double count_s);
// `load` is the share of a window that its counts would take in a tight loop, `speed` the program's in it as
// a share of its speed without them, and `calls` the number of calls that this was judged by.
void slowdown_observe(struct slowdown *slowdown, double load, double speed, double calls, double gap_s);
// The same where the speed is a share of that with some of the probes in, and `load` is the others'.
void slowdown_observe_part(struct slowdown *slowdown, double load, double speed, double calls, double gap_s);
// Whether that speed can be taken for the cost of counts and the machine's drift.
bool slowdown_can_explain(const struct slowdown *slowdown, double load, double speed);
struct range slowdown_factor(const struct slowdown *slowdown);
// What counts cost in a time of `within_s`, if they take `counting_s` in a tight loop.
struct range slowdown_cost(struct range factor, double counting_s, double within_s);
// The program's speed under a load.
struct range slowdown_speed(struct range factor, double load);
