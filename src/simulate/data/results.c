#include "simulate/data/results.h"

#include "simulate/data/advice.h"
#include "simulate/data/names.h"
#include "simulate/tally.h"

enum {
	MOST_LINES = 10000, // The lesser ones are added up by object.
	REFS_PER_MISS = 20, // What a miss is worth in that choice.
	LEAST_MOVES_SEEN = 200,
	LEAST_REUSES_SEEN = 50,
};

// The smallest cache without sets that would keep most of the object's lines until they are used again.
static uint64_t sufficient_bytes(const struct saving *saving, uint32_t object)
{
	const struct data_run *run = saving->state;
	if (object >= run->reuse.count)
		return 0;
	const uint32_t *misses = run->reuse.items[object].misses;
	uint64_t total = 0, within = 0;
	for (unsigned tier = 0; tier <= REUSE_TIERS; tier++)
		total += misses[tier];
	struct geometry first = saving->model->levels[LEVEL_D1];
	for (unsigned tier = 0; tier < REUSE_TIERS && total >= LEAST_REUSES_SEEN; tier++) {
		uint64_t bytes = ((uint64_t)REUSE_FIRST_LINES << tier) * first.line;
		within += misses[tier];
		if ((double)within >= SUFFICIENT_SHARE * (double)total && bytes > first.size)
			return bytes;
	}
	return 0;
}

struct writer {
	const struct saving *saving;
	const struct data_objects *objects;
	struct named_object {
		int64_t row;
		struct object_name name;
		struct data_figures all, lesser;
		bool has_advice;
	} * named; // By object.
};

static void name_objects(struct writer *writer)
{
	enum { SEVERAL = 1 };
	struct locator *locator = writer->saving->locator;
	scoped(map) struct map callers = { 0 }; // A hash of them, by that of the name.
	vec_each (line, &writer->saving->tally->data) {
		struct object_name *name = &writer->named[line->key.object].name;
		if (name->name)
			continue;
		*name = object_name(writer->objects, &writer->objects->all.items[line->key.object], locator);
		struct map_entry *entry = map_insert(&callers, hash_text(name->name));
		uint64_t hash = hash_text(name->callers ?: "");
		entry->number = entry->number && entry->number != hash ? SEVERAL : hash;
	}
	for (struct named_object *named = writer->named; named < writer->named + writer->objects->all.count;
	     named++)
		if (named->name.name && map_find(&callers, hash_text(named->name.name))->number == SEVERAL)
			object_name_add_caller(&named->name);
}

static struct named_object *write_object(struct writer *writer, uint32_t number)
{
	static const char *const kinds[] = { "other", "stack", "file", "variable", "heap", "mapping" };
	const struct saving *saving = writer->saving;
	const struct object *object = &writer->objects->all.items[number];
	struct named_object *named = &writer->named[number];
	if (named->row)
		return named;
	if (!named->name.name)
		named->name = object_name(writer->objects, object, saving->locator);
	uint64_t fits = sufficient_bytes(saving, number);
	named->row = profile_write(
		saving->profile, "INSERT INTO cache_object VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", saving->run,
		kinds[object->kind], named->name.name, named->name.callers,
		sql_id(named->name.module ? module_id(named->name.module) : 0),
		sql_integer_if(object->bytes, (int64_t)object->bytes), sql_integer_if(fits, (int64_t)fits));
	return named;
}

static void write_line(const struct saving *saving, int64_t object, struct source_place place,
		       const struct data_figures *figures)
{
	double line = saving->model->levels[LEVEL_D1].line;
	profile_write(saving->profile,
		      "INSERT INTO cache_data VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
		      "?, ?, ?, ?)",
		      object, sql_id(place.function), sql_id(place.file),
		      sql_integer_if(place.file, place.line), figures->refs[0], figures->misses[0],
		      figures->last_misses[0], figures->refs[1], figures->misses[1], figures->last_misses[1],
		      figures->all_refs.low, figures->all_refs.high, figures->cold_misses,
		      figures->conflicts.value, figures->conflicts.low, figures->conflicts.high,
		      (int64_t)line * (int64_t)(figures->misses[0] + figures->misses[1]),
		      (int64_t)line * (int64_t)figures->sampled_misses, line * figures->used_lines.value,
		      line * figures->used_lines.low, line * figures->used_lines.high,
		      sql_integer_if(figures->stride, figures->stride));
}

static double importance(const struct data_figures *figures)
{
	return figures->all_refs.value + REFS_PER_MISS * (double)(figures->misses[0] + figures->misses[1]);
}

static int most_important_first(const void *left, const void *right)
{
	return ORDER(importance(&(*(const struct data_line *const *)right)->figures),
		     importance(&(*(const struct data_line *const *)left)->figures));
}

static void write_lines(struct writer *writer, struct adviser *adviser)
{
	const struct saving *saving = writer->saving;
	scoped(vec) VEC(const struct data_line *) sorted = { 0 };
	vec_each (line, &saving->tally->data)
		vec_push(&sorted, line);
	vec_sort(&sorted, most_important_first);
	for (size_t i = 0; i < sorted.count; i++) {
		const struct data_line *line = sorted.items[i];
		struct named_object *object = write_object(writer, line->key.object);
		data_figures_add(&object->all, &line->figures);
		if (i >= MOST_LINES) {
			data_figures_add(&object->lesser, &line->figures);
			continue;
		}
		write_line(saving, object->row, line->key.place, &line->figures);
		if (writer->objects->all.items[line->key.object].kind != OBJECT_OTHER)
			object->has_advice |=
				advise_on_line(adviser, object->name.name, line->key.place, &line->figures,
					       sufficient_bytes(saving, line->key.object));
	}
	for (uint32_t number = 0; number < writer->objects->all.count; number++) {
		struct named_object *object = &writer->named[number];
		if (object->lesser.all_refs.value > 0)
			write_line(saving, object->row, (struct source_place){ 0 }, &object->lesser);
		if (object->row && !object->has_advice &&
		    writer->objects->all.items[number].kind != OBJECT_OTHER)
			advise_on_size(adviser, object->name.name, &object->all,
				       sufficient_bytes(saving, number));
	}
}

// Instructions come in copies, so pairs are put together by their source lines.
struct shared_lines {
	struct {
		struct source_place places[2];
		uint64_t objects[2], is_true;
	} key;
	struct sharing_count count;
	const struct shared_pair *busiest;
};

static void write_sharing(struct writer *writer, const struct shared_lines *shared, struct adviser *adviser)
{
	const struct saving *saving = writer->saving;
	const struct source_place *places = shared->key.places;
	const int64_t *offsets = shared->busiest->offsets;
	const struct named_object *objects[2] = { write_object(writer, shared->key.objects[0]),
						  write_object(writer, shared->key.objects[1]) };
	uint64_t within = saving->model->levels[LEVEL_D1].line - 1;
	int64_t id = profile_write(saving->profile, "INSERT INTO cache_sharing VALUES (NULL, ?, ?, ?)",
				   saving->run, shared->key.is_true ? "true" : "false", shared->count.moves);
	for (unsigned side = 0; side < 2; side++) {
		profile_write(saving->profile, "INSERT INTO cache_sharer VALUES (?, ?, ?, ?, ?, ?, ?, ?)", id,
			      side, objects[side]->row, sql_integer_if(offsets[side] >= 0, offsets[side]),
			      shared->busiest->addresses[side] & within, places[side].function,
			      sql_id(places[side].file),
			      sql_integer_if(places[side].file, places[side].line));
	}
	if (!shared->key.is_true)
		advise_on_false_sharing(adviser,
					(const char *[]){ objects[0]->name.name, objects[1]->name.name },
					offsets, places, shared->count.moves);
}

static int most_moves_first(const void *left, const void *right)
{
	return ORDER(((const struct shared_lines *)right)->count.moves,
		     ((const struct shared_lines *)left)->count.moves);
}

static void write_pairs(struct writer *writer, struct adviser *adviser)
{
	const struct data_run *run = writer->saving->state;
	struct locator *locator = writer->saving->locator;
	SUMS(struct shared_lines) all = { 0 };
	vec_each (pair, &run->pairs) {
		const struct sharer *sides = pair->key.sides;
		struct shared_lines *shared = sums_row(&all, { { locator_place(locator, sides[0].code),
								 locator_place(locator, sides[1].code) },
							       { sides[0].object, sides[1].object },
							       pair->key.is_true });
		shared->count.moves += pair->count.moves;
		shared->count.seen += pair->count.seen;
		if (!shared->busiest || pair->count.moves > shared->busiest->count.moves)
			shared->busiest = pair;
	}
	vec_sort(&all, most_moves_first);
	vec_each (shared, &all)
		if (shared->count.seen >= LEAST_MOVES_SEEN)
			write_sharing(writer, shared, adviser);
	sums_free(&all);
}

void data_results_save(const struct saving *saving)
{
	const struct data_run *run = saving->state;
	// The profile holds this run alone.
	profile_write(saving->profile, "DELETE FROM cache_sharer");
	profile_write(saving->profile, "DELETE FROM cache_sharing");
	profile_write(saving->profile, "DELETE FROM cache_data");
	profile_write(saving->profile, "DELETE FROM cache_object");
	struct writer writer = { saving, &run->objects,
				 ecalloc(run->objects.all.count, sizeof(*writer.named)) };
	scoped(adviser) struct adviser adviser = { saving };
	name_objects(&writer);
	write_lines(&writer, &adviser);
	write_pairs(&writer, &adviser);
	adviser_write(&adviser);
	for (size_t i = 0; i < run->objects.all.count; i++)
		drop_object_name(&writer.named[i].name);
	free(writer.named);
}
