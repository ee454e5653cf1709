#include <string.h>

#include "cli/record_flags.h"
#include "collect/probes/listing.h"
#include "collect/source.h"
#include "launch/program.h"
#include "report/formats.h"

extern const struct command list_command;

struct settings {
	struct record_options options;
	const struct format *format;
};

static void drop_settings(struct settings *settings)
{
	drop_record_options(&settings->options);
}

static void add_function(void *table, const struct listed_function *function)
{
	bool probed = strcmp(function->probe, "no") != 0;
	table_add_text(table, function->probe);
	table_add_text(table, function->name);
	table_add_text(table, function->module);
	table_add_text(table, probed ? NULL : function->reason);
	table_add_text(table, probed ? function->reason : NULL);
	table_add_integer(table, (int64_t)function->size);
}

static struct error *tabulate_functions(const struct settings *settings, char **command, struct table *table)
{
	if (!command[0])
		return error_new("name a program or a library: tare list functions ./app");
	scoped(program) struct program program = { 0 };
	// A library need not be executable.
	scoped(error) struct error *unrunnable = program_find(command[0], &program);
	if (unrunnable && access(command[0], R_OK))
		return take(unrunnable);
	table_add_columns(table, (const char *const[]){ "probe", "name", "module", "not_probed", "not_timed",
							"bytes", NULL });
	table->columns.items[table_find_column(table, "not_timed")].spare = 1;
	for (size_t column = 0; column + 1 < table->columns.count; column++)
		vec_push(&table->text_columns, column);
	scoped(strings) strings_t notices = { 0 };
	TRY(list_functions(unrunnable ? command[0] : program.executable, &settings->options, add_function,
			   table, &notices));
	vec_each (notice, &notices)
		print_notice(*notice);
	return NULL;
}

static void count_probed(const struct table *table)
{
	size_t probed = 0, rows = table_rows(table);
	for (size_t row = 0; row < rows; row++)
		probed += table_cell_named(table, row, "not_probed")->kind == CELL_NULL;
	if (rows)
		printf("\n%zu of %zu functions can be probed (%.1f%%).\n", probed, rows,
		       100.0 * (double)probed / (double)rows);
}

static void add_event(void *table, const char *name, const char *description, const char *unavailable)
{
	table_add_text(table, name);
	table_add_text(table, description);
	table_add_text(table, unavailable);
}

static struct error *tabulate_events(char **command, struct table *table)
{
	table_add_columns(table, (const char *const[]){ "name", "description", "not_measured", NULL });
	for (const struct source *const *source = sources; *source; source++)
		TRY((*source)->list_events ? (*source)->list_events(command, add_event, table) : NULL);
	return NULL;
}

static struct error *list(char **arguments)
{
	scoped(settings) struct settings settings = { .options = record_options_default() };
	TRY(format_find("text", &settings.format));
	TRY(command_parse(&list_command, arguments, &settings));
	bool functions = arguments[0] && !strcmp(arguments[0], "functions");
	if (!functions && (!arguments[0] || strcmp(arguments[0], "events") != 0))
		return error_new("say what to list: 'tare list functions ./app' or 'tare list events'");
	scoped(table) struct table table = { 0 };
	TRY(functions ? tabulate_functions(&settings, arguments + 1, &table)
		      : tabulate_events(arguments + 1, &table));
	settings.format->write(&table, stdout);
	if (functions && settings.format->write == table_write_text)
		count_probed(&table);
	return finish_stream(stdout, "the list");
}

static int run(char **arguments)
{
	return fail_with(EXIT_ERROR, list(arguments));
}

const struct command list_command = {
	.name = "list",
	.position = 90,
	.operands = "functions|events [PROGRAM]",
	.summary = "Say what can be measured here, and why not the rest",
	.examples = "  tare list functions ./app\n"
		    "  tare list functions -f @blas ./app\n"
		    "  tare list events -- ./app input.dat\n",
	.flags =
		(const struct flag[]){
			{ .group = function_flags, .offset = offsetof(struct settings, options) },
			{ "format", 0, "FORMAT", set_format, offsetof(struct settings, format),
			  "text, csv or json" },
			{ 0 },
		},
	.run = run,
};
