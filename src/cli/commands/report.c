#include "cli/filters.h"
#include "cli/help.h"
#include "profile/files.h"
#include "profile/output.h"
#include "profile/views.h"
#include "report/formats.h"
#include "report/overview.h"

enum { OVERVIEW_ROWS = 30 };

extern const struct command report_command;

struct settings {
	struct view_request request;
	const struct format *format;
	const char *sql;
	struct function_choice choice;
	struct narrowing narrowing;
};

static void drop_settings(struct settings *settings)
{
	drop_function_choice(&settings->choice);
	drop_narrowing(&settings->narrowing);
}

static struct error *write_overview(struct profile *profile, long top)
{
	TRY(overview_write(profile, top ? top : OVERVIEW_ROWS, stdout));
	scoped(table) struct table notices = { 0 };
	TRY(table_from_query(profile, "SELECT message AS notices FROM view_notices", &notices));
	if (table_rows(&notices)) {
		putchar('\n');
		table_write_text(&notices, stdout);
	}
	return NULL;
}

static void explain_emptiness(const struct view_request *request)
{
	fflush(stdout);
	if (request->function && request->function->pattern)
		print_noticef("view %s has no function '%s'", request->view, request->function->pattern);
	else if (request->function)
		print_noticef("view %s has none of those functions", request->view);
	else
		print_noticef("the profile has nothing for view %s", request->view);
}

static struct error *open_profile(const char *path, struct profile **profile)
{
	const struct embedded_file *view = NULL;
	error_free(view_find(path, &view));
	if (view && access(path, F_OK))
		return error_new("there is no profile '%s'; did you mean --view %s?", path, path);
	return profile_open(path, profile);
}

static struct error *write_report(struct profile *profile, struct settings *settings)
{
	struct view_request *request = &settings->request;
	bool as_text = settings->format->write == table_write_text;
	if (as_text && !request->view && !request->sort && !request->function && !settings->sql)
		return write_overview(profile, request->top);
	if (!request->view && !settings->sql)
		TRY(overview_leading_view(profile, &request->view));
	scoped(table) struct table table = { 0 };
	TRY(settings->sql ? table_from_query(profile, settings->sql, &table)
			  : table_from_view(profile, request, &table));
	if (!table_rows(&table) && !settings->sql && !request->function && profile_gap(profile))
		return error_new("view %s: %s", request->view, profile_gap(profile));
	settings->format->write(&table, stdout);
	if (as_text && !table_rows(&table) && !settings->sql)
		explain_emptiness(request);
	return NULL;
}

static struct error *report(char **arguments)
{
	scoped(settings) struct settings settings = { 0 };
	TRY(format_find("text", &settings.format));
	TRY(command_parse(&report_command, arguments, &settings));
	if (arguments[0] && arguments[1])
		return error_new("report takes one profile; 'tare merge' joins several");
	const struct view_request *request = &settings.request;
	TRY(choice_apply(&settings.choice, &settings.request));
	if (settings.sql && (request->view || request->sort || request->top || request->function))
		return error_new("--sql does not go with --view, --function, --sort or --top; "
				 "say FROM, WHERE, ORDER BY or LIMIT in the query");
	scoped(profile) struct profile *profile = NULL;
	TRY(open_profile(arguments[0] ?: DEFAULT_PROFILE, &profile));
	TRY(choice_learn(&settings.choice, profile));
	TRY(narrow_and_warn(profile, &settings.narrowing));
	TRY(write_report(profile, &settings));
	return finish_stream(stdout, "the report");
}

static int run(char **arguments)
{
	return fail_with(EXIT_ERROR, report(arguments));
}

static void list_views(void)
{
	puts("\nViews:");
	for (const struct embedded_file *view = view_files; view->name; view++)
		if (view_is_public(view))
			help_print_row(view->name, view_description(view).text);
}

#define FIELD(name) offsetof(struct settings, name)

const struct command report_command = {
	.name = "report",
	.position = 40,
	.operands = "[PROFILE]",
	.summary = "Show a profile as text, CSV or JSON",
	.examples = "  tare report\n"
		    "  tare report --view functions --sort calls --top 20\n"
		    "  tare report run.tare --view functions-by-thread -f 'solve*' --format csv\n"
		    "  tare report --thread 'worker*' --from 2s --until 2.5s\n",
	.flags =
		(const struct flag[]){
			{ "view", 0, "VIEW", set_text, FIELD(request.view),
			  "the table to show; without it, an overview" },
			{ "format", 0, "FORMAT", set_format, FIELD(format),
			  "text, or csv or json with every column" },
			{ "sort", 0, "COLUMN", set_text, FIELD(request.sort), "greatest first" },
			{ "top", 0, "N", set_count, FIELD(request.top), "only the first N rows" },
			{ .group = function_flags, .offset = FIELD(choice.patterns) },
			{ .group = narrowing_flags, .offset = FIELD(narrowing) },
			{ "sql", 0, "QUERY", set_text, FIELD(sql),
			  "your own query, over the tables and view_NAME" },
			{ 0 },
		},
	.more_help = list_views,
	.run = run,
};
