#include "collect/counters/events.h"

#include <string.h>
#include <strings.h>

#include "base/map.h"
#include "base/suggest.h"
#include "base/text.h"
#include "collect/counters/counting.h"
#include "collect/counters/libpfm.h"
#include "collect/counters/pmu.h"

#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name

static const struct generic_event {
	const char *name;
	uint32_t type, config;
	const char *description, *unit;
	bool kernel_only;
} generic_events[] = {
	{ "task-clock", SOFTWARE(TASK_CLOCK), "CPU time", "ns" },
	{ "cpu-clock", SOFTWARE(CPU_CLOCK), "CPU time, by each processor's timer", "ns" },
	{ "page-faults", SOFTWARE(PAGE_FAULTS), "page faults" },
	{ "minor-faults", SOFTWARE(PAGE_FAULTS_MIN), "page faults served from memory" },
	{ "major-faults", SOFTWARE(PAGE_FAULTS_MAJ), "page faults that waited for storage" },
	{ "context-switches", SOFTWARE(CONTEXT_SWITCHES), "times that a thread left its core", NULL, true },
	{ "cpu-migrations", SOFTWARE(CPU_MIGRATIONS), "moves to another core", NULL, true },
	{ "alignment-faults", SOFTWARE(ALIGNMENT_FAULTS), "unaligned accesses that the kernel completed" },
	{ "emulation-faults", SOFTWARE(EMULATION_FAULTS), "instructions that the kernel emulated" },
	{ "cycles", HARDWARE(CPU_CYCLES), "core cycles" },
	{ "instructions", HARDWARE(INSTRUCTIONS), "instructions retired" },
	{ "branches", HARDWARE(BRANCH_INSTRUCTIONS), "branches retired" },
	{ "branch-misses", HARDWARE(BRANCH_MISSES), "branches mispredicted" },
	{ "cache-references", HARDWARE(CACHE_REFERENCES), "cache accesses, usually of the last level" },
	{ "cache-misses", HARDWARE(CACHE_MISSES), "cache misses, usually of the last level" },
	{ "ref-cycles", HARDWARE(REF_CPU_CYCLES), "cycles at the nominal frequency" },
	{ "bus-cycles", HARDWARE(BUS_CYCLES), "bus cycles" },
	{ "stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND), "cycles with nothing to issue" },
	{ "stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND), "cycles with nothing to retire" },
};

// views/_counter_kinds.sql knows those from which figures are derived.
static const struct alias {
	const char *name, *meaning; // NULL if it differs from one processor to the next
} aliases[] = {
	{ "faults", "page-faults" },
	{ "cs", "context-switches" },
	{ "migrations", "cpu-migrations" },
	{ "cpu-cycles", "cycles" },
	{ "branch-instructions", "branches" },
	{ "idle-cycles-frontend", "stalled-cycles-frontend" },
	{ "idle-cycles-backend", "stalled-cycles-backend" },
	{ "PAPI_TOT_INS", "instructions" },
	{ "PAPI_TOT_CYC", "cycles" },
	{ "PAPI_REF_CYC", "ref-cycles" },
	{ "PAPI_BR_INS", "branches" },
	{ "PAPI_BR_MSP", "branch-misses" },
	{ "PAPI_L1_DCM", "L1-dcache-load-misses" },
	{ "PAPI_L1_DCR", "L1-dcache-loads" },
	{ "PAPI_L1_DCW", "L1-dcache-stores" },
	{ "PAPI_L1_ICM", "L1-icache-load-misses" },
	{ "PAPI_L3_LDM", "LLC-load-misses" },
	{ "PAPI_TLB_DM", "dTLB-load-misses" },
	{ "PAPI_TLB_IM", "iTLB-load-misses" },
	{ "PAPI_L2_DCM" },
	{ "PAPI_L2_TCM" },
	{ "PAPI_L3_TCM" },
	{ "PAPI_LD_INS" },
	{ "PAPI_SR_INS" },
	{ "PAPI_FP_OPS" },
	{ "PAPI_SP_OPS" },
	{ "PAPI_DP_OPS" },
	{ "PAPI_VEC_INS" },
};

// In the order of the kernel's numbers for them. An access's index is 2 * operation + result.
static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node" };
static const char *const accesses[] = { "loads",        "load-misses", "stores",
					"store-misses", "prefetches",  "prefetch-misses" };

static bool find_known(const char *name, struct event *event);

static void each_generic(known_visitor *visit, void *context)
{
	for (const struct generic_event *row = generic_events;
	     row < generic_events + COUNT_OF(generic_events); row++)
		visit(context, row->name,
		      &(struct event){ .attr = { .type = row->type, .config = row->config },
				       .unit = row->unit,
				       .description = row->description,
				       .kernel_only = row->kernel_only });
	for (size_t cache = 0; cache < COUNT_OF(caches); cache++)
		for (size_t kind = 0; kind < COUNT_OF(accesses); kind++) {
			scoped(mem) char *name = eformat("%s-%s", caches[cache], accesses[kind]);
			visit(context, name,
			      &(struct event){ .attr = { .type = PERF_TYPE_HW_CACHE,
							 .config = cache | kind / 2 << 8 | kind % 2 << 16 },
					       .description = "one of the kernel's generic cache events" });
		}
}

static struct event alias_event(const struct alias *alias)
{
	struct event event = { .description = "a PAPI preset",
			       .unavailable = "this preset has no portable meaning; name the processor's own "
					      "event from 'tare list events'" };
	if (alias->meaning)
		find_known(alias->meaning, &event);
	return event;
}

struct search {
	const char *name;
	struct event *event;
	bool found;
};

static void take_if_named(void *context, const char *name, const struct event *event)
{
	struct search *search = context;
	if (!strcasecmp(name, search->name)) {
		*search->event = *event;
		search->found = true;
	}
}

static bool find_known(const char *name, struct event *event)
{
	for (const struct alias *alias = aliases; alias < aliases + COUNT_OF(aliases); alias++)
		if (!strcasecmp(name, alias->name)) {
			*event = alias_event(alias);
			return true;
		}
	struct search search = { name, event };
	each_generic(take_if_named, &search);
	return search.found;
}

static bool find_raw(const char *name, struct event *event)
{
	size_t digits = name[0] == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;
	if (!digits || digits > 16 || name[1 + digits])
		return false;
	*event = (struct event){ .attr = { .type = PERF_TYPE_RAW, .config = strtoull(name + 1, NULL, 16) },
				 .description = "a raw event of the processor" };
	return true;
}

// Cuts the trailing :u, :k or :uk off the name, and gives the letters. After pmu/.../ the colon is optional.
static const char *cut_modes(const char *name, char *stem)
{
	size_t length = strlen(name), at = length;
	while (at && strchr("uk", name[at - 1]))
		at--;
	if (!at || at == length || !strchr(":/", name[at - 1]))
		return "";
	if (at > 3 && name[at - 3] == ':' && strchr("uk", name[at - 2])) // libpfm4's :u:k
		at -= 2;
	stem[name[at - 1] == ':' ? at - 1 : at] = '\0';
	return name + at;
}

static void apply_modes(const char *modes, struct event *event)
{
	if (!*modes)
		return;
	event->mode_given = true;
	event->attr.exclude_user = !strchr(modes, 'u');
	event->attr.exclude_kernel = !strchr(modes, 'k');
	event->attr.exclude_hv = 1;
	if (event->kernel_only && event->attr.exclude_kernel)
		event->unavailable = "it happens only in the kernel; leave out :u";
}

static void each_name(known_visitor *visit, void *context)
{
	each_generic(visit, context);
	for (const struct alias *alias = aliases; alias < aliases + COUNT_OF(aliases); alias++) {
		struct event event = alias_event(alias);
		visit(context, alias->name, &event);
	}
	libpfm_each_event(visit, context);
}

static void offer(void *suggester, const char *name, const struct event *event)
{
	suggester_offer(suggester, name);
}

struct error *event_find(const char *name, struct event *event)
{
	scoped(mem) char *stem = estrdup(name);
	const char *modes = cut_modes(name, stem);
	if (strpbrk(name, "{}"))
		return error_new("event '%s': events cannot be grouped; leave out the braces", name);
	if (strchr(stem, '/')) {
		TRY(error_wrap(pmu_find_event(stem, event), "event '%s'", name));
	} else if (!find_known(stem, event) && !find_raw(stem, event) && !libpfm_find_event(stem, event)) {
		struct suggester near = { .wanted = stem };
		each_name(offer, &near);
		return error_new("there is no event '%s'%s", name,
				 near.count ? suggester_text(&near) : "; 'tare list events' shows them");
	}
	apply_modes(modes, event);
	return NULL;
}

bool event_is_foreign(const char *name)
{
	return starts_with(name, "sde:") || starts_with(name, "energy") || starts_with(name, "power:::");
}

static bool has_open_terms(const char *name)
{
	return !event_is_foreign(name) && strchr(name, '/') && strchr(name, '/') == strrchr(name, '/');
}

strings_t event_names_rejoin(const strings_t *pieces)
{
	strings_t names = { 0 };
	for (size_t i = 0; i < pieces->count; i++) {
		scoped(mem) char *name = estrdup(pieces->items[i]);
		while (has_open_terms(name) && i + 1 < pieces->count) {
			scoped(mem) char *start = name;
			name = eformat("%s,%s", start, pieces->items[++i]);
		}
		bool repeated = false;
		vec_each (earlier, &names)
			repeated |= !strcmp(*earlier, name);
		if (!repeated)
			vec_push(&names, take(name));
	}
	return names;
}

struct event_listing {
	event_visitor *visit;
	void *context;
	struct map listed; // by the hash of their names: libpfm4 can take a processor for two models
};

static void list_with_reason(void *context, const char *name, const struct event *event)
{
	struct event_listing *listing = context;
	if (map_insert(&listing->listed, hash_text(name))->number++)
		return;
	struct event tried = *event;
	scoped(fd) int fd = -1;
	scoped(error) struct error *refusal = event_open(&tried, 0, COUNT_WHEN_ENABLED, &fd);
	listing->visit(listing->context, name, event->description, refusal ? error_message(refusal) : NULL);
}

void events_list(event_visitor *visit, void *context)
{
	struct event_listing listing = { visit, context };
	each_name(list_with_reason, &listing);
	drop_map(&listing.listed);
}
