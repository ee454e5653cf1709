#include "report/diff/gate.h"

#include <math.h>
#include <signal.h>
#include <string.h>

#include "base/text.h"

// Rows below this share of their column change by large factors from noise alone.
#define SMALLEST_GATED_SHARE 0.01

// One run cannot show its noise. So a time is allowed what a busy machine does to it: drift in proportion,
// and interruptions that add up as a random walk does. That makes 73% of 0.1 s, 30% of 1 s and 16% of 10 s.
#define ASSUMED_DRIFT 0.1
#define ASSUMED_WALK_S 0.2 // in one second

enum { SIGNALLED = 128, LAST_SIGNAL = 64 };

// What all the runs of a profile have in common.
struct ending {
	double status; // NAN if they have none
	bool was_interrupted;
};

static struct error *read_ending(struct profile *profile, struct ending *ending)
{
	scoped(table) struct table ends = { 0 };
	scoped(mem) char *sql = eformat(
		"SELECT min(complete) AS complete, min(status) AS least, max(status) AS greatest, "
		"max(signal) AS signal, avg(interrupted) AS interrupted, "
		"(SELECT count(*) FROM view_lost_ranks) AS lost FROM (SELECT "
		"max(run IN (SELECT run FROM interruption)) AS interrupted, "
		"min(complete) AS complete, max(exit_status) AS status, max(iif(exit_status - %1$d BETWEEN 1 "
		"AND %2$d, exit_status - %1$d, 0)) AS signal FROM _repeats GROUP BY repeat)",
		SIGNALLED, LAST_SIGNAL);
	TRY(table_from_query(profile, sql, &ends));
#define END(column) cell_number(table_cell_named(&ends, 0, column))
	const char *path = profile_path(profile);
	*ending = (struct ending){ END("greatest"), END("interrupted") > 0 };
	if (END("complete") == 0)
		return error_new("%s is incomplete: the program is still running, or tare was cut off", path);
	if (END("signal") > 0)
		return error_new("the program in %s died of signal %.0f", path, END("signal"));
	if (END("lost") > 0)
		return error_new("%s lacks some ranks; see the view lost-ranks", path);
	if (ending->was_interrupted && END("interrupted") < 1)
		return error_new("a signal asked some of the runs in %s to end", path);
	if (END("least") < ending->status)
		return error_new("the runs in %s ended with exit statuses from %.0f to %.0f", path,
				 END("least"), ending->status);
	return NULL;
}

static const char *program_in(const struct table *endings, size_t row)
{
	const struct cell *name = table_cell_named(endings, row, "program");
	return name->kind == CELL_TEXT ? name->text : "a process";
}

static int status_in(const struct table *endings, size_t row)
{
	return (int)fmin(fmax(cell_number(table_cell_named(endings, row, "exit_status")), 0), UINT8_MAX);
}

static bool has_status(const struct table *endings, int status)
{
	for (size_t row = 0; row < table_rows(endings); row++)
		if (status_in(endings, row) == status)
			return true;
	return false;
}

static bool runs_long(const struct table *endings, const char *program)
{
	for (size_t row = 0; row < table_rows(endings); row++)
		if (!strcmp(program_in(endings, row), program) &&
		    cell_number(table_cell_named(endings, row, "is_long")) > 0)
			return true;
	return false;
}

static bool is_crash(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
	       signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

// A script may hide how its children ended. Its brief helpers fail as a matter of course, and the budget
// decides which of them are seen. Whether a writer outlives its pipe is a race.
static struct error *check_children(struct profile *profile, const struct table *own,
				    const struct table *other)
{
	for (size_t row = 0; row < table_rows(own); row++) {
		const char *program = program_in(own, row), *path = profile_path(profile);
		int status = status_in(own, row), signal = status - SIGNALLED;
		if (is_crash(signal))
			return error_new("%s in %s died of signal %d", program, path, signal);
		if (!status || signal == SIGPIPE || has_status(other, status) ||
		    !(runs_long(own, program) || runs_long(other, program)))
			continue;
		return signal ? error_new("%s ended with exit status %d in %s, but not in the other profile",
					  program, status, path)
			      : error_new("%s died of a signal in %s, but not in the other profile", program,
					  path);
	}
	return NULL;
}

static struct error *compare_children(struct profile *before, struct profile *after)
{
	scoped(table) struct table earlier = { 0 }, later = { 0 };
	TRY(table_from_query(before, "SELECT * FROM _program_endings", &earlier));
	TRY(table_from_query(after, "SELECT * FROM _program_endings", &later));
	return check_children(after, &later, &earlier) ?: check_children(before, &earlier, &later);
}

// Runs of one command stand for the typical one. Those of different commands add up.
static long summed_runs(struct profile *profile)
{
	scoped(table) struct table count = { 0 };
	scoped(error) struct error *error =
		table_from_query(profile,
				 "SELECT iif(count(DISTINCT command) > 1, count(*), 1) FROM _repeats "
				 "WHERE run = repeat AND kind IN ('record', 'cache')",
				 &count);
	return error ? 1 : (long)cell_number(table_cell(&count, 0, 0));
}

struct error *gate_check_runs(struct profile *before, struct profile *after)
{
	struct ending earlier = { 0 }, later = { 0 };
	TRY(read_ending(before, &earlier));
	TRY(read_ending(after, &later));
	if (islessgreater(earlier.status, later.status))
		return error_new("the program's exit status was %.0f before and %.0f after", earlier.status,
				 later.status);
	if (earlier.was_interrupted != later.was_interrupted)
		return error_new("a signal asked the program to end in %s, but not in the other profile",
				 profile_path(later.was_interrupted ? after : before));
	TRY(compare_children(before, after));
	long first = summed_runs(before), second = summed_runs(after);
	return first == second ? NULL
			       : error_new("runs of different commands are added up, so %ld before stand "
					   "against %ld after",
					   first, second);
}

// In the figure's own unit; 0 for a count that does not depend on the machine's pace.
static double assumed_noise(const struct diff *diff, const struct change *change)
{
	const char *column = diff->after.columns.items[change->column].name;
	size_t row = change->rows.after;
	const struct cell *unit = row == NO_ROW ? NULL : table_cell_named(&diff->after, row, "unit");
	const char *unit_name = unit && unit->kind == CELL_TEXT ? unit->text : "";
	double size = fabs(change->before.value);
	double second = ends_with(column, "_s") || !strcmp(column, "seconds") ? 1
			: !strcmp(unit_name, "ns")                            ? 1e9
									      : 0;
	bool is_paced =
		second > 0 || matches_any(unit_name, (const char *const[]){ "J", "W", "cycles", NULL });
	return is_paced ? ASSUMED_DRIFT * size + ASSUMED_WALK_S * sqrt(size * second) : 0;
}

static void rule(const struct diff *diff, const struct change *change, double threshold, size_t changes,
		 struct rulings *rulings)
{
	const struct figure *before = &change->before, *after = &change->after;
	double growth = after->value - before->value, allowed = threshold * fabs(before->value);
	double measured = figures_noise(before, after, NOISE_CHANCE / (double)changes);
	double noise = !isnan(measured) ? measured
					: fmax(assumed_noise(diff, change),
					       before->high - before->value + after->value - after->low);
	scoped(mem) char *sentence = change_describe(diff, change);
	if (growth > allowed && growth > noise)
		vec_push(&rulings->failures, take(sentence));
	else if (growth + noise > allowed && !rulings->doubt)
		rulings->doubt =
			eformat(isnan(measured) ? "one run cannot decide on %s, which may be noise; give "
						  "each side as a folder of several runs"
						: "these runs vary too much to decide on %s; add more",
				sentence);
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

struct error *gate_judge(const struct diff *diff, double threshold, bool with_rows, struct rulings *rulings)
{
	// Changes that could not be measured come last, and a gate that compared nothing must not pass.
	if (!table_rows(&diff->before) || !table_rows(&diff->after) || !diff->changes.count ||
	    diff->changes.items[0].verdict == VERDICT_NOT_MEASURED)
		return error_new("--fail-above needs a figure that both profiles have measured; "
				 "choose one with --column");
	scoped(vec) VEC(struct change) gated = { 0 };
	struct change total;
	if (diff_total(diff, &total))
		vec_push(&gated, total);
	double smallest = with_rows || !gated.count ? smallest_gated(diff) : INFINITY;
	vec_each (change, &diff->changes)
		if (change->after.value >= smallest)
			vec_push(&gated, *change);
	vec_each (change, &gated)
		rule(diff, change, threshold, gated.count, rulings);
	return NULL;
}

void drop_rulings(struct rulings *rulings)
{
	drop_strings(&rulings->failures);
	free(rulings->doubt);
}
