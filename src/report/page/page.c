#include "report/page/page.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/random.h>

#include "base/text.h"
#include "profile/views.h"
#include "report/diff/diff.h"
#include "report/page/piece.h"

enum { MOST_VIEW_ROWS = 50000, MOST_FUNCTIONS = 250000, MOST_BLOCK_ROWS = 1500000 };

extern const struct embedded_file page_style[], page_loader[], page_modules[];

// The building blocks that the page draws from, as it is and of an earlier profile.
static const char *const blocks[] = { "_page_*", "_timeline_*", "_sliced_*", NULL };
// Views by thread, process or run; see web/lib/split_views.js. With one thread there is nothing to select,
// but for a range of time in MPI.
static const char *const splits[] = { "_split_*", NULL };
static const char *const weights[] = { "_weight_*", NULL };
static const char *const earlier_blocks[] = { "_page_functions", "_page_stacks", "_page_frames",
					      "_page_launches",  "_page_runs",   NULL };
// The page works these out from the blocks, which are a fraction of their size.
static const char *const derived_views[] = { "call-tree",      "callers",           "callees",
					     "counter-series", "_timeline_elapsed", NULL };
// Their rows are moments or trials, which have no counterpart in another run.
static const char *const incomparable_views[] = { "levels", "overhead", "trials", NULL };

static struct error *write_query(struct profile *profile, const char *name, const char *query, FILE *out)
{
	scoped(mem) char *sql = eformat("%s LIMIT %d", query, MOST_BLOCK_ROWS + 1);
	scoped(table) struct table table = { 0 };
	TRY(table_from_query(profile, sql, &table));
	piece_write(name, "", &table, MOST_BLOCK_ROWS, out);
	return NULL;
}

static struct error *write_block(struct profile *profile, const struct embedded_file *block,
				 const char *prefix, FILE *out)
{
	scoped(mem) char *sql = eformat("SELECT * FROM %s", block->name);
	scoped(mem) char *name = eformat("%s%s", prefix, block->name + 1);
	return write_query(profile, name, sql, out);
}

// The sums over all threads stand apart, as those by thread can be too many for a page.
static struct error *write_weight(struct profile *profile, const struct embedded_file *weight,
				  const char *prefix, FILE *out)
{
	scoped(mem) char *name = eformat("%sweight/%s", prefix, weight->name + strlen("_weight_"));
	scoped(mem) char *sums = eformat(
		"SELECT stack, total(value) AS amount, total(samples) AS samples FROM %s GROUP BY stack",
		weight->name);
	TRY(write_query(profile, name, sums, out));
	scoped(mem) char *threads_name = eformat("%s/threads", name);
	scoped(mem) char *by_thread = eformat("SELECT thread, stack, value AS amount, samples FROM %s WHERE "
					      "(SELECT count(*) FROM thread) > 1",
					      weight->name);
	return *prefix ? NULL : write_query(profile, threads_name, by_thread, out);
}

// With one process or one thread, these large views only repeat `functions`.
static struct error *only_repeats(struct profile *profile, const char *view, bool *repeats)
{
	const char *sql = !strcmp(view, "functions-by-process")  ? "SELECT 1 FROM process LIMIT 2"
			  : !strcmp(view, "functions-by-thread") ? "SELECT 1 FROM thread LIMIT 2"
								 : NULL;
	scoped(table) struct table owners = { 0 };
	if (sql)
		TRY(table_from_query(profile, sql, &owners));
	*repeats = table_rows(&owners) == 1;
	return NULL;
}

static struct error *write_view(struct profile *profile, const struct embedded_file *view, FILE *out)
{
	scoped(mem) char *name = eformat("view/%s", view->name);
	size_t most = strcmp(view->name, "functions") ? MOST_VIEW_ROWS : MOST_FUNCTIONS;
	scoped(table) struct table table = { 0 };
	TRY(table_from_view(profile, &(struct view_request){ .view = view->name, .top = most + 1 }, &table));
	piece_write(name, view_description(view).text, &table, most, out);
	return NULL;
}

static struct error *write_changes_in(struct diff *diff, const struct embedded_file *view, const char *column,
				      FILE *out)
{
	scoped(mem) char *name = eformat("diff/%s/%s", view->name, column ? column : "all");
	scoped(table) struct table table = { 0 };
	TRY(diff_compare(diff, column));
	diff_to_table(diff, MOST_VIEW_ROWS + 1, &table);
	piece_write(name, view_description(view).text, &table, MOST_VIEW_ROWS, out);
	return NULL;
}

static bool is_shown(const struct table *table, size_t column)
{
	vec_each (shown, &table->text_columns)
		if (*shown == column)
			return true;
	return !table->text_columns.count;
}

// A main view is compared in each column that its text report shows, and any other in its default one.
static struct error *write_changes(struct profile *before, struct profile *after,
				   const struct embedded_file *view, FILE *out)
{
	scoped(diff) struct diff diff = { 0 };
	TRY(diff_match(before, after, &(struct view_request){ .view = view->name }, &diff));
	if (diff.after.as_record)
		return write_changes_in(&diff, view, NULL, out);
	bool is_main = *view_attribute(view, "overview").text;
	vec_each (column, &diff.measured)
		if (column == diff.measured.items || (is_main && is_shown(&diff.after, *column)))
			TRY(write_changes_in(&diff, view, diff.after.columns.items[*column].name, out));
	return NULL;
}

static void write_names(const struct page_subject *subject, const struct page_subject *before, FILE *out)
{
	scoped(table) struct table names = { 0 };
	table_add_column(&names, "profile");
	table_add_column(&names, "before");
	table_add_text(&names, base_name(subject->name));
	table_add_text(&names, before ? base_name(before->name) : NULL);
	piece_write("names", "", &names, 1, out);
}

static struct error *write_data(const struct page_subject *subject, const struct page_subject *before,
				FILE *out)
{
	write_names(subject, before, out);
	scoped(table) struct table threads = { 0 };
	TRY(table_from_query(subject->profile,
			     "SELECT 1 FROM thread UNION ALL SELECT 1 FROM sliced_mpi_call UNION ALL SELECT "
			     "1 FROM sliced_region LIMIT 2",
			     &threads));
	for (const struct embedded_file *view = view_files; view->name; view++) {
		if (matches_any(view->name, derived_views))
			continue;
		if (matches_any(view->name, weights))
			TRY(write_weight(subject->profile, view, "", out));
		if (before && matches_any(view->name, weights))
			TRY(write_weight(before->profile, view, "before/", out));
		if (matches_any(view->name, blocks) ||
		    (table_rows(&threads) > 1 && matches_any(view->name, splits)))
			TRY(write_block(subject->profile, view, "", out));
		if (before && matches_any(view->name, earlier_blocks))
			TRY(write_block(before->profile, view, "before/", out));
		bool repeats;
		TRY(only_repeats(subject->profile, view->name, &repeats));
		if (!view_is_public(view) || repeats)
			continue;
		TRY(write_view(subject->profile, view, out));
		if (before && !matches_any(view->name, incomparable_views))
			TRY(write_changes(before->profile, subject->profile, view, out));
	}
	return NULL;
}

// Text from the profile is only ever data. Behind that stands the policy: the page can reach no address, turn
// no string into markup, and run no script but the loader, whose nonce the profile's maker cannot know.
struct error *page_write(const struct page_subject *subject, const struct page_subject *before, FILE *out)
{
	uint64_t nonce;
	if (getrandom(&nonce, sizeof(nonce), 0) != sizeof(nonce))
		return error_os(errno, "get a random number");
	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; base-uri 'none'; "
		"form-action 'none'; style-src 'unsafe-inline'; script-src 'nonce-%016" PRIx64 "' blob:; "
		"require-trusted-types-for 'script'\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n" PAGE_SIGNATURE
			TARE_VERSION "\">\n"
		"<title>tare</title>\n<style>\n%s</style>\n</head>\n<body>\n"
		"<noscript>This page needs JavaScript. 'tare report' shows the same tables as "
		"text.</noscript>\n",
		nonce, page_style->text);
	TRY(write_data(subject, before, out));
	for (const struct embedded_file *module = page_modules; module->name; module++)
		fprintf(out, "<script type=\"text/plain\" data-module=\"%s\">%s</script>\n", module->name,
			module->text);
	fprintf(out, "<script nonce=\"%016" PRIx64 "\">%s</script>\n</body>\n</html>\n", nonce,
		page_loader->text);
	return NULL;
}
