#include "simulate/geometry.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/scope.h"
#include "base/text.h"
#include "base/units.h"

#include <inttypes.h>
#include <string.h>

enum {
	SHORTEST_LINE = 16,
	LONGEST_LINE = 4096,
	MOST_WAYS = 1 << 16,
	MOST_LINES = 1 << 26,
	MOST_HOST_CACHES = 16
};

const char *const level_names[LEVEL_COUNT] = { "I1", "D1", "LL" };

static bool is_power_of_two(uint64_t number)
{
	return number && !(number & (number - 1));
}

struct error *geometry_check(struct geometry geometry)
{
	if (!is_power_of_two(geometry.line) || geometry.line < SHORTEST_LINE || geometry.line > LONGEST_LINE)
		return error_new("the line size must be a power of two from %d to %d", SHORTEST_LINE,
				 LONGEST_LINE);
	if (!geometry.ways || geometry.ways > MOST_WAYS)
		return error_new("the number of ways must be from 1 to %d", MOST_WAYS);
	uint64_t set_bytes = (uint64_t)geometry.ways * geometry.line;
	if (geometry.size < set_bytes)
		return error_new("the size must be at least one set, WAYS * LINE = %" PRIu64 " bytes",
				 set_bytes);
	if (geometry.size == geometry.line)
		return error_new("the size must be at least two lines, to hold a reference that spans them");
	if (geometry.size / geometry.line > MOST_LINES)
		return error_new("the size must be at most %d lines", MOST_LINES);
	if (geometry.size % set_bytes || !is_power_of_two(geometry_sets(geometry))) {
		struct geometry near = geometry_round(geometry);
		return error_new(
			"the number of sets, SIZE / (WAYS * LINE), must be a power of two, not %.10g; "
			"try %" PRIu64 ",%u,%u",
			(double)geometry.size / (double)set_bytes, near.size, near.ways, near.line);
	}
	return NULL;
}

static uint32_t saturated(uint64_t number)
{
	return number < UINT32_MAX ? (uint32_t)number : UINT32_MAX;
}

struct error *geometry_parse(const char *text, struct geometry *geometry)
{
	scoped(mem) char *copy = estrdup(text);
	char *rest = copy;
	const char *size = strsep(&rest, ","), *ways = strsep(&rest, ","), *line = strsep(&rest, ",");
	if (!line || rest)
		return error_new("expected SIZE,WAYS,LINE, such as 32768,8,64");
	uint64_t size_bytes, line_bytes;
	long way_count;
	TRY(error_wrap(parse_size(size, &size_bytes), "the size"));
	TRY(error_wrap(parse_count(ways, &way_count), "the number of ways"));
	TRY(error_wrap(parse_size(line, &line_bytes), "the line size"));
	struct geometry parsed = { .size = size_bytes,
				   .ways = saturated(way_count),
				   .line = saturated(line_bytes) };
	TRY(geometry_check(parsed));
	*geometry = parsed;
	return NULL;
}

// Fewer sets with more ways keep the capacity, which matters most.
struct geometry geometry_round(struct geometry geometry)
{
	uint64_t sets = 1ULL << (63 - __builtin_clzll(geometry_sets(geometry) | 1));
	geometry.ways = saturated((geometry.size / geometry.line + sets / 2) / sets);
	geometry.size = sets * geometry.ways * geometry.line;
	return geometry;
}

static char *read_attribute(const char *folder, unsigned index, const char *name)
{
	scoped(mem) char *path = eformat("%s/index%u/%s", folder, index, name);
	char *text = NULL;
	scoped(error) struct error *error = file_read(path, 256, &text, NULL);
	if (error)
		return estrdup("");
	text[strcspn(text, "\n")] = '\0';
	return text;
}

static uint64_t read_number(const char *folder, unsigned index, const char *name)
{
	scoped(mem) char *text = read_attribute(folder, index, name);
	uint64_t number = 0;
	scoped(error) struct error *error = parse_size(text, &number);
	return error ? 0 : number;
}

bool geometry_of_host(const char *folder, enum cache_level level, struct geometry *geometry)
{
	uint64_t deepest = 0;
	for (unsigned index = 0; index < MOST_HOST_CACHES; index++) {
		scoped(mem) char *type = read_attribute(folder, index, "type");
		uint64_t depth = read_number(folder, index, "level");
		bool serves = strcmp(type, level == LEVEL_I1 ? "Data" : "Instruction") != 0;
		if (!serves || depth <= deepest || (level == LEVEL_LL) != (depth > 1))
			continue;
		struct geometry found = {
			.size = read_number(folder, index, "size"),
			.ways = saturated(read_number(folder, index, "ways_of_associativity")),
			.line = saturated(read_number(folder, index, "coherency_line_size"))
		};
		if (!found.ways || !found.line)
			continue;
		scoped(error) struct error *error = geometry_check(geometry_round(found));
		if (!error) {
			*geometry = found;
			deepest = depth;
		}
	}
	return deepest;
}

struct geometry geometry_typical(enum cache_level level)
{
	return level == LEVEL_LL ? (struct geometry){ 8 << 20, 16, 64 }
				 : (struct geometry){ 32 << 10, 8, 64 };
}
