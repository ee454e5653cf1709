#include "collect/heap/course.h"

#include <sys/param.h>

enum { FIRST_STEP_US = 1000, MOST_CELLS = 1 << 15 };

struct heap_course {
	struct sliced sliced;
	struct series *whole;            // all sites together
	VEC(struct site_course *) sites; // those that have a series
	VEC(struct site_course *) moved; // since the last peak
	double now;
};

static void note_move(struct heap_course *course, struct site_course *site)
{
	if (!site->has_moved)
		vec_push(&course->moved, site);
	site->has_moved = true;
}

// Of two slices that become one, the higher peak stays.
static void choose_peaks(struct sliced *sliced)
{
	struct heap_course *course = (struct heap_course *)sliced;
	struct map lead = { 0 }; // by pair of slices: how far the second's peak is above the first's
	series_each_cell (cell, sliced, course->whole) {
		const double *figures = cell + 1;
		uint64_t slice = (uint64_t)cell[0];
		map_insert(&lead, slice / 2)->real +=
			slice % 2 ? figures[COURSE_RISE] : figures[COURSE_GROWTH] - figures[COURSE_RISE];
	}
	vec_each (series, &sliced->series)
		series_each_cell (cell, sliced, *series) {
			double *figures = cell + 1;
			uint64_t slice = (uint64_t)cell[0];
			bool is_second_higher = map_insert(&lead, slice / 2)->real > 0;
			if (is_second_higher != slice % 2)
				figures[COURSE_RISE] = is_second_higher ? figures[COURSE_GROWTH] : 0;
		}
	drop_map(&lead);
	vec_each (site, &course->sites)
		note_move(course, *site);
}

struct heap_course *course_create(void)
{
	struct heap_course *course = ecalloc(1, sizeof(*course));
	course->sliced = (struct sliced){ COURSE_FIGURES, FIRST_STEP_US, MOST_CELLS, choose_peaks };
	course->whole = sliced_series(&course->sliced, (struct series_key){ { -1 } });
	return course;
}

// Only the sites that have moved are visited, so a heap that keeps growing costs no more than any other.
static void note_peak(struct heap_course *course, double *whole)
{
	whole[COURSE_RISE] = whole[COURSE_GROWTH];
	vec_each (site, &course->moved) {
		double *latest = series_latest(&course->sliced, (*site)->series);
		if (latest[-1] == whole[-1])
			latest[COURSE_RISE] = latest[COURSE_GROWTH];
		(*site)->has_moved = false;
	}
	course->moved.count = 0;
}

void course_add(struct heap_course *course, struct site_course *site, struct series_key key, double time,
		course_amounts_t amounts)
{
	struct sliced *sliced = &course->sliced;
	if (!site->series) {
		site->series = sliced_series(sliced, key);
		vec_push(&course->sites, site);
	}
	course->now = MAX(course->now, time);
	sliced_add(sliced, site->series, course->now, course->now, amounts);
	sliced_add(sliced, course->whole, course->now, course->now, amounts);
	note_move(course, site);
	double *whole = series_latest(sliced, course->whole);
	if (whole[COURSE_GROWTH] > whole[COURSE_RISE])
		note_peak(course, whole);
}

void course_write(struct heap_course *course, struct profile *profile, int64_t process)
{
	if (!sliced_fit(&course->sliced, sliced_job_ranks(profile)))
		return;
	vec_each (site, &course->sites) {
		const struct series *series = (*site)->series;
		sliced_write(&course->sliced, series, profile,
			     "INSERT INTO sliced_heap VALUES (?, ?, ?, ?, ?, ?, ?)", process,
			     series->key.parts[0], series->key.parts[1]);
	}
}

void course_free(struct heap_course *course)
{
	if (!course)
		return;
	drop_sliced(&course->sliced);
	vec_free(&course->sites);
	vec_free(&course->moved);
	free(course);
}
