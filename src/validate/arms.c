#include "validate/arms.h"

#include <math.h>
#include <string.h>
#include <wordexp.h>

#include "base/file.h"
#include "base/text.h"
#include "launch/program.h"

enum { MOST_PATTERNS_AS_ARGUMENTS = 16 };

// `words` end with NULL.
static void append(strings_t *strings, const char *const *words)
{
	for (; *words; words++)
		vec_push(strings, estrdup(*words));
}

#define APPEND(strings, ...) append(strings, (const char *[]){ __VA_ARGS__, NULL })

static void append_each(strings_t *strings, const char *flag, const strings_t *values)
{
	vec_each (value, values)
		APPEND(strings, flag, *value);
}

static struct error *add_arm(arms_t *arms, const char *name, strings_t tool, bool is_tare,
			     char *const *command)
{
	struct arm *arm = vec_push(arms, { .name = estrdup(name), .tool = tool, .is_tare = is_tare });
	append(&arm->program, (const char *const *)command);
	vec_push(&arm->program, NULL);
	for (const struct arm *other = arms->items; other < arm; other++)
		if (!strcmp(other->name, name))
			return error_new("'%s' is there twice", name);
	scoped(program) struct program program = { 0 };
	TRY(program_find(command[0], &program));
	arm->program_path = take(program.path);
	return subject_init(&arm->subject, arm->program_path, arm->program.items);
}

static struct error *add_technique(arms_t *arms, const char *name, strings_t tool, bool is_tare)
{
	return add_arm(arms, name, tool, is_tare, arms->items[0].program.items);
}

struct error *arms_add_baselines(arms_t *arms, char *const *command)
{
	TRY(add_arm(arms, "baseline", (strings_t){ 0 }, false, command));
	return add_technique(arms, "second baseline", (strings_t){ 0 }, false);
}

struct error *arms_add_usual(arms_t *arms)
{
	static const struct {
		const char *name, *options[5];
	} usual[] = {
		{ "sampling", { "-x", "*" } },
		{ "probes", { "-F", "0", "--budget", "none" } },
		{ "default" },
	};
	for (size_t i = 0; i < COUNT_OF(usual); i++) {
		strings_t options = { 0 };
		append(&options, usual[i].options);
		TRY(add_technique(arms, usual[i].name, options, true));
	}
	return NULL;
}

bool is_configured(const struct record_options *options)
{
	return !isnan(options->budget) || !isnan(options->max_cost) || !isnan(options->sample_hz) ||
	       options->count_only || options->heap || options->includes.count || options->excludes.count ||
	       options->sampler;
}

static void append_number(strings_t *words, const char *flag, double number, const char *unit)
{
	if (isnan(number))
		return;
	APPEND(words, flag);
	vec_push(words, isinf(number) ? estrdup("none") : eformat("%.12g%s", number, unit));
}

static struct error *write_patterns(const char *path, const strings_t *patterns)
{
	scoped(mem) char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);
	vec_each (pattern, patterns)
		fprintf(out, "%s\n", *pattern);
	fclose(out);
	return file_replace(path, text, size);
}

struct error *arms_add_recording(arms_t *arms, const struct record_options *options, bool with_events,
				 const char *scratch)
{
	bool needs_file = options->includes.count > MOST_PATTERNS_AS_ARGUMENTS;
	scoped(mem) char *file = eformat("%s/functions", scratch);
	TRY(needs_file ? write_patterns(file, &options->includes) : NULL);
	strings_t words = { 0 };
	append_number(&words, "--budget", 100 * options->budget, "%");
	append_number(&words, "--max-cost", options->max_cost, "s");
	append_number(&words, "-F", options->sample_hz, "");
	append_number(&words, "--delay", options->delay > 0 ? options->delay : NAN, "s");
	if (options->count_only)
		APPEND(&words, "--count-only");
	if (options->heap)
		APPEND(&words, "--heap");
	if (options->sampler)
		APPEND(&words, "--sampler", options->sampler);
	if (!needs_file)
		append_each(&words, "-f", &options->includes);
	append_each(&words, "-x", &options->excludes);

	vec_push(&words, NULL);
	scoped(mem) char *spelt = text_shell_words(words.items);
	scoped(mem) char *name = !is_configured(options) ? estrdup("default")
				 : needs_file ? eformat("record%s%s, %zu functions", *spelt ? " " : "", spelt,
							options->includes.count)
					      : eformat("record %s", spelt);
	words.count--;
	if (needs_file)
		APPEND(&words, "--functions-from", file);
	if (with_events)
		append_each(&words, "-e", &options->events);
	return add_technique(arms, name, words, true);
}

bool is_assignment(const char *word)
{
	size_t length = strcspn(word, "=/");
	return length && word[length] == '=';
}

// Takes them from a tool that does nothing but set variables, and so needs no process.
static strings_t take_variables(strings_t *tool)
{
	strings_t variables = { 0 };
	for (size_t i = 1; !strcmp(tool->items[0], "env") && i < tool->count && is_assignment(tool->items[i]);
	     i++)
		APPEND(&variables, tool->items[i]);
	drop_strings(variables.count && variables.count + 1 == tool->count ? tool : &variables);
	return variables;
}

static struct error *split_words(const char *line, strings_t *words)
{
	wordexp_t expanded;
	if (wordexp(line, &expanded, WRDE_NOCMD))
		return error_new(
			"'%s' is not a plain command: put pipes, redirections and the like in a script",
			line);
	if (expanded.we_wordc && is_assignment(expanded.we_wordv[0]))
		APPEND(words, "env");
	for (size_t i = 0; i < expanded.we_wordc; i++)
		APPEND(words, expanded.we_wordv[i]);
	wordfree(&expanded);
	return words->count ? NULL : error_new("the command is empty");
}

struct error *arms_add_tool(arms_t *arms, const char *line)
{
	strings_t words = { 0 };
	TRY(split_words(line, &words));
	// By its path: a tool that is a shell script would take echo or test for its own built-in.
	scoped(strings) strings_t program = { 0 };
	APPEND(&program, arms->items[0].program_path);
	append(&program, (const char *const *)arms->items[0].program.items + 1);
	vec_push(&program, NULL);
	TRY(add_arm(arms, line, words, false, program.items));
	struct arm *arm = &arms->items[arms->count - 1];
	arm->variables = take_variables(&arm->tool);
	scoped(program) struct program tool = { 0 };
	return arm->tool.count ? program_find(arm->tool.items[0], &tool) : NULL;
}

struct error *arms_add_rebuilt(arms_t *arms, const char *line)
{
	scoped(strings) strings_t words = { 0 };
	if (!access(line, X_OK))
		APPEND(&words, line); // A path with spaces needs no quotes.
	else
		TRY(split_words(line, &words));
	if (words.count == 1)
		append(&words, (const char *const *)arms->items[0].program.items + 1);
	vec_push(&words, NULL);
	return add_arm(arms, line, (strings_t){ 0 }, false, words.items);
}

void drop_arms(arms_t *arms)
{
	vec_each (arm, arms) {
		free(arm->name);
		free(arm->program_path);
		drop_strings(&arm->tool);
		drop_strings(&arm->variables);
		drop_strings(&arm->program);
	}
	vec_free(arms);
}

strings_t arm_command(const struct arm *arm, const char *recording, const strings_t *events)
{
	strings_t words = { 0 };
	if (arm->is_tare || events->count) {
		vec_push(&words, realpath("/proc/self/exe", NULL) ?: estrdup("tare"));
		APPEND(&words, "record", "-q", "-o", recording);
		append_each(&words, "-e", events);
	}
	if (!arm->is_tare && events->count)
		APPEND(&words, "-F", "0", "-x", "*", "--");
	if (words.count && arm->variables.count)
		APPEND(&words, "env");
	vec_each (variable, &arm->variables)
		APPEND(&words, *variable);
	vec_each (word, &arm->tool)
		APPEND(&words, *word);
	if (arm->is_tare)
		APPEND(&words, "--");
	append(&words, (const char *const *)arm->program.items);
	vec_push(&words, NULL);
	return words;
}
