#include "collect/samples/thread_lines.h"

#include <math.h>

enum { MOST_PARTS = 100000 }; // Later ones go to the pooled thread.
enum { FIRST_STEP_US = 4000, MOST_CELLS = 1 << 16, FIGURES = 2 };

struct part {
	int64_t thread;
	double self_s, native_s;
	struct series *series;
};

typedef VEC(struct part) parts_t;

static struct part *find_part(const parts_t *parts, int64_t thread)
{
	vec_each (part, parts)
		if (part->thread == thread)
			return part;
	return NULL;
}

void thread_lines_add(struct thread_lines *lines, struct session *session, const struct thread *thread,
		      const struct sample *sample, const struct sampled_site *site, double self_s,
		      double native_s)
{
	if (!lines->parts)
		lines->at_sites = (struct sliced){ FIGURES, FIRST_STEP_US, MOST_CELLS };
	struct map_entry *entry = map_insert(&lines->by_site, (uintptr_t)site);
	if (!entry->pointer)
		entry->pointer = ecalloc(1, sizeof(parts_t));
	parts_t *parts = entry->pointer;
	int64_t owner = thread->id;
	lines->first_thread = lines->first_thread ?: owner;
	lines->has_several_threads |= owner != lines->first_thread;
	if (lines->parts >= MOST_PARTS && !find_part(parts, owner))
		owner = tasks_pooled_thread(&session->tasks);
	struct part *part = find_part(parts, owner);
	if (!part) {
		part = vec_push(parts, { .thread = owner });
		part->series =
			sliced_series(&lines->at_sites, (struct series_key){ { (int64_t)lines->parts++ } });
	}
	part->self_s += self_s;
	part->native_s += native_s;
	sliced_add(&lines->at_sites, part->series, sample->time, sample->time,
		   (double[FIGURES]){ 1e6 * self_s, 1e6 * native_s });
}

void thread_lines_write(struct thread_lines *lines, struct profile *profile, const struct sampled_site *site,
			int64_t file, int line)
{
	const parts_t *parts = map_pointer(&lines->by_site, (uintptr_t)site);
	if (!parts)
		return;
	lines->at_lines.figures = FIGURES;
	lines->at_lines.step_us = lines->at_sites.step_us;
	vec_each (part, parts) {
		struct series_key key = { { part->thread, site->function, file, line } };
		sliced_add_series(&lines->at_lines, sliced_series(&lines->at_lines, key), part->series);
	}
	if (!lines->has_several_threads)
		return;
	vec_each (part, parts)
		profile_write(profile,
			      "INSERT INTO thread_line VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE "
			      "SET self_us = self_us + ?5, native_us = native_us + ?6",
			      part->thread, site->function, file, line, llround(1e6 * part->self_s),
			      llround(1e6 * part->native_s));
}

void thread_lines_write_slices(struct thread_lines *lines, struct session *session)
{
	struct profile *profile = session->profile;
	bool is_rank = profile_write(profile, "SELECT rank NOT NULL FROM run WHERE id = ?", session->run);
	if (!sliced_fit(&lines->at_lines, is_rank ? sliced_job_ranks(profile) : 1))
		return;
	vec_each (series, &lines->at_lines.series) {
		const int64_t *key = (*series)->key.parts;
		sliced_write(&lines->at_lines, *series, profile,
			     "INSERT INTO sliced_line VALUES (?, ?, ?, ?, ?, ?, ?, ?)", key[0], key[1],
			     key[2], key[3]);
	}
}

void drop_thread_lines(struct thread_lines *lines)
{
	drop_sliced(&lines->at_sites);
	drop_sliced(&lines->at_lines);
	map_each (entry, &lines->by_site)
		vec_free((parts_t *)entry->pointer);
	drop_map_and_values(&lines->by_site);
}
