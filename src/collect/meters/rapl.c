// The CPU's energy counters, as the kernel's powercap tree shows them.
#include <errno.h>
#include <glob.h>
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "collect/meters/meter.h"

static struct error *read_line(const char *zone, const char *name, char **line)
{
	scoped(mem) char *path = eformat("%s/%s", zone, name);
	TRY(file_read(path, 256, line, NULL));
	(*line)[strcspn(*line, "\n")] = '\0';
	return NULL;
}

static struct error *read_number(const char *zone, const char *name, uint64_t *number)
{
	scoped(mem) char *line = NULL;
	TRY(read_line(zone, name, &line));
	char *end;
	*number = strtoull(line, &end, 10);
	return end == line || *end ? error_new("%s/%s holds no number", zone, name) : NULL;
}

static double read_zone(struct meter *meter, double elapsed)
{
	uint64_t now = 0, before = meter->counter;
	scoped(error) struct error *error = read_number(meter->path, "energy_uj", &now);
	if (error || now > meter->counter_range)
		return NAN;
	meter->counter = now;
	return 1e-6 * (double)(now >= before ? now - before : meter->counter_range - before + now);
}

static struct error *open_zone(const char *zone, meters_t *meters)
{
	scoped(mem) char *name = NULL;
	TRY(read_line(zone, "name", &name));
	struct meter meter = { .is_package = starts_with(name, "package"), .read = read_zone };
	if (!meter.is_package && strcmp(name, "dram") != 0)
		return NULL;
	TRY(read_number(zone, "energy_uj", &meter.counter));
	TRY(read_number(zone, "max_energy_range_uj", &meter.counter_range));
	long package = strtol(strchr(base_name(zone), ':') + 1, NULL, 10);
	meter.name = meter.is_package ? estrdup(name) : eformat("dram-%ld", package);
	meter.path = estrdup(zone);
	**vec_push(meters, ecalloc(1, sizeof(meter))) = meter;
	return NULL;
}

struct error *rapl_open(meters_t *meters)
{
	const char *root = getenv("TARE_POWERCAP") ?: "/sys/class/powercap";
	scoped(mem) char *pattern = eformat("%s/intel-rapl:*", root); // AMD's zones have this name too.
	glob_t zones = { 0 };
	struct error *error = NULL;
	glob(pattern, 0, NULL, &zones);
	for (size_t i = 0; i < zones.gl_pathc && !error; i++)
		error = open_zone(zones.gl_pathv[i], meters);
	globfree(&zones);
	if (error && error_errno(error) == EACCES)
		return error_wrap(error, "RAPL is for root unless energy_uj is made readable");
	return error || meters->count ? error : error_new("%s has no RAPL zones", root);
}
