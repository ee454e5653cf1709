// pprof's profile.proto, gzipped. The weight keeps its stacks, labelled by thread; every other cost is
// a stack of one frame. The heap has its own stacks, under the names that Go gives its figures.
#include "report/costs.h"
#include "report/deflate.h"
#include "report/exporter.h"
#include "report/protobuf.h"

// Field numbers, a message a line.
// clang-format off
enum {
	PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION, PROFILE_STRING,
	PROFILE_TIME = 9, PROFILE_DURATION, PROFILE_COMMENT = 13, PROFILE_DEFAULT_TYPE,
	TYPE_NAME = 1, TYPE_UNIT,
	SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL,
	LABEL_KEY = 1, LABEL_TEXT,
	MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_BUILD_ID, MAPPING_HAS_FUNCTIONS, MAPPING_HAS_FILES, MAPPING_HAS_LINES,
	LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4,
	LINE_FUNCTION = 1, LINE_NUMBER,
	FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4,
};
// clang-format on

static const struct heap_type {
	const char *name, *weight;
	enum unit unit;
} heap_types[] = { { "alloc_objects", "", UNIT_COUNT },
		   { "alloc_space", "allocated", UNIT_BYTES },
		   { "inuse_objects", "", UNIT_COUNT },
		   { "inuse_space", "unfreed", UNIT_BYTES },
		   { "peak_space", "peak", UNIT_BYTES } };

// Strings, mappings, functions and locations are written when they are first used, and numbered in that
// order.
struct writer {
	const struct costs *costs;
	bool has_costs, has_heap;
	message_t profile;
	struct map strings, mappings, functions, locations;
};

static void drop_writer(struct writer *writer)
{
	vec_free(&writer->profile);
	drop_map(&writer->strings);
	drop_map(&writer->mappings);
	drop_map(&writer->functions);
	drop_map(&writer->locations);
}

// Ids start at 1. True if the key is new.
static bool assign_id(struct map *ids, uint64_t key, uint64_t *id)
{
	struct map_entry *entry = map_insert(ids, key);
	bool is_new = !entry->number;
	*id = entry->number = is_new ? ids->count : entry->number;
	return is_new;
}

static uint64_t string_id(struct writer *writer, const char *text)
{
	uint64_t id;
	if (assign_id(&writer->strings, hash_text(text), &id))
		put_bytes(&writer->profile, PROFILE_STRING, text, strlen(text));
	return id - 1;
}

// Marked as symbolised already, so that pprof opens no binary.
static uint64_t mapping_id(struct writer *writer, const struct tree_function *function)
{
	uint64_t id, file = string_id(writer, function->module),
		     build = string_id(writer, function->build_id);
	if (assign_id(&writer->mappings, file << 32 | build, &id)) {
		message_t mapping = { 0 };
		put_number(&mapping, MAPPING_ID, id);
		put_number(&mapping, MAPPING_FILE, file);
		put_number(&mapping, MAPPING_BUILD_ID, build);
		for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_LINES; field++)
			put_number(&mapping, field, true);
		put_message(&writer->profile, PROFILE_MAPPING, &mapping);
	}
	return id;
}

static uint64_t function_id(struct writer *writer, uint32_t index, uint32_t file)
{
	uint64_t id;
	if (assign_id(&writer->functions, (uint64_t)index << 32 | file, &id)) {
		message_t function = { 0 };
		put_number(&function, FUNCTION_ID, id);
		put_number(&function, FUNCTION_NAME,
			   string_id(writer, writer->costs->tree.functions.items[index].name));
		put_number(&function, FUNCTION_FILE, string_id(writer, writer->costs->files.items[file]));
		put_message(&writer->profile, PROFILE_FUNCTION, &function);
	}
	return id;
}

static uint64_t location_id(struct writer *writer, uint32_t index, uint32_t file, uint32_t line_number)
{
	uint64_t id, function = function_id(writer, index, file ? file : writer->costs->home_files[index]);
	if (assign_id(&writer->locations, function << 32 | line_number, &id)) {
		message_t location = { 0 }, line = { 0 };
		put_number(&line, LINE_FUNCTION, function);
		put_number(&line, LINE_NUMBER, line_number);
		put_number(&location, LOCATION_ID, id);
		put_number(&location, LOCATION_MAPPING,
			   mapping_id(writer, &writer->costs->tree.functions.items[index]));
		put_message(&location, LOCATION_LINE, &line);
		put_message(&writer->profile, PROFILE_LOCATION, &location);
	}
	return id;
}

static void put_sample_type(struct writer *writer, const char *name, enum unit unit)
{
	static const char *const units[] = {
		[UNIT_COUNT] = "count", [UNIT_NANOSECONDS] = "nanoseconds", [UNIT_BYTES] = "bytes"
	};
	message_t type = { 0 };
	put_number(&type, TYPE_NAME, string_id(writer, name));
	put_number(&type, TYPE_UNIT, string_id(writer, units[unit]));
	put_message(&writer->profile, PROFILE_SAMPLE_TYPE, &type);
}

struct values {
	int64_t samples, metrics[MOST_METRICS], heap[COUNT_OF(heap_types)];
};

static void put_sample(struct writer *writer, message_t *sample, const struct values *values)
{
	message_t packed = { 0 };
	if (writer->has_costs && writer->costs->sampled)
		put_varint(&packed, values->samples);
	for (size_t i = 0; writer->has_costs && i < writer->costs->metrics.count; i++)
		put_varint(&packed, values->metrics[i]);
	for (size_t i = 0; writer->has_heap && i < COUNT_OF(heap_types); i++)
		put_varint(&packed, values->heap[i]);
	put_message(sample, SAMPLE_VALUES, &packed);
	put_message(&writer->profile, PROFILE_SAMPLE, sample);
}

static void put_label(struct writer *writer, message_t *sample, sqlite3_stmt *query, int column)
{
	scoped(mem) char *text = printable_column(query, column);
	message_t label = { 0 };
	put_number(&label, LABEL_KEY, string_id(writer, sqlite3_column_name(query, column)));
	put_number(&label, LABEL_TEXT, string_id(writer, text));
	put_message(sample, SAMPLE_LABEL, &label);
}

// The query's first column is the stack, and its last ones are labels.
static message_t begin_sample(struct writer *writer, sqlite3_stmt *query, int first_label)
{
	const struct call_tree *tree = &writer->costs->tree;
	message_t sample = { 0 }, frames = { 0 };
	for (uint32_t node = call_tree_node(tree, sqlite3_column_int64(query, 0)); node;
	     node = tree->nodes.items[node].parent)
		put_varint(&frames, location_id(writer, tree->nodes.items[node].function, 0, 0));
	put_message(&sample, SAMPLE_LOCATIONS, &frames);
	for (int column = first_label; column < sqlite3_column_count(query); column++)
		if (sqlite3_column_bytes(query, column))
			put_label(writer, &sample, query, column);
	return sample;
}

static struct error *put_heap(struct writer *writer, struct profile *profile)
{
	scoped(query) sqlite3_stmt *query = NULL;
	TRY(profile_query(
		profile,
		"SELECT stack, round(allocations), round(allocated_bytes), round(allocations - freed), "
		"round(unfreed_bytes), round(peak_bytes), pid, coalesce(process.rank, run.rank) AS rank "
		"FROM heap_stack JOIN process ON process.id = process JOIN run ON run.id = run",
		&query));
	struct error *error = NULL;
	while (profile_next_row(profile, query, &error)) {
		message_t sample = begin_sample(writer, query, 1 + COUNT_OF(heap_types));
		struct values values = { 0 };
		for (size_t i = 0; i < COUNT_OF(heap_types); i++)
			values.heap[i] = sqlite3_column_int64(query, 1 + (int)i);
		put_sample(writer, &sample, &values);
	}
	return error;
}

static struct error *put_stacks(struct writer *writer, struct profile *profile, const struct weight *weight)
{
	enum { STACK, SAMPLES, VALUE, FIRST_LABEL };
	scoped(query) sqlite3_stmt *query = NULL;
	TRY(weight_query(profile, weight,
			 "SELECT stack, samples, round(value), thread.name AS thread, tid, pid, "
			 "coalesce(process.rank, run.rank) AS rank FROM weighed "
			 "LEFT JOIN thread ON thread.id = weighed.thread LEFT JOIN process ON process.id = "
			 "thread.process "
			 "LEFT JOIN run ON run.id = process.run ORDER BY value DESC",
			 &query));
	struct error *error = NULL;
	while (profile_next_row(profile, query, &error)) {
		message_t sample = begin_sample(writer, query, FIRST_LABEL);
		put_sample(writer, &sample,
			   &(struct values){ sqlite3_column_int64(query, SAMPLES),
					     { sqlite3_column_int64(query, VALUE) } });
	}
	return error;
}

static void put_sites(struct writer *writer)
{
	static const int64_t nothing[MOST_METRICS];
	vec_each (site, &writer->costs->sites) {
		struct values values = { 0 };
		memcpy(values.metrics, site->values, sizeof(values.metrics));
		if (writer->costs->sampled)
			values.metrics[0] = 0; // It is in the stacks.
		if (!memcmp(values.metrics, nothing, sizeof(nothing)))
			continue;
		message_t sample = { 0 };
		put_number(&sample, SAMPLE_LOCATIONS,
			   location_id(writer, site->function, site->file, site->line));
		put_sample(writer, &sample, &values);
	}
}

static void put_sample_types(struct writer *writer)
{
	const char *chosen = writer->costs->metrics.items[0].name;
	string_id(writer, ""); // The format wants it first.
	if (writer->has_costs && writer->costs->sampled)
		put_sample_type(writer, "samples", UNIT_COUNT);
	vec_each (metric, &writer->costs->metrics)
		if (writer->has_costs)
			put_sample_type(writer, metric->name, metric->unit);
	for (size_t i = 0; writer->has_heap && i < COUNT_OF(heap_types); i++) {
		put_sample_type(writer, heap_types[i].name, heap_types[i].unit);
		chosen = strcmp(chosen, heap_types[i].weight) ? chosen : heap_types[i].name;
	}
	put_number(&writer->profile, PROFILE_DEFAULT_TYPE, string_id(writer, chosen));
}

static struct error *put_header(struct writer *writer, struct profile *profile)
{
	scoped(query) sqlite3_stmt *query = NULL;
	TRY(profile_query(
		profile,
		"SELECT command, (SELECT 1e9 * min(started_at) FROM run), 1e9 * wall_s FROM view_summary",
		&query));
	struct error *error = NULL;
	if (profile_next_row(profile, query, &error)) {
		scoped(mem) char *command = printable_column(query, 0);
		put_number(&writer->profile, PROFILE_COMMENT, string_id(writer, command));
		put_number(&writer->profile, PROFILE_TIME, sqlite3_column_int64(query, 1));
		put_number(&writer->profile, PROFILE_DURATION, sqlite3_column_int64(query, 2));
	}
	return error;
}

// pprof takes the first mapping for the program, so that is the module which the command names.
static struct error *put_program(struct writer *writer, struct profile *profile)
{
	scoped(query) sqlite3_stmt *query = NULL;
	TRY(profile_query(
		profile,
		"SELECT function.id FROM module JOIN function ON function.module = module.id, view_summary "
		"WHERE instr(command || ' ', module.name || ' ') ORDER BY instr(command, module.name) LIMIT "
		"1",
		&query));
	const struct call_tree *tree = &writer->costs->tree;
	struct error *error = NULL;
	if (profile_next_row(profile, query, &error))
		mapping_id(writer,
			   &tree->functions.items[call_tree_function(tree, sqlite3_column_int64(query, 0))]);
	return error;
}

static bool has_heap(struct profile *profile)
{
	scoped(query) sqlite3_stmt *query = NULL;
	scoped(error) struct error *error = profile_query(profile, "SELECT 1 FROM heap_stack", &query);
	return !error && profile_next_row(profile, query, &error);
}

static struct error *write_pprof(struct profile *profile, const struct weight *weight, FILE *out)
{
	scoped(costs) struct costs costs = { 0 };
	TRY(costs_load(profile, weight, &costs));
	scoped(writer) struct writer writer = { &costs, weight->unit != UNIT_BYTES, has_heap(profile) };
	put_sample_types(&writer);
	TRY(put_header(&writer, profile));
	TRY(put_program(&writer, profile));
	if (writer.has_costs && costs.sampled)
		TRY(put_stacks(&writer, profile, weight));
	if (writer.has_costs)
		put_sites(&writer);
	if (writer.has_heap)
		TRY(put_heap(&writer, profile));
	scoped(vec) gzip_t packed = gzip_compress(writer.profile.items, writer.profile.count);
	fwrite(packed.items, 1, packed.count, out);
	return NULL;
}

const struct exporter pprof_exporter = {
	.name = "pprof",
	.description = "stacks and costs by function, for pprof",
	.binary = true,
	.write_stacks = write_pprof,
};
