#include <math.h>
#include <string.h>

#include "cli/filters.h"
#include "profile/files.h"
#include "profile/views.h"
#include "report/diff/gate.h"
#include "report/formats.h"
#include "report/overview.h"

enum { OVERVIEW_ROWS = 20, NAMED_FAILURES = 10 };

extern const struct command diff_command;

struct settings {
	struct view_request request;
	const struct format *format;
	const char *column;
	double threshold; // NAN without a gate
	struct function_choice choice;
};

static void drop_settings(struct settings *settings)
{
	drop_function_choice(&settings->choice);
}

struct profiles {
	struct profile *before, *after;
	repeats_t before_repeats, after_repeats;
};

static void drop_profiles(struct profiles *profiles)
{
	profile_close(profiles->before);
	profile_close(profiles->after);
	drop_repeats(&profiles->before_repeats);
	drop_repeats(&profiles->after_repeats);
}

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

// As when only one of them has a heap profile, the two may lead with different views.
static struct error *find_shared_view(const struct profiles *profiles, const char **view)
{
	const char *before;
	TRY(overview_leading_view(profiles->before, &before));
	TRY(overview_leading_view(profiles->after, view));
	scoped(table) struct table in_before = { 0 };
	scoped(table) struct table in_after = { 0 };
	if (strcmp(before, *view) == 0)
		return NULL;
	TRY(table_from_view(profiles->before, &(struct view_request){ .view = *view, .top = 1 }, &in_before));
	TRY(table_from_view(profiles->after, &(struct view_request){ .view = before, .top = 1 }, &in_after));
	*view = !table_rows(&in_before) && table_rows(&in_after) ? before : *view;
	return NULL;
}

static struct error *choose_view(const struct profiles *profiles, const struct settings *settings,
				 const char **view)
{
	struct profile *profile = profiles->after;
	const char *leading, *column = settings->column;
	TRY(find_shared_view(profiles, &leading));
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
				 request->function->pattern ?: "of those");
	TRY(diff_match_repeats(&profiles->before_repeats, &profiles->after_repeats, request, diff));
	return error_wrap(diff_compare(diff, column), "view %s", request->view);
}

static bool is_simulated(struct profile *profile)
{
	return profile_write(profile, "SELECT count(*) FROM run WHERE kind = 'cache'");
}

// The times of a simulation are the simulator's.
static struct error *write_totals(const struct profiles *profiles)
{
	static const char *const times[] = { "wall_s", "cpu_s", NULL }, *const counts[] = { "refs", "misses",
											    NULL };
	bool simulated = is_simulated(profiles->before) || is_simulated(profiles->after), any = false;
	size_t before = profiles->before_repeats.count ?: 1, after = profiles->after_repeats.count ?: 1;
	if (before > 1 || after > 1)
		printf("the typical run, of %zu before and %zu after\n", before, after);
	scoped(diff) struct diff totals = { 0 };
	TRY(compare(profiles, &(struct view_request){ .view = simulated ? "cache-totals" : "summary" }, NULL,
		    &totals));
	for (const char *const *column = simulated ? counts : times; *column; column++) {
		error_free(diff_compare(&totals, *column)); // What neither has measured is left out.
		vec_each (change, &totals.changes) {
			scoped(mem) char *sentence = change_describe(&totals, change);
			any = puts(sentence) >= 0;
		}
	}
	if (any)
		putchar('\n');
	return NULL;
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

static struct error *gate(const struct profiles *profiles, const struct diff *shown,
			  const struct settings *settings, bool *has_failed)
{
	bool is_chosen = settings->column || settings->request.function,
	     simulated = is_simulated(profiles->after);
	scoped(diff) struct diff usual = { 0 };
	if (!is_chosen && simulated != is_simulated(profiles->before))
		return error_new(
			"only one of the profiles is from tare cache, so their times do not compare");
	if (!is_chosen) {
		TRY(compare(profiles, &(struct view_request){ .view = simulated ? "cache" : "summary" }, NULL,
			    &usual));
		error_free(diff_compare(&usual, simulated ? "Ir" : "wall_s")); // The gate says it better.
	}
	scoped(rulings) struct rulings rulings = { 0 };
	TRY(gate_judge(is_chosen ? shown : &usual, settings->threshold, is_chosen, &rulings));
	for (size_t i = 0; i < rulings.failures.count && i < NAMED_FAILURES; i++)
		print_noticef("over the threshold of %g%%: %s", 100 * settings->threshold,
			      rulings.failures.items[i]);
	*has_failed = rulings.failures.count;
	if (!*has_failed && rulings.doubt)
		print_notice(rulings.doubt);
	return NULL;
}

static struct error *diff_profiles(const struct profiles *profiles, char **paths, struct settings *settings,
				   bool *has_failed)
{
	struct view_request *request = &settings->request;
	bool as_overview = settings->format->write == table_write_text && !request->view;
	if (!request->view)
		TRY(choose_view(profiles, settings, &request->view));
	scoped(diff) struct diff diff = { 0 };
	TRY(compare(profiles, request, settings->column, &diff));
	if (as_overview && !settings->column)
		TRY(write_totals(profiles));
	write_changes(&diff, settings->format, as_overview && !request->top ? OVERVIEW_ROWS : request->top);
	TRY(finish_stream(stdout, "the comparison"));

	if (!table_rows(&diff.before) != !table_rows(&diff.after) && !request->function)
		print_noticef(
			"%s has nothing for view %s, which counts as 0 here but may not have been measured",
			paths[table_rows(&diff.before) > 0], request->view);
	struct error *unlike = gate_check_runs(profiles->before, profiles->after);
	if (!isnan(settings->threshold))
		return unlike ?: gate(profiles, &diff, settings, has_failed);
	fail_with(0, unlike);
	return NULL;
}

static struct error *open_side(const char *path, struct profile **profile, repeats_t *repeats)
{
	TRY(profile_open(path, profile));
	warn_of_perturbed(*profile, path);
	return repeats_split(*profile, repeats);
}

static struct error *diff_files(char **arguments, bool *has_failed)
{
	scoped(settings) struct settings settings = { .threshold = NAN };
	TRY(format_find("text", &settings.format));
	TRY(command_parse(&diff_command, arguments, &settings));
	if (!arguments[0] || !arguments[1] || arguments[2])
		return error_new("diff takes two profiles, such as profile.tare.old and profile.tare; for "
				 "several runs, give a folder of them");
	scoped(profiles) struct profiles profiles = { 0 };
	TRY(open_side(arguments[0], &profiles.before, &profiles.before_repeats));
	TRY(open_side(arguments[1], &profiles.after, &profiles.after_repeats));
	TRY(choice_apply(&settings.choice, &settings.request));
	TRY(choice_learn(&settings.choice, profiles.before)
		    ?: choice_learn(&settings.choice, profiles.after));
	return diff_profiles(&profiles, arguments, &settings, has_failed);
}

static int run(char **arguments)
{
	bool has_failed = false;
	return fail_with(EXIT_ERROR, diff_files(arguments, &has_failed)) ?: has_failed ? EXIT_FINDING : 0;
}

#define FIELD(name) offsetof(struct settings, name)

const struct command diff_command = {
	.name = "diff",
	.position = 70,
	.operands = "BEFORE AFTER",
	.summary = "Compare two profiles, largest change first",
	.examples = "  tare diff profile.tare.old profile.tare\n"
		    "  tare diff main-runs/ branch-runs/ --fail-above 5%\n"
		    "  tare diff a.tare b.tare --view cache --column D1mr --fail-above 2%\n",
	.flags =
		(const struct flag[]){
			{ "view", 0, "VIEW", set_text, FIELD(request.view),
			  "the table to compare; 'tare report --help' lists them" },
			{ "column", 0, "COLUMN", set_text, FIELD(column), "the figure to compare" },
			{ .group = function_flags, .offset = FIELD(choice.patterns) },
			{ "format", 0, "FORMAT", set_format, FIELD(format), "text, csv or json" },
			{ "top", 0, "N", set_count, FIELD(request.top), "only the N largest changes" },
			{ "fail-above", 0, "PERCENT", set_percent, FIELD(threshold),
			  "exit with 1 if the run time, or the chosen column, grew by more, beyond noise" },
			{ 0 },
		},
	.run = run,
};
