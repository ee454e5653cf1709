#include "collect/probes/listing.h"

#include <sys/sysinfo.h>

#include "binary/libraries.h"
#include "collect/probes/selection.h"
#include "launch/environment.h"
#include "patch/plan.h"
#include "patch/planning.h"

struct listing {
	struct selection selection;
	VEC(struct image *) images;
	function_visitor *visit;
	void *context;
};

static void drop_listing(struct listing *listing)
{
	drop_selection(&listing->selection);
	vec_each (image, &listing->images)
		image_close(*image);
	vec_free(&listing->images);
}

static void show(const struct listing *listing, const struct image *image, const struct symbol *symbol,
		 const char *probe, const char *reason)
{
	scoped(mem) char *name = symbol_display_name(symbol);
	listing->visit(listing->context,
		       &(struct listed_function){ name, image->name, probe, reason, symbol->size });
}

static void list_module(struct listing *listing, struct image *image)
{
	bool *chosen = selection_choose(&listing->selection, image);
	if (!chosen)
		return;
	scoped(plan) struct plan plan = { 0 };
	plan_module(
		&plan, image,
		(struct plan_order){ chosen, .times = true, .is_whole = true, .scan.threads = get_nprocs() });
	vec_each (probe, &plan.probes)
		show(listing, image, probe->symbol, probe->untimed ? "counted" : "timed", probe->untimed);
	vec_each (refusal, &plan.refusals)
		show(listing, image, refusal->symbol, "no", refusal->reason);
}

struct error *list_functions(const char *executable, const struct record_options *options,
			     function_visitor *visit, void *context, strings_t *notices)
{
	scoped(listing) struct listing listing = { .visit = visit, .context = context };
	TRY(selection_init(&listing.selection, options));
	struct image *image = NULL;
	TRY(image_open(executable, &image));
	vec_push(&listing.images, image);
	if (image_symbols(image)->stripped)
		vec_push(notices, eformat(STRIPPED_NOTICE, image->name));
	scoped(strings) strings_t environment = environment_inherit();
	// Not the loader that the program names, which could be anything.
	scoped(strings) strings_t libraries = linked_libraries(SYSTEM_LOADER, executable, &environment);
	vec_each (library, &libraries) {
		scoped(mem) char *path = realpath(*library, NULL);
		scoped(error) struct error *error = image_open(path ?: *library, &image);
		if (error)
			vec_push(notices, estrdup(error_message(error)));
		else
			vec_push(&listing.images, image);
	}
	vec_each (opened, &listing.images)
		list_module(&listing, *opened);
	scoped(vec) strings_t complaints = selection_complaints(&listing.selection, true);
	vec_each (complaint, &complaints)
		vec_push(notices, *complaint);
	return NULL;
}
