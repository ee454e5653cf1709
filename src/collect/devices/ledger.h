// ledger.h: a run's device totals and timelines, over all its processes, and their rows in the profile.
#pragma once

#include "collect/devices/activity.h"
#include "collect/devices/timeline.h"
#include "collect/meters/energy.h"
#include "wire/devices.h"

struct device {
	int64_t id;
	meter_set meters;
	double busy_s;  // with overlaps counted once
	double total_s; // and counted each time
	double first, last;
	struct activity activity;
};

struct work {
	int64_t id;
	enum command_kind kind;
	struct device *device; // may be NULL
	const char *name;      // as from ledger_text()
	const char *task;      // likewise, of a kernel of TornadoVM's; else NULL
	int64_t count, timed, bytes;
	double total_s, min_s, max_s, host_s, dispatch_s, energy_j; // NAN until known
	double first, last;                                         // likewise
	struct map callers;                                         // by frame
	bool changed;
};

// Rare events have timelines of their own, so that a flood of launches does not thin them.
enum lane { LANE_COMMANDS, LANE_REGIONS, LANE_RARE, LANES };

struct ledger {
	struct session *session;
	struct map texts, devices, works;
	struct event_timeline lanes[LANES];
	size_t queue_rows, buffer_rows;
};

void ledger_init(struct ledger *ledger, struct session *session);
void drop_ledger(struct ledger *ledger);

// A copy that lasts as long as the ledger. Equal texts give one pointer.
const char *ledger_text(struct ledger *ledger, const char *text);
// `twin` counts the devices of this name that the process had already, and tells them apart if there is no
// UUID.
struct device *ledger_device(struct ledger *ledger, enum device_api api, const char *name,
			     const struct device_record *record, unsigned twin);
// A new row, or the device's pooled one once there are many.
int64_t ledger_add_queue(struct ledger *ledger, const struct device *device, int64_t process,
			 const char *name);
// The texts are from ledger_text(); `call` and `task` may be NULL.
struct work *ledger_work(struct ledger *ledger, struct device *device, enum command_kind kind,
			 unsigned detail, const char *name, const char *call, const char *task);

// Each adds what is known: a NAN leaves its total as it is.
void work_count(struct work *work, uint32_t count, uint64_t bytes, double host_s);
void work_time(struct work *work, uint32_t count, double duration, double dispatch_s, double energy_j);
void work_blame(struct work *work, int64_t frame, uint32_t weight, double duration);

struct event_timeline *ledger_lane(struct ledger *ledger, enum command_kind kind);
// Until the `last` time, the timeline is written thinly: the program is still running.
void ledger_write(struct ledger *ledger, bool last);
