#include "cli/record_flags.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/units.h"

#define FIELD(name) offsetof(struct record_options, name)

enum { LARGEST_FUNCTION_LIST = 64 << 20 };

static struct error *set_budget(void *field, const char *text)
{
	double *share = field;
	*share = INFINITY;
	if (!strcasecmp(text, "none"))
		return NULL;
	scoped(error) struct error *error = parse_percent(text, share);
	return error || *share <= 0
		       ? error_new("'%s' is not a percentage above 0, such as 5%% or 0.5%%, or 'none'", text)
		       : NULL;
}

static struct error *set_cap(void *field, const char *text)
{
	TRY(parse_duration(text, field));
	return *(double *)field > 0 ? NULL : error_new("the cap must be above 0, such as 200ms");
}

static struct error *set_frequency(void *field, const char *text)
{
	return parse_frequency(text, field);
}

// A pattern a line. A # starts a comment where it starts a word, since a lambda's name holds one too.
static struct error *add_patterns_from(void *field, const char *path)
{
	strings_t *patterns = field;
	size_t before = patterns->count;
	scoped(mem) char *text = NULL;
	TRY(file_read_text(path, LARGEST_FUNCTION_LIST, &text));
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		line += strspn(line, " \t");
		size_t length = 0;
		while (line[length] && (line[length] != '#' || (length && !strchr(" \t", line[length - 1]))))
			length++;
		while (length && strchr(" \t", line[length - 1]))
			length--;
		if (length)
			vec_push(patterns, estrndup(line, length));
	}
	return patterns->count > before ? NULL : error_new("%s names no function", path);
}

const struct flag function_flags[] = {
	{ "function", 'f', "PATTERN", add_text, FIELD(includes),
	  "only these functions: GLOB, MODULE:GLOB or @group" },
	{ "exclude", 'x', "PATTERN", add_text, FIELD(excludes), "not these" },
	{ "functions-from", 0, "FILE", add_patterns_from, FIELD(includes), "as -f, for each line of FILE" },
	{ 0 },
};

const struct flag recording_flags[] = {
	{ "output", 'o', "FILE", set_text, FIELD(output), OUTPUT_HELP },
	{ "budget", 0, "PERCENT", set_budget, FIELD(budget),
	  "most time added to the command (5%, plus 20 ms), or 'none'" },
	{ "max-cost", 0, "TIME", set_cap, FIELD(max_cost), "a cap on all time added, such as 200ms" },
	{ "delay", 0, "TIME", set_duration, FIELD(delay), "measure nothing until then, to skip a start-up" },
	{ "count-only", 0, NULL, set_true, FIELD(count_only), "count calls; do not time them" },
	{ "heap", 0, NULL, set_true, FIELD(heap), "sample allocations too: who holds, leaks and churns" },
	{ "jit", 0, NULL, set_true, FIELD(jit),
	  "list what a JVM compiles; in rare cases HotSpot then aborts" },
	{ "args", 0, "FUNCTION:PARAM", add_text, FIELD(arguments),
	  "count its calls by that value; by name, or arg1, arg2..." },
	{ .group = function_flags },
	{ "frequency", 'F', "HZ", set_frequency, FIELD(sample_hz), "sampling rate; 0 turns sampling off" },
	{ "sampler", 0, "KIND", set_text, FIELD(sampler),
	  "perf or timer; by default timer only where perf is refused" },
	{ "event", 'e', "EVENT,...", add_list, FIELD(events), "counters to read; see 'tare list events'" },
	{ 0 },
};

struct record_options record_options_default(void)
{
	return (struct record_options){ .budget = NAN, .max_cost = NAN, .sample_hz = NAN };
}

void drop_record_options(struct record_options *options)
{
	drop_strings(&options->includes);
	drop_strings(&options->excludes);
	drop_strings(&options->events);
	drop_strings(&options->arguments);
	vec_free(&options->pids);
}
