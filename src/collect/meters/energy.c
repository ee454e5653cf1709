#include "collect/meters/energy.h"

#include <math.h>

#include "collect/meters/meter.h"
#include "profile/names.h"

#define READ_EVERY_S 0.02
// A counter that has not moved is probably just slow to update; after this long, it is taken at its word.
#define STALEST_S 0.25
// A reading that took longer was interrupted, and cannot be placed in time.
#define SLOWEST_READING_S 0.05

enum { MOST_METERS = 64 };

struct energy {
	struct session *session;
	meters_t meters;
	struct error *no_rapl;
};

void meter_free(struct meter *meter)
{
	free(meter->name);
	free(meter->identity);
	free(meter->path);
	vec_free(&meter->history);
	free(meter);
}

// Unlike session_time(), it goes on after the program's end, as the meters do.
static double meter_time(const struct session *session)
{
	return clock_now() - session->origin;
}

static void start_meter(struct meter *meter, double now)
{
	meter->read(meter, 0);
	meter->read_at = now;
	history_add(&meter->history, now, 0);
}

static void read_meter(struct meter *meter, const struct session *session)
{
	bool last = session->ended_at > 0;
	double now = meter_time(session), elapsed = now - meter->read_at;
	double joules = elapsed > (last ? 0 : READ_EVERY_S) ? meter->read(meter, elapsed) : NAN;
	// Without a last reading, the power before it would be taken to go on.
	bool may_be_stale = elapsed < STALEST_S && !(last && meter->joules > 0);
	if (isnan(joules) || (joules == 0 && may_be_stale))
		return;
	meter->joules += joules;
	meter->read_at = now;
	if (last || meter_time(session) - now < SLOWEST_READING_S)
		history_add(&meter->history, now, meter->joules);
}

static int64_t find_counter(struct energy *energy, const char *quantity, const char *meter)
{
	bool is_power = quantity[0] == 'p';
	scoped(mem) char *name = eformat("%s:::%s", quantity, meter);
	return profile_counter(energy->session->profile, name, is_power ? "W" : "J",
			       "Of the whole package or board, whoever used it", is_power ? "mean" : "sum");
}

static void write_total(struct energy *energy, int64_t counter, double value, const char *not_measured)
{
	struct session *session = energy->session;
	profile_write(session->profile, "DELETE FROM counter_value WHERE counter = ?", counter);
	profile_write(
		session->profile,
		"INSERT INTO counter_value (run, counter, value, exact, not_measured) VALUES (?, ?, ?, 0, ?)",
		session->run, counter, value, isnan(value) ? not_measured : NULL);
}

static void write_meter(struct energy *energy, const struct meter *meter)
{
	static const char too_short[] = "the run ended before the meter moved";
	struct session *session = energy->session;
	const struct reading *readings = meter->history.items;
	double joules = meter->history.count > 1 ? meter->joules : NAN;
	int64_t total = find_counter(energy, "energy", meter->name);
	write_total(energy, total, joules, too_short);
	profile_write(session->profile, "INSERT OR REPLACE INTO energy_meter VALUES (?, ?, ?, ?, ?)",
		      session->run, total, meter->identity, readings[0].time, meter->read_at);
	int64_t power = find_counter(energy, "power", meter->name);
	write_total(energy, power, joules / (meter->read_at - readings[0].time), too_short);
	profile_write(session->profile, "DELETE FROM counter_series WHERE counter = ?", power);
	for (size_t i = 1; i < meter->history.count; i++)
		profile_write(session->profile, "INSERT INTO counter_series VALUES (?, ?, NULL, ?, ?)",
			      session->run, power, readings[i].time,
			      (readings[i].joules - readings[i - 1].joules) /
				      (readings[i].time - readings[i - 1].time));
}

meter_set energy_host_meters(struct energy *energy)
{
	if (energy->no_rapl)
		write_total(energy, find_counter(energy, "energy", "package"), NAN,
			    error_message(energy->no_rapl));
	meter_set packages = 0;
	for (size_t i = 0; i < energy->meters.count && i < MOST_METERS; i++)
		packages |= (meter_set)energy->meters.items[i]->is_package << i;
	return packages;
}

meter_set energy_gpu_meter(struct energy *energy, const uint8_t uuid[16])
{
	struct meter *meter = NULL;
	scoped(error) struct error *error =
		energy->meters.count < MOST_METERS ? nvml_open(uuid, &meter) : error_new("too many meters");
	if (!meter) {
		write_total(energy, find_counter(energy, "energy", "gpu"), NAN, error_message(error));
		return 0;
	}
	// OpenCL and CUDA may both bring the same GPU.
	for (size_t i = 0; i < energy->meters.count; i++) {
		if (energy->meters.items[i]->gpu == meter->gpu) {
			meter_free(meter);
			return (meter_set)1 << i;
		}
	}
	start_meter(meter, meter_time(energy->session));
	vec_push(&energy->meters, meter);
	return (meter_set)1 << (energy->meters.count - 1);
}

bool energy_is_measured(const struct energy *energy)
{
	return energy->meters.count;
}

double energy_between(const struct energy *energy, meter_set meters, double start, double end)
{
	double total = NAN;
	for (size_t i = 0; i < energy->meters.count && i < MOST_METERS; i++) {
		double joules = meters >> i & 1
					? history_between(&energy->meters.items[i]->history, start, end)
					: NAN;
		if (!isnan(joules))
			total = isnan(total) ? joules : total + joules;
	}
	return total;
}

struct energy *energy_create(struct session *session)
{
	struct energy *energy = ecalloc(1, sizeof(*energy));
	energy->session = session;
	energy->no_rapl = rapl_open(&energy->meters);
	return energy;
}

void energy_start(struct energy *energy)
{
	vec_each (meter, &energy->meters)
		start_meter(*meter, 0);
}

void energy_read(struct energy *energy)
{
	vec_each (meter, &energy->meters)
		read_meter(*meter, energy->session);
}

void energy_write(struct energy *energy)
{
	vec_each (meter, &energy->meters)
		write_meter(energy, *meter);
}

void energy_destroy(struct energy *energy)
{
	vec_each (meter, &energy->meters)
		meter_free(*meter);
	vec_free(&energy->meters);
	error_free(energy->no_rapl);
	free(energy);
}
