#include "simulate/data/advice.h"

#include <inttypes.h>

#include "base/units.h"

// Advice must save this many misses, and this share of all in D1.
#define LEAST_SAVED 1000
#define LEAST_SHARE 0.01

static bool is_worth_it(const struct adviser *adviser, double saved)
{
	const uint64_t *totals = adviser->saving->totals;
	return saved >= fmax(LEAST_SAVED, LEAST_SHARE * (double)(totals[D1MR] + totals[D1MW]));
}

static struct quantity about(double count)
{
	double unit = pow(10, fmax(floor(log10(fmax(count, 1))) - 1, 0));
	return format_count((int64_t)(round(count / unit) * unit));
}

// Takes the texts. Of several on one subject, the first is the weightiest.
static void add(struct adviser *adviser, struct piece_of_advice piece)
{
	vec_each (earlier, &adviser->pieces) {
		if (strcmp(earlier->kind, piece.kind) != 0 || strcmp(earlier->subject, piece.subject) != 0)
			continue;
		earlier->saved += piece.saved;
		free(piece.subject);
		free(piece.evidence);
		free(piece.remedy);
		return;
	}
	vec_push(&adviser->pieces, piece);
}

// How many of a cache's sets a walk with this stride reaches.
static uint64_t sets_reached(struct geometry cache, uint64_t stride)
{
	uint64_t period = MAX((stride & -stride) / cache.line, 1);
	return MAX(geometry_sets(cache) / period, 1);
}

static bool advise_on_conflicts(struct adviser *adviser, const char *name, struct source_place place,
				const struct data_figures *figures)
{
	const struct geometry *levels = adviser->saving->model->levels;
	double misses = (double)(figures->misses[0] + figures->misses[1]), first = figures->conflicts.value;
	double warm_last =
		(double)(figures->last_misses[0] + figures->last_misses[1]) - (double)figures->cold_misses;
	double last = figures->last_seen
			      ? warm_last * (double)figures->last_conflicts / (double)figures->last_seen
			      : 0;
	uint64_t stride = llabs(figures->stride);
	enum cache_level level = first >= last ? LEVEL_D1 : LEVEL_LL;
	double saved = fmax(first, last);
	bool is_aligned = stride && stride % (4ULL * levels[level].line) == 0;
	if (!is_worth_it(adviser, saved) || saved < misses / 4 || (!is_aligned && level == LEVEL_LL))
		return false;
	scoped(mem) char *where = locator_spell(adviser->saving->locator, place);
	if (is_aligned)
		add(adviser, (struct piece_of_advice){
				     "leading-dimension", estrdup(name),
				     eformat("%s steps by %" PRIu64 " bytes, and so uses only %" PRIu64
					     " of the %" PRIu64 " sets of %s.",
					     where, stride, sets_reached(levels[level], stride),
					     geometry_sets(levels[level]), level_names[level]),
				     eformat("Pad the leading dimension by %u bytes, so that it is no "
					     "multiple of a large power of two.",
					     levels[level].line),
				     saved });
	else
		add(adviser, (struct piece_of_advice){
				     "conflicts", estrdup(name),
				     eformat("In %s, %.0f%% of its misses are of lines that others in the "
					     "same set pushed out.",
					     where, 100 * saved / misses),
				     eformat("Pad the arrays, rows or planes that are used together, so that "
					     "they lie no multiple of %" PRIu64 " bytes apart.",
					     levels[level].size / levels[level].ways),
				     saved });
	return true;
}

static bool advise_on_waste(struct adviser *adviser, const char *name, struct source_place place,
			    const struct data_figures *figures, uint64_t sufficient_bytes)
{
	double misses = (double)figures->sampled_misses, used = figures->used_lines.value / fmax(misses, 1);
	double saved = misses * (1 - used);
	unsigned line = adviser->saving->model->levels[LEVEL_D1].line;
	if (used > 0.55 || !is_worth_it(adviser, saved))
		return false;
	scoped(mem) char *where = locator_spell(adviser->saving->locator, place);
	bool warm = figures->cold_misses < figures->sampled_misses / 2;
	scoped(mem) char *size = sufficient_bytes && warm
					 ? eformat(" As it is, it needs a cache of %s.",
						   format_size((double)sufficient_bytes).text)
					 : estrdup("");
	if (figures->stride_misses > figures->sampled_misses / 2)
		add(adviser,
		    (struct piece_of_advice){
			    "stride", estrdup(name),
			    eformat("%s steps by %lld bytes, and uses %.0f of the %u in each line.%s", where,
				    llabs(figures->stride), used * line, line, size),
			    estrdup("Interchange the loops, transpose the array, or give the fields in use "
				    "an array of their own."),
			    saved });
	else
		add(adviser, (struct piece_of_advice){
				     "scattered", estrdup(name),
				     eformat("%s jumps about, and uses %.0f of the %u bytes in each line.%s",
					     where, used * line, line, size),
				     estrdup("Store together what is used together, or visit it in the order "
					     "in which it lies."),
				     saved });
	return true;
}

bool advise_on_line(struct adviser *adviser, const char *name, struct source_place place,
		    const struct data_figures *figures, uint64_t sufficient_bytes)
{
	bool has_conflicts = advise_on_conflicts(adviser, name, place, figures);
	// Conflicts evict lines before the rest of them is used, so the waste is then only a symptom.
	if (has_conflicts && figures->conflicts.value > (double)(figures->misses[0] + figures->misses[1]) / 2)
		return true;
	return advise_on_waste(adviser, name, place, figures, has_conflicts ? 0 : sufficient_bytes) ||
	       has_conflicts;
}

void advise_on_size(struct adviser *adviser, const char *name, const struct data_figures *figures,
		    uint64_t sufficient_bytes)
{
	double warm = (double)(figures->misses[0] + figures->misses[1] - figures->cold_misses);
	double saved = SUFFICIENT_SHARE * (warm - figures->conflicts.value);
	// Misses that no window saw may all be conflicts, which a larger cache would not end.
	if (sufficient_bytes && is_worth_it(adviser, warm - figures->conflicts.high) &&
	    is_worth_it(adviser, saved))
		add(adviser,
		    (struct piece_of_advice){
			    "cache-size", estrdup(name),
			    eformat("Its lines are gone before they are used again; a cache of %s would "
				    "suffice.",
				    format_size((double)sufficient_bytes).text),
			    eformat("Work in blocks that fit in %s, or fuse the loops that go over it.",
				    format_size((double)adviser->saving->model->levels[LEVEL_D1].size).text),
			    saved });
}

static char *spell_sharer(const struct adviser *adviser, const char *name, int64_t offset,
			  struct source_place place)
{
	scoped(mem) char *where = locator_spell(adviser->saving->locator, place);
	return offset < 0 ? eformat("%s in %s", name, where)
			  : eformat("byte %" PRId64 " of %s in %s", offset, name, where);
}

void advise_on_false_sharing(struct adviser *adviser, const char *const names[2], const int64_t offsets[2],
			     const struct source_place places[2], double moves)
{
	if (!is_worth_it(adviser, moves))
		return;
	scoped(mem) char *one = spell_sharer(adviser, names[0], offsets[0], places[0]);
	scoped(mem) char *other = spell_sharer(adviser, names[1], offsets[1], places[1]);
	add(adviser,
	    (struct piece_of_advice){
		    "false-sharing",
		    strcmp(names[0], names[1]) ? eformat("%s and %s", names[0], names[1]) : estrdup(names[0]),
		    eformat("One thread uses %s, and another %s, which lie in one line.", one, other),
		    eformat("Align each thread's part to %u bytes, or let it work on a local copy.",
			    adviser->saving->model->levels[LEVEL_D1].line),
		    moves });
}

void adviser_write(const struct adviser *adviser)
{
	const struct saving *saving = adviser->saving;
	profile_write(saving->profile, "DELETE FROM advice WHERE run = ?", saving->run);
	vec_each (piece, &adviser->pieces) {
		scoped(mem) char *remedy = eformat("%s That could save about %s misses.", piece->remedy,
						   about(piece->saved).text);
		profile_write(saving->profile, "INSERT INTO advice VALUES (?, ?, ?, ?, NULL, ?, ?)",
			      saving->run, piece->kind, piece->subject, (int64_t)piece->saved,
			      piece->evidence, remedy);
	}
}

void drop_adviser(struct adviser *adviser)
{
	vec_each (piece, &adviser->pieces) {
		free(piece->subject);
		free(piece->evidence);
		free(piece->remedy);
	}
	vec_free(&adviser->pieces);
}
