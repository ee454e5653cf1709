// course.h: what a process's sites allocate and hold, by slice of time. Pure, but for writing it.
//
// Each slice also keeps how far every site had grown when the heap was at its highest in that slice, so a
// peak that comes and goes within one is not lost. The heap's height is here the sum over its sites.
#pragma once

#include "profile/sliced.h"

// As in the table sliced_heap.
enum course_figure {
	COURSE_ALLOCATIONS,
	COURSE_ALLOCATED,
	COURSE_SHORT_LIVED,
	COURSE_GROWTH,
	COURSE_RISE,
	COURSE_FIGURES
};

typedef const double course_amounts_t[COURSE_FIGURES];

// Zeroed, it is of a site that has done nothing.
struct site_course {
	struct series *series;
	bool has_moved;
};

struct heap_course;

struct heap_course *course_create(void);
// `site` stays where it is, and `amounts` leave COURSE_RISE at 0. A time before the last one counts as that.
void course_add(struct heap_course *course, struct site_course *site, struct series_key key, double time,
		course_amounts_t amounts);
// Keys are a stack and a holder.
void course_write(struct heap_course *course, struct profile *profile, int64_t process);
void course_free(struct heap_course *course);
