// thread_lines.h: each thread's part of the time at each sampled address, in all and by slice of time, until
// the addresses have lines.
#pragma once

#include "collect/session.h"
#include "profile/sliced.h"
#include "unwind/code.h"
#include "unwind/sample.h"

// Zero-initialised it is empty.
struct thread_lines {
	struct map by_site;
	struct sliced at_sites, at_lines;
	size_t parts;
	int64_t first_thread;
	bool has_several_threads;
};

void thread_lines_add(struct thread_lines *lines, struct session *session, const struct thread *thread,
		      const struct sample *sample, const struct sampled_site *site, double self_s,
		      double native_s);
// Adds the site's parts to its line in the table thread_line, unless only one thread was sampled.
void thread_lines_write(struct thread_lines *lines, struct profile *profile, const struct sampled_site *site,
			int64_t file, int line);
// The table sliced_line, for the sites that have been written.
void thread_lines_write_slices(struct thread_lines *lines, struct session *session);
void drop_thread_lines(struct thread_lines *lines);
