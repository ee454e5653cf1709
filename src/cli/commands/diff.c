#include <math.h>

#include "cli/command.h"
#include "profile/views.h"
#include "report/diff/diff.h"
#include "report/formats.h"
#include "report/overview.h"

enum { OVERVIEW_ROWS = 20, NAMED_FAILURES = 10 };

// Rows below this share of their column change by large factors from noise alone.
static const double SMALLEST_GATED_SHARE = 0.01;

extern const struct command diff_command;

struct settings {
	struct view_request request;
	const struct format *format;
	const char *column;
	double threshold; // NAN without a gate
};

struct profiles {
	struct profile *before, *after;
};

// Leaves `*chosen` alone unless the view has rows, and the column.
static struct error *offer_view(struct profile *profile, const char *view, const char *column,
				const char **chosen)
{
	scoped(table) struct table table = { 0 };
	if (!*chosen)
		TRY(table_from_view(profile, &(struct view_request){ .view = view, .top = 1 }, &table));
	if (table_rows(&table) && table_find_column(&table, column) >= 0)
		*chosen = view;
	return NULL;
}

static struct error *choose_view(struct profile *profile, const struct settings *settings, const char **view)
{
	const char *leading, *column = settings->column;
	TRY(overview_leading_view(profile, &leading));
	if (column) {
		if (!settings->request.function)
			TRY(offer_view(profile, "summary", column, view));
		TRY(offer_view(profile, leading, column, view));
		for (const struct embedded_file *other = view_files; other->name; other++)
			if (view_is_public(other))
				TRY(offer_view(profile, other->name, column, view));
	}
	*view = *view ? *view : leading;
	return NULL;
}

static struct error *compare(const struct profiles *profiles, const struct view_request *request,
			     const char *column, struct diff *diff)
{
	TRY(diff_match(profiles->before, profiles->after, request, diff));
	if (request->function && !diff->pairs.count)
		return error_new("view %s has no function '%s' in either profile", request->view,
				 request->function);
	return error_wrap(diff_compare(diff, column), "view %s", request->view);
}

static void write_run_times(struct diff *summary)
{
	static const char *const columns[] = { "wall_s", "cpu_s" };
	bool any = false;
	for (size_t i = 0; i < COUNT_OF(columns); i++) {
		error_free(diff_compare(summary, columns[i])); // What neither has measured is left out.
		vec_each (change, &summary->changes) {
			scoped(mem) char *sentence = change_describe(summary, change);
			any = puts(sentence) >= 0;
		}
	}
	if (any)
		putchar('\n');
}

static void write_changes(const struct diff *diff, const struct format *format, long top)
{
	if (format->write == table_write_text) {
		diff_write_text(diff, top, stdout);
		return;
	}
	scoped(table) struct table table = { 0 };
	diff_to_table(diff, top, &table);
	format->write(&table, stdout);
}

// A run that ended early looks like an improvement.
static void warn_of_unlike_runs(const struct diff *summary)
{
	double before = cell_number(table_cell_named(&summary->before, 0, "exit_status")),
	       after = cell_number(table_cell_named(&summary->after, 0, "exit_status"));
	if (islessgreater(before, after))
		print_noticef("the program's exit status was %.0f before and %.0f after", before, after);
}

static struct error *check_complete(const struct table *summary, const char *path)
{
	if (cell_number(table_cell_named(summary, 0, "complete")) == 0)
		return error_new("%s is incomplete: the program is still running, or tare was cut off", path);
	return NULL;
}

static void gate_change(const struct diff *diff, const struct change *change, double threshold,
			long *failures)
{
	if (!change_exceeds(change, threshold) || ++*failures > NAMED_FAILURES)
		return;
	scoped(mem) char *sentence = change_describe(diff, change);
	print_noticef("over the threshold of %g%%: %s", 100 * threshold, sentence);
}

static double smallest_gated(const struct diff *diff)
{
	double sum = 0, greatest = 0;
	vec_each (change, &diff->changes) {
		sum += fmax(change->after.value, 0);
		greatest = fmax(change->after.value, greatest);
	}
	if (mixes_units(&diff->after))
		return -INFINITY;
	return SMALLEST_GATED_SHARE *
	       (column_adds_up(&diff->after, diff->changes.items[0].column) ? sum : greatest);
}

static struct error *gate(const struct diff *diff, double threshold, long *failures)
{
	// Changes that could not be measured come last, and a gate that compared nothing must not pass.
	if (!table_rows(&diff->before) || !table_rows(&diff->after) || !diff->changes.count ||
	    diff->changes.items[0].verdict == VERDICT_NOT_MEASURED)
		return error_new("--fail-above needs a figure that both profiles have measured; "
				 "choose one with --column");
	struct change total;
	if (diff_total(diff, &total))
		gate_change(diff, &total, threshold, failures);
	double smallest = smallest_gated(diff);
	vec_each (change, &diff->changes)
		if (change->after.value >= smallest)
			gate_change(diff, change, threshold, failures);
	return NULL;
}

static struct error *diff_profiles(const struct profiles *profiles, char **paths, struct settings *settings,
				   long *failures)
{
	struct view_request *request = &settings->request;
	bool as_overview = settings->format->write == table_write_text && !request->view;
	if (!request->view)
		TRY(choose_view(profiles->after, settings, &request->view));
	scoped(diff) struct diff summary = { 0 }, diff = { 0 };
	TRY(compare(profiles, &(struct view_request){ .view = "summary" }, NULL, &summary));
	TRY(compare(profiles, request, settings->column, &diff));
	if (as_overview && !settings->column)
		write_run_times(&summary);
	write_changes(&diff, settings->format, as_overview && !request->top ? OVERVIEW_ROWS : request->top);
	TRY(finish_stream(stdout, "the comparison"));

	warn_of_unlike_runs(&summary);
	if (!table_rows(&diff.before) != !table_rows(&diff.after) && !request->function)
		print_noticef(
			"%s has nothing for view %s, which counts as 0 here but may not have been measured",
			paths[table_rows(&diff.before) > 0], request->view);
	struct error *incomplete =
		check_complete(&summary.before, paths[0]) ?: check_complete(&summary.after, paths[1]);
	if (isnan(settings->threshold)) {
		fail_with(0, incomplete);
		return NULL;
	}
	TRY(incomplete);
	if (settings->column || request->function)
		return gate(&diff, settings->threshold, failures);
	error_free(diff_compare(&summary, "wall_s")); // The gate says it better.
	return gate(&summary, settings->threshold, failures);
}

static struct error *diff_files(char **arguments, long *failures)
{
	struct settings settings = { .threshold = NAN };
	TRY(format_find("text", &settings.format));
	TRY(command_parse(&diff_command, arguments, &settings));
	if (!arguments[0] || !arguments[1] || arguments[2])
		return error_new("diff takes two profiles, such as profile.tare.old and profile.tare");
	scoped(profile) struct profile *before = NULL, *after = NULL;
	TRY(profile_open(arguments[0], &before));
	TRY(profile_open(arguments[1], &after));
	warn_of_perturbed(before, arguments[0]);
	warn_of_perturbed(after, arguments[1]);
	return diff_profiles(&(struct profiles){ before, after }, arguments, &settings, failures);
}

static int run(char **arguments)
{
	long failures = 0;
	return fail_with(EXIT_ERROR, diff_files(arguments, &failures)) ?: failures ? EXIT_FINDING : 0;
}

#define FIELD(name) offsetof(struct settings, name)

const struct command diff_command = {
	.name = "diff",
	.position = 70,
	.operands = "BEFORE AFTER",
	.summary = "Compare two profiles, largest change first",
	.examples = "  tare diff profile.tare.old profile.tare\n"
		    "  tare diff main.tare branch.tare --fail-above 5%\n"
		    "  tare diff a.tare b.tare --view cache --column D1mr --fail-above 2%\n",
	.flags =
		(const struct flag[]){
			{ "view", 0, "VIEW", set_text, FIELD(request.view),
			  "the table to compare; 'tare report --help' lists them" },
			{ "column", 0, "COLUMN", set_text, FIELD(column), "the figure to compare" },
			{ "function", 'f', "GLOB", set_text, FIELD(request.function),
			  "only the rows of these functions" },
			{ "format", 0, "FORMAT", set_format, FIELD(format), "text, csv or json" },
			{ "top", 0, "N", set_count, FIELD(request.top), "only the N largest changes" },
			{ "fail-above", 0, "PERCENT", set_percent, FIELD(threshold),
			  "exit with 1 if the run time, or the chosen column, grew by more" },
			{ 0 },
		},
	.run = run,
};
