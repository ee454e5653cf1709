#include "launch/cores.h"

#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/scope.h"
#include "base/text.h"

#define CGROUPS "/sys/fs/cgroup"

static char *read_text(const char *folder, const char *name)
{
	scoped(mem) char *path = eformat("%s%s", folder, name);
	char *text = NULL;
	error_free(file_read(path, 1 << 20, &text, NULL));
	return text;
}

static double quota_of(const char *folder, bool is_unified)
{
	scoped(mem) char *quota = read_text(folder, is_unified ? "/cpu.max" : "/cpu.cfs_quota_us");
	char *rest = NULL;
	double allowed = quota ? strtod(quota, &rest) : 0; // "max" and -1 mean none
	scoped(mem) char *period =
		allowed > 0 && !is_unified ? read_text(folder, "/cpu.cfs_period_us") : NULL;
	return allowed > 0 ? allowed / strtod(period ?: rest ?: "", NULL) : INFINITY;
}

// Every ancestor's quota binds too. In a container the root is the container's own group.
static void find_quota(struct cores *cores, char *group, bool is_unified)
{
	for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
		*end = '\0';
		scoped(mem) char *folder = eformat(CGROUPS "%s%s", is_unified ? "" : "/cpu", group);
		double quota = quota_of(folder, is_unified);
		if (quota >= cores->quota)
			continue;
		cores->quota = quota;
		drop_cores(cores);
		cores->throttling_path = eformat("%s/cpu.stat", folder);
		cores->usage_path = is_unified ? eformat("%s/cpu.stat", folder)
					       : eformat(CGROUPS "/cpuacct%s/cpuacct.usage", group);
	}
}

void cores_find(struct cores *cores, pid_t pid)
{
	*cores = (struct cores){ .quota = INFINITY };
	if (sched_getaffinity(pid, sizeof(cores->allowed), &cores->allowed))
		memset(&cores->allowed, 0xff, sizeof(cores->allowed));
	cores->count = CPU_COUNT(&cores->allowed);
	scoped(mem) char *folder = pid ? eformat("/proc/%d", pid) : estrdup("/proc/self");
	scoped(mem) char *groups = read_text(folder, "/cgroup"); // ID:CONTROLLERS:PATH
	for (char *rest = groups, *line; (line = strsep(&rest, "\n"));) {
		strsep(&line, ":");
		const char *controllers = strsep(&line, ":");
		if (line &&
		    matches_any(controllers, (const char *const[]){ "", "cpu", "cpu,*", "*,cpu", NULL }))
			find_quota(cores, line, !*controllers);
	}
}

void drop_cores(struct cores *cores)
{
	free(take(cores->usage_path));
	free(take(cores->throttling_path));
}

// cpuN user nice system idle iowait ...
static double idle_seconds(const struct cores *cores)
{
	scoped(mem) char *times = read_text("/proc", "/stat");
	double ticks = 0;
	for (char *at = times; at && (at = strstr(at, "\ncpu"));) {
		long core = strtol(at + strlen("\ncpu"), &at, 10);
		for (int field = 0; field < 5; field++) {
			double value = strtod(at, &at);
			ticks += field >= 3 && core < CPU_SETSIZE && CPU_ISSET(core, &cores->allowed) ? value
												      : 0;
		}
	}
	return ticks / (double)sysconf(_SC_CLK_TCK);
}

struct core_use cores_use(const struct cores *cores)
{
	static const char label[] = "usage_usec ";
	scoped(mem) char *usage = cores->usage_path ? read_text(cores->usage_path, "") : NULL;
	double used = !usage                      ? 0
		      : starts_with(usage, label) ? 1e-6 * strtod(usage + strlen(label), NULL)
						  : 1e-9 * strtod(usage, NULL);
	return (struct core_use){ idle_seconds(cores), used };
}

double cores_throttled(const struct cores *cores)
{
	scoped(mem) char *figures = cores->throttling_path ? read_text(cores->throttling_path, "") : NULL;
	const char *line = figures ? strstr(figures, "\nthrottled_") : NULL;
	if (!line)
		return NAN;
	return (starts_with(line, "\nthrottled_usec") ? 1e-6 : 1e-9) * strtod(strchrnul(line, ' '), NULL);
}
