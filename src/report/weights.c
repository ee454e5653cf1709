#include "report/weights.h"

#define NOT_SAMPLED "; 'tare record' takes them unless -F is 0 or the program ends at once"
#define NO_HEAP "; 'tare record --heap' looks for them"

const struct weight weights[] = {
	{ "cpu", "time on a core (the default)", UNIT_NANOSECONDS, "_timeline_slices",
	  "no sampled call stacks" NOT_SAMPLED },
	{ "waiting", "time blocked", UNIT_NANOSECONDS, "_timeline_waits",
	  "no call stacks of blocked threads" NOT_SAMPLED },
	{ "elapsed", "both, and time without a core", UNIT_NANOSECONDS, "_timeline_elapsed",
	  "no sampled call stacks" NOT_SAMPLED },
	{ "allocated", "bytes allocated", UNIT_BYTES, NULL, "no allocations" NO_HEAP },
	{ "peak", "bytes held at the heap's peak", UNIT_BYTES, NULL,
	  "no blocks that were held at a peak" NO_HEAP },
	{ "unfreed", "bytes never freed", UNIT_BYTES, NULL, "no blocks that were never freed" NO_HEAP },
	{ 0 },
};

struct error *weight_query(struct profile *profile, const struct weight *weight, const char *sql,
			   sqlite3_stmt **query)
{
	scoped(mem) char *rows = eformat("SELECT * FROM _weight_%s WHERE value > 0", weight->name);
	scoped(query) sqlite3_stmt *any = NULL;
	TRY(profile_query(profile, rows, &any));
	struct error *error = NULL;
	if (!profile_next_row(profile, any, &error))
		return error ?: error_new("the profile has %s", weight->lack);
	scoped(mem) char *whole = eformat("WITH weighed AS (%s) %s", rows, sql);
	return profile_query(profile, whole, query);
}
