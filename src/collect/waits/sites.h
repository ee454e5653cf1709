// sites.h: the call stacks that threads wait in: what each waits for, and whether that is for work or within
// it.
//
// Past a limit, a site's new objects are all "(others)".
#pragma once

#include "collect/session.h"
#include "collect/waits/cause.h"

struct wait_site;

// A stack and an object. It lasts as long as the sites do.
struct wait {
	struct wait_site *site;
	int64_t stack;             // see wait_row()
	struct call_stack *unread; // kept until its inlined calls have been read
	double seconds;
	const struct sampled_site *call; // that the site's function was seen in most; may be NULL
	int votes;
	char object[];
};

// Start with { session }.
struct sites {
	struct session *session;
	struct map by_frames, waits;
	struct map by_row; // each site has several, as its inlined calls become known
};

// Where one thread has waited. Zero-initialised it is empty.
struct visitor {
	struct map sites;
	struct wait_site *outermost; // of those where it might be idle
	bool is_awaited;             // the command, or another thread, waits for its end
};

// A stack of no frames stands for one that could not be read.
struct wait *sites_find(struct sites *sites, const struct call_stack *stack, const struct cause *cause);
// Its stack's row, which ends in the kind. That changes once, if its inlined calls were not known at first.
int64_t wait_row(struct sites *sites, struct wait *wait);
// The row of a stack of just this one function, such as "[ready]".
int64_t sites_bare_stack(struct sites *sites, const char *name);

void site_visit(struct wait_site *site, struct visitor *visitor);
// The visitor has spent so much more time there, or for NULL on a core.
void site_add_time(struct wait_site *site, const struct visitor *visitor, double seconds);

void sites_write(struct sites *sites);
// For the end of the run.
void sites_write_lines(struct sites *sites);
void drop_wait_sites(struct sites *sites);
