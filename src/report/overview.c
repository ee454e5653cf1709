#include "report/overview.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "profile/views.h"
#include "report/formats.h"
#include "report/killed.h"
#include "report/terminal.h"

struct main_view {
	const char *name;
	long position;
};

typedef VEC(struct main_view) main_views_t;

static int by_position(const void *a, const void *b)
{
	return ORDER(((const struct main_view *)a)->position, ((const struct main_view *)b)->position);
}

static bool may_have_rows(struct profile *profile, const struct embedded_file *view)
{
	struct view_text sql = view_attribute(view, "only-if");
	scoped(query) sqlite3_stmt *query = NULL;
	scoped(error) struct error *error = *sql.text ? profile_prepare(profile, sql.text, &query) : NULL;
	return !query || profile_next_row(profile, query, &error) || error; // The view will report the error.
}

// The short report leaves out what cannot be narrowed as the rest of its profile was.
static struct error *unless_withheld(struct error *error)
{
	if (error && error_errno(error) == ENOTSUP)
		error_free(take(error));
	return error;
}

static main_views_t main_views(struct profile *profile)
{
	main_views_t views = { 0 };
	for (const struct embedded_file *view = view_files; view->name; view++) {
		long position = strtol(view_attribute(view, "overview").text, NULL, 10);
		if (position && may_have_rows(profile, view))
			vec_push(&views, { view->name, position });
	}
	vec_sort(&views, by_position);
	return views;
}

static double figure(const struct table *summary, const char *column)
{
	return cell_number(table_cell_named(summary, 0, column));
}

static const char *words(const struct table *table, size_t row, const char *column)
{
	const struct cell *cell = table_cell_named(table, row, column);
	return cell->kind == CELL_TEXT ? cell->text : "";
}

// The rows of a query with one column, called message.
static struct error *write_messages(struct profile *profile, const char *sql, FILE *out)
{
	scoped(table) struct table messages = { 0 };
	TRY(table_from_query(profile, sql, &messages));
	for (size_t row = 0; row < table_rows(&messages); row++) {
		scoped(mem) char *line = text_printable(words(&messages, row, "message"));
		terminal_write_wrapped(line, 0, 2, out);
	}
	return NULL;
}

static void write_outcome(const struct table *summary, FILE *out)
{
	scoped(mem) char *name = text_printable(words(summary, 0, "command"));
	const char *cut = text_fitting(name, 60);
	fprintf(out, "%.*s%s", (int)(cut - name), name, *cut ? "…" : "");
	if (!isnan(figure(summary, "wall_s")))
		fprintf(out, ": %s elapsed%s", format_duration(figure(summary, "wall_s")).text,
			words(summary, 0, "wall_mark"));
	if (!isnan(figure(summary, "cpu_s")))
		fprintf(out, ", %s CPU%s", format_duration(figure(summary, "cpu_s")).text,
			words(summary, 0, "cpu_mark"));
	if (figure(summary, "processes") > 1)
		fprintf(out, ", %.0f processes", figure(summary, "processes"));
	if (figure(summary, "threads") > figure(summary, "processes"))
		fprintf(out, ", %.0f threads", figure(summary, "threads"));
	if (figure(summary, "exit_status") > 0)
		fprintf(out, ", exit status %.0f", figure(summary, "exit_status"));
	fputs(figure(summary, "complete") == 0 ? " (incomplete: still running, or tare was cut off)\n" : "\n",
	      out);
}

// A rank that is still writing its own file knows nothing of the others.
static struct error *write_job(struct profile *profile, FILE *out)
{
	scoped(table) struct table job = { 0 };
	TRY(table_from_query(
		profile,
		"SELECT count(*) AS ranks, count(DISTINCT host) AS hosts, min(rank) AS first, "
		"(SELECT max(ranks) FROM job) AS started, (SELECT count(rank) FROM run) AS apart, "
		"(SELECT count(DISTINCT array_task) FROM job) AS tasks FROM _ranks",
		&job));
	double ranks = figure(&job, "ranks"), hosts = figure(&job, "hosts");
	if (figure(&job, "tasks") > 1)
		fprintf(out, "%.0f tasks of a job array, added up\n", figure(&job, "tasks"));
	if (ranks == 1 && figure(&job, "apart") == 1 && profile_is_being_written(profile)) {
		if (figure(&job, "started") != 1)
			fprintf(out, "rank %.0f alone; 'tare report' adds up all ranks\n",
				figure(&job, "first"));
		return NULL;
	}
	if (!(ranks > 0))
		return NULL;
	fprintf(out, "%.0f rank%s on %.0f host%s\n", ranks, plural(ranks), hosts, plural(hosts));
	return overview_write_lost_ranks(profile, out);
}

struct error *overview_write_lost_ranks(struct profile *profile, FILE *out)
{
	return write_messages(
		profile,
		"SELECT fate || iif(sum(last_rank - first_rank + 1) > 1, ': ranks ', ': rank ') "
		"|| group_concat(first_rank || iif(last_rank > first_rank, '-' || last_rank, ''), ', ') "
		"|| coalesce(' of array task ' || array_task, '') AS message "
		"FROM view_lost_ranks GROUP BY launch, fate ORDER BY launch, fate DESC",
		out);
}

struct error *overview_write_verdicts(struct profile *profile, FILE *out)
{
	scoped(table) struct table verdicts = { 0 };
	TRY(table_from_view(profile, &(struct view_request){ .view = "validity" }, &verdicts));
	table_write_text(&verdicts, out);
	fputc('\n', out);
	return write_messages(profile, "SELECT message FROM view_conclusions", out);
}

static void write_cost(const struct table *summary, FILE *out)
{
	if (isnan(figure(summary, "added_s"))) { // A simulation's cost is not told apart from the program's.
		if (!isnan(figure(summary, "tare_cpu_s")))
			fprintf(out, "tare's own CPU %s besides; neither time is that of the program alone\n",
				format_duration(figure(summary, "tare_cpu_s")).text);
		return;
	}
	if (isnan(figure(summary, "overhead_pct")))
		fputs("overhead perhaps most of that time", out);
	else
		fprintf(out, "overhead %.1f%%", figure(summary, "overhead_pct"));
	fprintf(out, " (%s", format_duration(figure(summary, "added_s")).text);
	bool has_interval = !isnan(figure(summary, "overhead_low_pct"));
	if (has_interval)
		fprintf(out, "; %.1f to %.1f%%", figure(summary, "overhead_low_pct"),
			figure(summary, "overhead_high_pct"));
	fputc(')', out);
	if (!isnan(figure(summary, "budget_pct")))
		fprintf(out, ", budget %g%% + %d ms", figure(summary, "budget_pct"), has_interval ? 20 : 10);
	if (!isnan(figure(summary, "max_cost_s")))
		fprintf(out, ", cap %s", format_duration(figure(summary, "max_cost_s")).text);
	if (!isnan(figure(summary, "startup_s")))
		fprintf(out, "; start-up %s", format_duration(figure(summary, "startup_s")).text);
	if (!isnan(figure(summary, "tare_cpu_s")))
		fprintf(out, "; tare's own CPU %s", format_duration(figure(summary, "tare_cpu_s")).text);
	if (figure(summary, "lost_records") > 0)
		fprintf(out, "; %.0f records lost", figure(summary, "lost_records"));
	fputc('\n', out);
}

static struct error *write_elapsed(struct profile *profile, FILE *out)
{
	if (!profile_has_table(profile, "wait_run"))
		return NULL;
	scoped(table) struct table states = { 0 };
	TRY(table_from_view(profile, &(struct view_request){ .view = "elapsed" }, &states));
	scoped(mem) char *line = estrdup("");
	for (size_t row = 0; row < table_rows(&states); row++) {
		scoped(mem) char *so_far = take(line);
		scoped(mem) char *state = text_printable(words(&states, row, "state"));
		double share = cell_number(table_cell_named(&states, row, "share_pct"));
		line = isnan(share)  ? eformat("%s; besides, %s idle, waiting for work", so_far,
					       format_duration(
						       cell_number(table_cell_named(&states, row, "seconds")))
						       .text)
		       : share < 0.5 ? take(so_far)
				     : eformat("%s%s%s %.0f%%", so_far,
					       *so_far ? ", " : "threads' time: ", state, share);
	}
	if (*line)
		terminal_write_wrapped(line, 0, 2, out);
	return NULL;
}

struct error *overview_write(struct profile *profile, long rows, FILE *out)
{
	scoped(table) struct table summary = { 0 };
	TRY(table_from_view(profile, &(struct view_request){ .view = "summary" }, &summary));
	write_outcome(&summary, out);
	TRY(unless_withheld(write_job(profile, out)));
	if (profile_has_table(profile, "parallel_site"))
		TRY(unless_withheld(write_messages(profile, "SELECT message FROM _job_verdict", out)));
	write_cost(&summary, out);
	TRY(unless_withheld(write_elapsed(profile, out)));
	TRY(unless_withheld(killed_write(profile, out)));
	scoped(vec) main_views_t views = main_views(profile);
	vec_each (view, &views) {
		scoped(table) struct table table = { 0 };
		TRY(unless_withheld(table_from_view(
			profile, &(struct view_request){ .view = view->name, .top = rows }, &table)));
		bool is_summary_again = !strcmp(view->name, "ranks") && table_rows(&table) == 1;
		if (!table_rows(&table) || is_summary_again)
			continue;
		fputc('\n', out);
		if (!strcmp(view->name, "validity"))
			TRY(overview_write_verdicts(profile, out));
		else
			table_write_text(&table, out);
	}
	return NULL;
}

struct error *overview_leading_view(struct profile *profile, const char **view)
{
	scoped(vec) main_views_t views = main_views(profile);
	*view = "functions";
	vec_each (candidate, &views) {
		scoped(table) struct table table = { 0 };
		TRY(unless_withheld(table_from_view(
			profile, &(struct view_request){ .view = candidate->name, .top = 1 }, &table)));
		if (table_rows(&table)) {
			*view = candidate->name;
			break;
		}
	}
	return NULL;
}
