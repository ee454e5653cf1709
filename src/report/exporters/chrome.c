// The timeline as Chrome's trace events. Its pid and tid are made up, since the real ones clash between
// hosts, and devices have none; the real ones are in the names of the tracks.
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "report/call_tree.h"
#include "report/exporter.h"
#include "report/formats.h"
#include "report/table.h"

enum { MOST_LANES = 64 };

// Readers drop slices that overlap without nesting, so a track takes as many lanes (tids) as it needs.
struct lane {
	int tid;
	VEC(int64_t) ends; // of the slices that are open, outermost first
};

struct track {
	int pid;
	char *name;
	VEC(struct lane) lanes;
};

// A thread has the first three.
enum track_kind { TRACK_STACKS, TRACK_CALLS, TRACK_REGIONS, TRACK_QUEUE, TRACK_KINDS };

struct trace {
	struct profile *profile;
	FILE *out;
	struct call_tree tree;
	struct map tracks[TRACK_KINDS]; // by thread or queue
	int last_id;                    // of all pids and tids
};

static void drop_trace(struct trace *trace)
{
	for (struct map *tracks = trace->tracks; tracks < trace->tracks + TRACK_KINDS; tracks++) {
		map_each (entry, tracks) {
			struct track *track = entry->pointer;
			vec_each (lane, &track->lanes)
				vec_free(&lane->ends);
			vec_free(&track->lanes);
			free(track->name);
			free(track);
		}
		drop_map(tracks);
	}
	drop_call_tree(&trace->tree);
}

static const char *text_in(sqlite3_stmt *query, int column)
{
	const char *text = (const char *)sqlite3_column_text(query, column);
	return text ? text : "";
}

// Small enough that sums of a few, in nanoseconds, cannot overflow.
static int64_t time_in(sqlite3_stmt *query, int column, int64_t unit_ns)
{
	int64_t limit = INT64_MAX / 4 / unit_ns, time = sqlite3_column_int64(query, column);
	return unit_ns * MAX(-limit, MIN(time, limit));
}

// Viewers show what it decodes to.
static void write_text(const char *text, FILE *out)
{
	scoped(mem) char *printable = text_printable(text);
	json_write_string(printable, out);
}

// Leaves the event's object open.
static void begin_event(struct trace *trace, char phase, const char *name, int pid, int tid, int64_t time_ns)
{
	fputs(",\n{\"name\":", trace->out);
	write_text(name, trace->out);
	fprintf(trace->out, ",\"ph\":\"%c\",\"pid\":%d,\"tid\":%d,\"ts\":%.3f", phase, pid, tid,
		(double)time_ns / 1e3);
}

static void write_name(struct trace *trace, const char *what, int pid, int tid, const char *name)
{
	begin_event(trace, 'M', what, pid, tid, 0);
	fputs(",\"cat\":\"__metadata\",\"args\":{\"name\":", trace->out);
	write_text(name, trace->out);
	fputs("}}", trace->out);
}

static int add_process(struct trace *trace, const char *name)
{
	write_name(trace, "process_name", ++trace->last_id, 0, name);
	return trace->last_id;
}

static struct lane *add_lane(struct trace *trace, struct track *track)
{
	write_name(trace, "thread_name", track->pid, ++trace->last_id, track->name);
	return vec_push(&track->lanes, { .tid = trace->last_id });
}

// `sql` gives a track's id and name, then its group's, in the order of the groups.
static struct error *add_tracks(struct trace *trace, const char *sql, enum track_kind first,
				enum track_kind last)
{
	static const char *const suffixes[TRACK_KINDS] = { "", ": device calls", ": regions and pauses", "" };
	scoped(query) sqlite3_stmt *query = NULL;
	TRY(profile_query(trace->profile, sql, &query));
	struct error *error = NULL;
	int pid = 0;
	for (int64_t group = 0; profile_next_row(trace->profile, query, &error);) {
		if (!pid || group != sqlite3_column_int64(query, 2))
			pid = add_process(trace, text_in(query, 3));
		group = sqlite3_column_int64(query, 2);
		for (enum track_kind kind = first; kind <= last; kind++) {
			struct map_entry *entry =
				map_insert(&trace->tracks[kind], sqlite3_column_int64(query, 0));
			if (entry->pointer)
				continue;
			struct track *track = entry->pointer = ecalloc(1, sizeof(*track));
			*track = (struct track){ pid, eformat("%s%s", text_in(query, 1), suffixes[kind]) };
		}
	}
	return error;
}

// Leaves the event's "args" object open.
static void begin_slice(struct trace *trace, const char *category, const char *name, int pid, int tid,
			int64_t start_ns, int64_t end_ns)
{
	begin_event(trace, 'X', name, pid, tid, start_ns);
	fprintf(trace->out, ",\"dur\":%.3f,\"cat\":", (double)(end_ns - start_ns) / 1e3);
	write_text(category, trace->out);
	fputs(",\"args\":{", trace->out);
}

struct frame {
	uint32_t node;
	int64_t start_ns, end_ns;
};

// One thread's frames, in the order in which they began: readers nest slices of equal extent by their order.
struct flame {
	struct track *track;
	VEC(struct frame) frames;
	VEC(size_t) open; // in `frames`, by depth
	int64_t end_ns;
};

static void close_frames(struct flame *flame, size_t depth)
{
	while (flame->open.count > depth)
		flame->frames.items[flame->open.items[--flame->open.count]].end_ns = flame->end_ns;
}

static void extend_flame(struct flame *flame, const struct tree_node *nodes, uint32_t leaf, int64_t start_ns,
			 int64_t end_ns)
{
	if (end_ns <= MAX(start_ns, flame->end_ns))
		return;
	if (start_ns > flame->end_ns)
		close_frames(flame, 0);
	uint32_t shared = leaf;
	while (shared && (nodes[shared].depth > flame->open.count ||
			  flame->frames.items[flame->open.items[nodes[shared].depth - 1]].node != shared))
		shared = nodes[shared].parent;
	close_frames(flame, nodes[shared].depth);
	while (flame->open.count < nodes[leaf].depth) {
		vec_push(&flame->open, flame->frames.count);
		vec_push(&flame->frames, { .start_ns = MAX(start_ns, flame->end_ns) });
	}
	for (uint32_t node = leaf; node != shared; node = nodes[node].parent)
		flame->frames.items[flame->open.items[nodes[node].depth - 1]].node = node;
	flame->end_ns = end_ns;
}

static void finish_flame(struct trace *trace, struct flame *flame)
{
	close_frames(flame, 0);
	int tid = flame->frames.count ? add_lane(trace, flame->track)->tid : 0;
	vec_each (frame, &flame->frames) {
		const struct tree_function *function =
			&trace->tree.functions.items[trace->tree.nodes.items[frame->node].function];
		begin_slice(trace, "sample", function->name, flame->track->pid, tid, frame->start_ns,
			    frame->end_ns);
		fputs("\"module\":", trace->out);
		json_write_string(base_name(function->module), trace->out);
		fputs("}}", trace->out);
	}
	vec_free(&flame->frames);
	vec_free(&flame->open);
}

static struct error *write_stacks(struct trace *trace, const struct weight *weight)
{
	scoped(mem) char *sql = eformat("SELECT thread, stack, start_us, length_us FROM %s", weight->slices);
	scoped(query) sqlite3_stmt *query = NULL;
	TRY(profile_query(trace->profile, sql, &query));
	struct flame flame = { 0 };
	struct error *error = NULL;
	while (profile_next_row(trace->profile, query, &error)) {
		struct track *track =
			map_pointer(&trace->tracks[TRACK_STACKS], sqlite3_column_int64(query, 0));
		if (track != flame.track) {
			finish_flame(trace, &flame);
			flame = (struct flame){ .track = track, .end_ns = INT64_MIN };
		}
		int64_t start_ns = time_in(query, 2, 1000);
		if (track)
			extend_flame(&flame, trace->tree.nodes.items,
				     call_tree_node(&trace->tree, sqlite3_column_int64(query, 1)), start_ns,
				     start_ns + time_in(query, 3, 1000));
	}
	finish_flame(trace, &flame);
	return error;
}

// Slices must come in the order of their starts.
static int find_lane(struct trace *trace, struct track *track, int64_t start_ns, int64_t end_ns,
		     bool may_nest)
{
	vec_each (lane, &track->lanes) {
		while (lane->ends.count && lane->ends.items[lane->ends.count - 1] <= start_ns)
			lane->ends.count--;
		if (!lane->ends.count || (may_nest && end_ns <= lane->ends.items[lane->ends.count - 1]) ||
		    lane - track->lanes.items == MOST_LANES - 1) {
			vec_push(&lane->ends, end_ns);
			return lane->tid;
		}
	}
	struct lane *lane = add_lane(trace, track);
	vec_push(&lane->ends, end_ns);
	return lane->tid;
}

// Columns from this one on go into "args", unless they are NULL.
static void write_arguments(struct trace *trace, sqlite3_stmt *query, int column)
{
	for (const char *comma = ""; column < sqlite3_column_count(query); column++) {
		int type = sqlite3_column_type(query, column);
		if (type == SQLITE_NULL)
			continue;
		fprintf(trace->out, "%s\"%s\":", comma, sqlite3_column_name(query, column));
		if (type == SQLITE_INTEGER)
			fputs(text_in(query, column), trace->out);
		else
			write_text(text_in(query, column), trace->out);
		comma = ",";
	}
	fputs("}}", trace->out);
}

// An operation on a queue is two slices, with a link from the host's call to the device's work.
// DevTools binds a link only to slices of its own category.
static const char events_sql[] =
	"WITH events AS MATERIALIZED (SELECT row_number() OVER () AS link, *, "
	"       queue IS NOT NULL AND thread IS NOT NULL AND lead_ns >= 0 AND call_ns >= 0 AS linked "
	"   FROM _timeline_events JOIN _timeline_work USING (work)) "
	"SELECT iif(queue IS NOT NULL, 3, iif(kind IN ('region', 'pause'), 2, 1)), coalesce(queue, thread), "
	"   start_ns, length_ns, kind, name, iif(linked, link, 0), detail, bytes, work_items FROM events "
	"UNION ALL "
	"SELECT 1, thread, start_ns - lead_ns, call_ns, kind, coalesce(call, name), link, name, bytes, "
	"work_items "
	"   FROM events WHERE linked "
	"ORDER BY 3, 4 DESC";

static struct error *write_events(struct trace *trace)
{
	enum { TRACK_KIND, TRACK, START, LENGTH, CATEGORY, NAME, LINK, FIRST_ARGUMENT };
	_Static_assert(TRACK_CALLS == 1 && TRACK_REGIONS == 2 && TRACK_QUEUE == 3, "as in events_sql");
	scoped(query) sqlite3_stmt *query = NULL;
	TRY(profile_query(trace->profile, events_sql, &query));
	struct error *error = NULL;
	while (profile_next_row(trace->profile, query, &error)) {
		enum track_kind kind = sqlite3_column_int(query, TRACK_KIND);
		struct track *track = map_pointer(&trace->tracks[kind], sqlite3_column_int64(query, TRACK));
		if (!track)
			continue;
		int64_t start_ns = time_in(query, START, 1), end_ns = start_ns + time_in(query, LENGTH, 1),
			link = sqlite3_column_int64(query, LINK);
		int tid = find_lane(trace, track, start_ns, end_ns, kind != TRACK_QUEUE);
		begin_slice(trace, text_in(query, CATEGORY), text_in(query, NAME), track->pid, tid, start_ns,
			    end_ns);
		write_arguments(trace, query, FIRST_ARGUMENT);
		if (link) {
			begin_event(trace, kind == TRACK_QUEUE ? 'f' : 's', "launch", track->pid, tid,
				    start_ns);
			fprintf(trace->out, ",\"id\":%" PRId64 ",\"bp\":\"e\",\"cat\":", link);
			write_text(text_in(query, CATEGORY), trace->out);
			fputc('}', trace->out);
		}
	}
	return error;
}

static struct error *write_series(struct trace *trace)
{
	scoped(query) sqlite3_stmt *query = NULL;
	TRY(profile_query(trace->profile,
			  "SELECT name || coalesce(' (' || unit || ')', '') || coalesce(', ' || owner, ''), "
			  "round(1e9 * time_s), value FROM _timeline_series WHERE abs(1.0 * value) < 1e308",
			  &query));
	struct error *error = NULL;
	for (int pid = 0; profile_next_row(trace->profile, query, &error);) {
		pid = pid ? pid : add_process(trace, "counters");
		begin_event(trace, 'C', text_in(query, 0), pid, 0, time_in(query, 1, 1));
		fprintf(trace->out, ",\"cat\":\"counter\",\"args\":{\"value\":%.15g}}",
			sqlite3_column_double(query, 2));
	}
	return error;
}

static struct error *write_chrome(struct profile *profile, const struct weight *weight, FILE *out)
{
	if (!weight->slices)
		return error_new("chrome is a timeline, and --weight %s has none", weight->name);
	scoped(table) struct table found = { 0 };
	TRY(table_from_query(profile,
			     "SELECT 1 FROM sample_slice UNION ALL SELECT 1 FROM device_event UNION ALL "
			     "SELECT 1 FROM counter_series UNION ALL SELECT 1 FROM overhead LIMIT 1",
			     &found));
	if (!table_rows(&found))
		return error_new(
			"the profile has no timeline; 'tare record' makes one from samples and devices");
	scoped(trace) struct trace trace = { .profile = profile, .out = out };
	TRY(call_tree_load(profile, &trace.tree));
	fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n"
	      "{\"name\":\"version\",\"ph\":\"M\",\"pid\":0,\"tid\":0,\"ts\":0,\"cat\":\"__metadata\","
	      "\"args\":{\"tare\":\"" TARE_VERSION "\"}}",
	      out);
	TRY(add_tracks(&trace,
		       "SELECT thread, name, process, coalesce('rank ' || rank || ': ', '') || "
		       "coalesce(command, 'process') "
		       "|| coalesce(' (pid ' || pid || ')', ' (' || processes || ' processes)') FROM "
		       "_timeline_threads",
		       TRACK_STACKS, TRACK_REGIONS));
	TRY(add_tracks(&trace, "SELECT queue, name, device, device_name FROM _timeline_queues", TRACK_QUEUE,
		       TRACK_QUEUE));
	TRY(write_stacks(&trace, weight));
	TRY(write_events(&trace));
	TRY(write_series(&trace));
	fputs("\n]}\n", out);
	return NULL;
}

const struct exporter chrome_exporter = {
	.name = "chrome",
	.description = "the timeline, for Perfetto and Chrome's DevTools",
	.write_stacks = write_chrome,
};
