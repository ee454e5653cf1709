#include "cli/command.h"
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
};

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
	settings->format->write(&table, stdout);
	return NULL;
}

static struct error *report(char **arguments)
{
	struct settings settings = { 0 };
	TRY(format_find("text", &settings.format));
	TRY(command_parse(&report_command, arguments, &settings));
	if (arguments[0] && arguments[1])
		return error_new("report takes one profile; 'tare merge' joins several");
	scoped(profile) struct profile *profile = NULL;
	TRY(profile_open(arguments[0] ? arguments[0] : DEFAULT_PROFILE, &profile));
	TRY(write_report(profile, &settings));
	return finish_stream(stdout, "the report");
}

static int run(char **arguments)
{
	return fail_with(EXIT_ERROR, report(arguments));
}

static void list_views(FILE *out)
{
	fputs("\nViews:\n", out);
	for (const struct embedded_file *view = view_files; view->name; view++)
		if (view_is_public(view))
			fprintf(out, "  %-26s %s\n", view->name, view_description(view).text);
}

#define FIELD(name) offsetof(struct settings, name)

const struct command report_command = {
	.name = "report",
	.position = 40,
	.operands = "[PROFILE]",
	.summary = "Show a profile as text, CSV or JSON",
	.examples = "  tare report\n"
		    "  tare report --view functions --sort calls --top 20\n"
		    "  tare report run.tare --view functions-by-thread --function 'solve*' --format csv\n",
	.flags =
		(const struct flag[]){
			{ "view", 0, "VIEW", set_text, FIELD(request.view),
			  "the table to show; without it, an overview" },
			{ "format", 0, "FORMAT", set_format, FIELD(format),
			  "text, or csv or json with every column" },
			{ "sort", 0, "COLUMN", set_text, FIELD(request.sort), "greatest first" },
			{ "top", 0, "N", set_count, FIELD(request.top), "only the first N rows" },
			{ "function", 'f', "GLOB", set_text, FIELD(request.function),
			  "only the rows of these functions" },
			{ "sql", 0, "QUERY", set_text, FIELD(sql),
			  "your own query, over the tables and view_NAME" },
			{ 0 },
		},
	.more_help = list_views,
	.run = run,
};
