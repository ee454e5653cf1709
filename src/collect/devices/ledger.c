#include "collect/devices/ledger.h"

#include <math.h>
#include <string.h>

enum {
	MOST_TEXTS = 1 << 18,
	MOST_WORKS = 1 << 16,
	MOST_DEVICES = 256,
	MOST_QUEUE_ROWS = 256,
	INTERIM_SHARE = 64
};

static const char *const kind_names[COMMAND_KINDS] = {
	[COMMAND_KERNEL] = "kernel", [COMMAND_TRANSFER] = "transfer",     [COMMAND_WAIT] = "wait",
	[COMMAND_BUILD] = "build",   [COMMAND_ALLOCATION] = "allocation", [COMMAND_REGION] = "region",
	[COMMAND_PAUSE] = "pause",
};
static const char *const direction_names[DIRECTIONS] = { "to_device", "from_device", "on_device" };
static const char *const stage_names[BUILD_STAGES] = { "build", "compile", "link", "load", "jit" };
static const char other[] = "(other)";

struct caller {
	int64_t samples, weight;
	double weighted_s;
};

void ledger_init(struct ledger *ledger, struct session *session)
{
	*ledger = (struct ledger){
		.session = session,
		.lanes = { [LANE_COMMANDS].most = 98304,
			   [LANE_REGIONS].most = 24576,
			   [LANE_RARE].most = 8192 },
	};
}

void drop_ledger(struct ledger *ledger)
{
	map_each (entry, &ledger->works)
		drop_map_and_values(&((struct work *)entry->pointer)->callers);
	drop_map_and_values(&ledger->works);
	drop_map_and_values(&ledger->devices);
	drop_map_and_values(&ledger->texts);
	for (enum lane lane = 0; lane < LANES; lane++)
		vec_free(&ledger->lanes[lane].events);
}

const char *ledger_text(struct ledger *ledger, const char *text)
{
	uint64_t key = hash_text(text);
	const char *known = map_pointer(&ledger->texts, key);
	if (known || ledger->texts.count >= MOST_TEXTS)
		return known ? known : other;
	return map_insert(&ledger->texts, key)->pointer = estrdup(text);
}

static meter_set find_meters(struct energy *energy, const struct device_record *record)
{
	static const uint8_t unknown[sizeof(record->uuid)];
	if (record->is_host)
		return energy_host_meters(energy);
	return memcmp(record->uuid, unknown, sizeof(unknown)) ? energy_gpu_meter(energy, record->uuid) : 0;
}

struct device *ledger_device(struct ledger *ledger, enum device_api api, const char *name,
			     const struct device_record *record, unsigned twin)
{
	uint64_t identity[4] = { api, (uintptr_t)name };
	memcpy(identity + 2, record->uuid, sizeof(record->uuid));
	if (!identity[2] && !identity[3])
		identity[2] = twin;
	uint64_t key = hash_bytes(identity, sizeof(identity));
	struct device *device = map_pointer(&ledger->devices, key);
	if (device || ledger->devices.count >= MOST_DEVICES)
		return device;
	struct session *session = ledger->session;
	device = map_insert(&ledger->devices, key)->pointer = ecalloc(1, sizeof(*device));
	device->first = device->last = NAN;
	device->meters = find_meters(session->energy, record);
	device->id = profile_write(session->profile,
				   "INSERT INTO device (run, api, name, ordinal) "
				   "SELECT ?1, ?2, ?3, count(*) FROM device WHERE api = ?2 AND name = ?3",
				   session->run, api == API_CUDA ? "CUDA" : "OpenCL", name);
	if (device->meters)
		profile_write(session->profile, "INSERT INTO device_meter VALUES (?, iif(?, NULL, ?))",
			      device->id, !!record->is_host, sql_blob(record->uuid, sizeof(record->uuid)));
	return device;
}

int64_t ledger_add_queue(struct ledger *ledger, const struct device *device, int64_t process,
			 const char *name)
{
	struct profile *profile = ledger->session->profile;
	bool pooled = ledger->queue_rows++ >= MOST_QUEUE_ROWS;
	int64_t id =
		pooled ? profile_write(profile,
				       "SELECT id FROM device_queue WHERE device = ? AND process IS NULL",
				       device->id)
		       : 0;
	return id ? id
		  : profile_write(profile,
				  "INSERT INTO device_queue (device, process, name) VALUES (?, ?, ?)",
				  device->id, sql_id(pooled ? 0 : process), pooled ? "other queues" : name);
}

struct work *ledger_work(struct ledger *ledger, struct device *device, enum command_kind kind,
			 unsigned detail, const char *name, const char *call, const char *task)
{
	uint64_t key = hash_number((uintptr_t)device ^ (uint64_t)kind << 56 ^ (uint64_t)detail << 48);
	key = hash_number(hash_number(key ^ (uintptr_t)name) ^ (uintptr_t)call) ^
	      hash_number((uintptr_t)task);
	struct work *work = map_pointer(&ledger->works, key);
	if (work)
		return work;
	if (ledger->works.count >= MOST_WORKS && name != other)
		return ledger_work(ledger, device, kind, detail, other, NULL, NULL);
	work = map_insert(&ledger->works, key)->pointer = ecalloc(1, sizeof(*work));
	*work = (struct work){ .kind = kind, .device = device, .name = name, .task = task };
	work->total_s = work->min_s = work->max_s = work->host_s = work->dispatch_s = work->energy_j = NAN;
	work->first = work->last = NAN;
	const char *detail_name = kind == COMMAND_TRANSFER ? direction_names[detail]
				  : kind == COMMAND_BUILD  ? stage_names[detail]
							   : task;
	work->id = profile_write(
		ledger->session->profile,
		"INSERT INTO device_work (run, device, kind, name, detail, call) VALUES (?, ?, ?, ?, ?, ?)",
		ledger->session->run, sql_id(device ? device->id : 0), kind_names[kind], name, detail_name,
		call);
	return work;
}

static void add_known(double *total, double value)
{
	if (!isnan(value))
		*total = isnan(*total) ? value : *total + value;
}

void work_count(struct work *work, uint32_t count, uint64_t bytes, double host_s)
{
	work->count += count;
	work->bytes = (int64_t)((uint64_t)work->bytes + bytes);
	add_known(&work->host_s, host_s);
	work->changed = true;
}

void work_time(struct work *work, uint32_t count, double duration, double dispatch_s, double energy_j)
{
	work->timed += count;
	add_known(&work->total_s, duration);
	add_known(&work->dispatch_s, dispatch_s);
	add_known(&work->energy_j, energy_j);
	work->min_s = work->min_s < duration ? work->min_s : duration;
	work->max_s = work->max_s > duration ? work->max_s : duration;
	work->changed = true;
}

void work_blame(struct work *work, int64_t frame, uint32_t weight, double duration)
{
	struct map_entry *entry = map_insert(&work->callers, frame);
	if (!entry->pointer)
		*(struct caller *)(entry->pointer = ecalloc(1, sizeof(struct caller))) =
			(struct caller){ .weighted_s = NAN };
	struct caller *caller = entry->pointer;
	caller->samples++;
	caller->weight += weight;
	add_known(&caller->weighted_s, weight * duration);
}

struct event_timeline *ledger_lane(struct ledger *ledger, enum command_kind kind)
{
	return &ledger->lanes[kind <= COMMAND_WAIT     ? LANE_COMMANDS
			      : kind == COMMAND_REGION ? LANE_REGIONS
						       : LANE_RARE];
}

// Processes are accounted apart, so between them overlaps show only as more time than has passed.
static double busy_seconds(const struct device *device)
{
	return fmin(device->busy_s, device->last - device->first);
}

static void write_work(const struct work *work, struct profile *profile)
{
	// Work that ran at the same time drew on the same energy.
	const struct device *device = work->device;
	double share = device && device->total_s > 0 ? busy_seconds(device) / device->total_s
						     : fmin((work->last - work->first) / work->total_s, 1);
	bool has_bytes = work->kind == COMMAND_TRANSFER || work->kind == COMMAND_ALLOCATION;
	profile_write(
		profile,
		"UPDATE device_work SET count = ?, timed = ?, bytes = ?, total_s = ?, min_s = ?, max_s = ?, "
		"host_s = ?, dispatch_s = ?, energy_j = ? WHERE id = ?",
		work->count, work->timed, sql_integer_if(has_bytes, work->bytes), work->total_s, work->min_s,
		work->max_s, work->host_s, work->dispatch_s, work->energy_j * share, work->id);
	map_each (entry, &work->callers) {
		const struct caller *caller = entry->pointer;
		profile_write(profile, "INSERT OR REPLACE INTO device_caller VALUES (?, ?, ?, ?, ?)",
			      work->id, entry->key, caller->samples, caller->weight, caller->weighted_s);
	}
}

static void write_device(const struct device *device, struct profile *profile)
{
	profile_write(profile, "UPDATE device SET busy_s = ?, first_s = ?, last_s = ? WHERE id = ?",
		      isnan(device->first) ? NAN : busy_seconds(device), device->first, device->last,
		      device->id);
	const struct activity *activity = &device->activity;
	for (int i = 0; i < ACTIVITY_INTERVALS; i++)
		if (activity->intervals[i].kernel_s + activity->intervals[i].transfer_s > 0)
			profile_write(profile, "INSERT INTO device_activity VALUES (?, ?, ?, ?, ?)",
				      device->id, i * activity->interval_s, (i + 1) * activity->interval_s,
				      activity->intervals[i].kernel_s, activity->intervals[i].transfer_s);
}

void ledger_write(struct ledger *ledger, bool last)
{
	struct profile *profile = ledger->session->profile;
	if (!ledger->works.count)
		return;
	map_each (entry, &ledger->works) {
		struct work *work = entry->pointer;
		if (work->changed || last)
			write_work(work, profile);
		work->changed = false;
	}
	profile_write(profile, "DELETE FROM device_activity");
	map_each (entry, &ledger->devices)
		write_device(entry->pointer, profile);
	profile_write(profile, "DELETE FROM device_event");
	for (const struct event_timeline *lane = ledger->lanes; lane < ledger->lanes + LANES; lane++)
		event_timeline_write(lane, last ? lane->most : lane->most / INTERIM_SHARE, profile);
}
