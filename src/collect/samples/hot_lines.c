#include "collect/samples/hot_lines.h"

#include <string.h>

#include "base/text.h"
#include "binary/go_table.h"
#include "binary/lines.h"
#include "collect/samples/fetched_names.h"
#include "profile/sources.h"

// A separate debug file is usually compressed, and inflating libc's takes longer than many programs run.
enum { FEWEST_SAMPLES_FOR_DEBUG_FILE = 100 };
#define LEAST_SHARE_FOR_DEBUG_FILE 0.2

struct hot_site {
	uint64_t address;
	const struct sampled_site *site;
};

struct hot_line {
	int64_t function, file, samples;
	int line;
	char *inlined;
	double self_s;
	const struct sampled_site *site;
};

typedef VEC(struct hot_site) hot_sites_t;
typedef VEC(struct hot_line) hot_lines_t;

static int by_address(const void *a, const void *b)
{
	return ORDER(((const struct hot_site *)a)->address, ((const struct hot_site *)b)->address);
}

static int by_place(const void *left, const void *right)
{
	const struct hot_line *a = left, *b = right;
	return ORDER(a->function, b->function) ?: ORDER(a->file, b->file) ?: ORDER(a->line, b->line) ?:
		strcmp(a->inlined ?: "", b->inlined ?: "");
}

static char *describe_inlining(struct inline_finder *finder, uint64_t address)
{
	inline_finder_seek(finder, address);
	char *text = NULL;
	vec_each (call, &finder->calls) {
		scoped(mem) char *outer = text;
		text = eformat("%s%s%s (%s:%d)", outer ?: "", outer ? " > " : "", call->name,
			       base_name(call->file ?: "?"), call->line);
	}
	return text;
}

static void find_lines(struct profile *profile, struct image *image, const hot_sites_t *sites,
		       hot_lines_t *lines)
{
	scoped(inline_finder) struct inline_finder finder = { .image = image };
	vec_each (hot, sites) {
		struct source_line line;
		if (!image_line_at(image, hot->address, &line))
			continue;
		scoped(mem) char *path = source_line_path(&line);
		vec_push(lines, { hot->site->function, profile_source_file(profile, path), hot->site->samples,
				  line.line, describe_inlining(&finder, hot->address), hot->site->self_s,
				  hot->site });
	}
}

static bool is_worth_reading(const struct session *session, struct image *image, int64_t samples,
			     int64_t all_samples)
{
	if (session->options->keep_source || !starts_with(image->path, "/usr/") ||
	    elf_section_named(image->elf, ".debug_info") || image_go_table(image))
		return samples > 0;
	return samples >= FEWEST_SAMPLES_FOR_DEBUG_FILE &&
	       (double)samples >= LEAST_SHARE_FOR_DEBUG_FILE * (double)all_samples;
}

static void write_lines(struct session *session, hot_lines_t *lines)
{
	vec_sort(lines, by_place);
	vec_each (line, lines) {
		struct hot_line *next = line + 1;
		if (next < lines->items + lines->count && !by_place(line, next)) {
			next->samples += line->samples;
			next->self_s += line->self_s;
		} else if (line->samples) {
			profile_write(session->profile,
				      "INSERT INTO sample_line VALUES (?, ?, ?, ?, ?, ?, ?)", session->run,
				      line->function, line->file, line->line, line->inlined, line->samples,
				      line->self_s);
		}
		free(line->inlined);
	}
}

// Lambdas, and the code of each package's __init__.py, are told apart by folder, file and first line.
static void note_python_namesakes(struct profile *profile)
{
	profile_write(
		profile,
		"INSERT OR IGNORE INTO namesake (function, defined_in) "
		"SELECT id, substr(path, length(rtrim(folder, replace(folder, '/', ''))) + 1) || ':' || "
		"address "
		"FROM (SELECT function.id, path, address, substr(path, 1, length(path) - length(module.name) "
		"- 1) "
		"AS folder, count(*) OVER (PARTITION BY function.name, module.name) AS uses FROM function "
		"JOIN module ON module.id = function.module JOIN module_language USING (module) "
		"WHERE language = 'Python') WHERE uses > 1");
}

void hot_lines_write(struct stack_tally *tally)
{
	struct session *session = tally->session;
	const struct codebook *book = &session->unwinder.book;
	int64_t all_samples = tally->samples;
	scoped(vec) hot_lines_t lines = { 0 };
	map_each (entry, &book->by_image) {
		const struct image_code *code = entry->pointer;
		scoped(vec) hot_sites_t sites = { 0 };
		int64_t samples = 0;
		map_each (known, &code->sites) {
			const struct sampled_site *site = known->pointer;
			if (site->samples)
				vec_push(&sites, { known->key, site });
			samples += site->samples;
		}
		vec_sort(&sites, by_address);
		scoped(image) struct image *fetched = fetch_names(session, code, all_samples);
		if (fetched || (samples && is_worth_reading(session, code->image, samples, all_samples)))
			find_lines(session->profile, fetched ?: code->image, &sites, &lines);
	}
	map_each (entry, &book->source_lines) {
		const struct sampled_site *site = entry->pointer;
		if (site->samples || site->calling_samples)
			vec_push(&lines, { site->function, site->file, site->samples, site->line, NULL,
					   site->self_s, site });
		if (site->calling_samples)
			profile_write(session->profile, "INSERT INTO calling_line VALUES (?, ?, ?, ?, ?, ?)",
				      session->run, site->function, site->file, site->line,
				      site->calling_samples, site->calling_s);
	}
	vec_each (line, &lines)
		thread_lines_write(&tally->lines, session->profile, line->site, line->file, line->line);
	thread_lines_write_slices(&tally->lines, session);
	write_lines(session, &lines);
	if (book->source_modules.count)
		note_python_namesakes(session->profile);
}
