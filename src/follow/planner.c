#include "follow/planner.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/invariant.h"
#include "base/log.h"
#include "base/thread.h"
#include "patch/planning.h"

// Until there are measurements to outweigh it.
#define FIRST_GUESS_BYTES 200e3
#define FIRST_GUESS_S 0.003

uint64_t code_size_of(const struct image *image)
{
	uint64_t size = 0;
	vec_each (segment, &image->segments)
		size += segment->executable ? segment->file_size : 0;
	return size;
}

static intercepts_t choose_intercepts(const struct planned_module *planned)
{
	intercepts_t intercepts = { 0 };
	for (uint32_t left = planned->interceptors; left; left &= left - 1) {
		const struct interceptor *owner = planned->planner->interceptors->items[__builtin_ctz(left)];
		owner->choose(owner->context, planned->module->image, &intercepts);
		vec_each (intercept, &intercepts)
			intercept->owner = intercept->owner ?: owner;
	}
	return intercepts;
}

static void *make_plan(void *context)
{
	struct planned_module *planned = context;
	struct planner *planner = planned->planner;
	struct image *image = planned->module->image;
	double began = clock_own_cpu();
	plan_module(&planned->plan, image,
		    (struct plan_order){ planner->choose(planner->choice_context, image),
					 planner->times,
					 planned->is_whole,
					 { planned->threads, &planner->is_closing },
					 choose_intercepts(planned) });
	planned->parks_threads = may_park_threads(image);
	planned->seconds = clock_own_cpu() - began;
	LOG("follow", "planned %s in %.2f ms: %zu hooks, %zu of %zu probes", image->name,
	    1e3 * planned->seconds, (size_t)planned->plan.hooks, planned->plan.probes.count,
	    planned->plan.wanted);
	__atomic_store_n(&planned->is_done, true, __ATOMIC_RELEASE);
	eventfd_write(planner->wakeup, 1);
	return NULL;
}

static void collect(struct planner *planner, bool waits)
{
	for (size_t i = planner->busy.count; i--;) {
		struct planned_module *planned = planner->busy.items[i];
		if (!waits && !__atomic_load_n(&planned->is_done, __ATOMIC_ACQUIRE))
			continue;
		if (planned->thread)
			pthread_join(planned->thread, NULL);
		INVARIANT(planned->state == PLANNING && planned->is_done);
		planned->state = PLANNED;
		vec_swap_remove(&planner->busy, i);
		if (planned->plan.wanted) {
			planner->timed_bytes += (double)code_size_of(planned->module->image);
			planner->timed_seconds += planned->seconds;
		}
	}
}

static void on_wakeup(void *context)
{
	struct planner *planner = context;
	eventfd_t rings;
	eventfd_read(planner->wakeup, &rings);
	planner->on_planned(planner->context);
}

struct error *planner_open(struct planner *planner, struct loop *loop)
{
	planner->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (planner->wakeup < 0)
		return error_os(errno, "create an event");
	planner->timed_bytes = FIRST_GUESS_BYTES;
	planner->timed_seconds = FIRST_GUESS_S;
	loop_watch(loop, planner->wakeup, on_wakeup, planner);
	return NULL;
}

struct planned_module *planner_find(struct planner *planner, struct module *module)
{
	struct map_entry *entry = map_insert(&planner->modules, (uintptr_t)module);
	if (!entry->pointer) {
		struct planned_module *planned = entry->pointer = ecalloc(1, sizeof(*planned));
		*planned =
			(struct planned_module){ .module = module,
						 .planner = planner,
						 .switches_contexts = imports_context_switch(module->image) };
		vec_each (item, planner->interceptors)
			planned->interceptors |= (*item)->concerns((*item)->context, module->image)
						 << (item - planner->interceptors->items);
	}
	return entry->pointer;
}

void planner_start(struct planner *planner, struct planned_module *planned, bool is_whole, int threads)
{
	if (planned->state != UNPLANNED)
		return;
	planned->state = PLANNING;
	planned->is_whole = is_whole;
	planned->threads = threads;
	vec_push(&planner->busy, planned);
	if (thread_start(&planned->thread, make_plan, planned)) {
		planned->thread = 0;
		make_plan(planned);
	}
}

double planner_foresee(const struct planner *planner, const struct planned_module *planned)
{
	return (double)code_size_of(planned->module->image) * planner->timed_seconds / planner->timed_bytes;
}

void planner_collect(struct planner *planner)
{
	collect(planner, false);
}

void planner_finish(struct planner *planner)
{
	collect(planner, true);
}

void planner_stop(struct planner *planner)
{
	__atomic_store_n(&planner->is_closing, true, __ATOMIC_RELAXED);
	collect(planner, true);
}

void drop_planner(struct planner *planner)
{
	planner_stop(planner);
	map_each (entry, &planner->modules)
		drop_plan(&((struct planned_module *)entry->pointer)->plan);
	drop_map_and_values(&planner->modules);
	vec_free(&planner->busy);
	if (planner->wakeup > 0)
		close(planner->wakeup);
}
