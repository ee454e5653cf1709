#include "collect/cache/lru.h"

#include <immintrin.h>
#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define VECTOR_CODE __attribute__((target("avx2,bmi,bmi2")))

enum { LANES = 8, MOST_VECTORS = 4, MOST_LANES = LANES * MOST_VECTORS, REGION_SHIFT = 20 };

struct progress {
	size_t done, kept;
};

static unsigned stride_for(struct geometry geometry)
{
	return geometry.ways > MOST_LANES ? geometry.ways : (geometry.ways + LANES - 1) / LANES * LANES;
}

size_t lru_size(struct geometry geometry)
{
	size_t bytes = sizeof(struct lru) + geometry_sets(geometry) * stride_for(geometry) * sizeof(uint64_t);
	return (bytes + 63) / 64 * 64;
}

void lru_init(struct lru *lru, struct geometry geometry, bool plain)
{
	lru->set_mask = geometry_sets(geometry) - 1;
	lru->line_shift = __builtin_ctz(geometry.line);
	lru->tag_shift = __builtin_ctzll(geometry.size / geometry.ways);
	lru->ways = geometry.ways;
	lru->stride = stride_for(geometry);
	lru->narrow = !plain && geometry.ways <= MOST_LANES && __builtin_cpu_supports("avx2") &&
		      __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
}

// Adding one keeps 0 for an empty way.
ALWAYS_INLINE uint64_t tag_of(uint64_t address, unsigned tag_shift)
{
	return (address >> tag_shift) + 1;
}

// Region 0 owns place 0 from the start, so no narrow tag is 0 either.
static bool claim_region(struct lru *lru, uint64_t region)
{
	uint64_t *place = &lru->regions[region % LRU_REGIONS];
	if (*place || place == lru->regions)
		return false;
	*place = region;
	return true;
}

static void widen(struct lru *lru)
{
	for (size_t i = (lru->set_mask + 1) * lru->stride; i-- > 0;) {
		uint32_t narrow;
		memcpy(&narrow, (const char *)lru->tags + i * sizeof(narrow), sizeof(narrow));
		uint64_t wide =
			lru->regions[narrow >> REGION_SHIFT] << REGION_SHIFT | narrow % (1 << REGION_SHIFT);
		if (lru->tags[i] != wide) // Pages that were never written stay free.
			lru->tags[i] = wide;
	}
	lru->narrow = false;
}

static __attribute__((noinline)) void carry(struct miss_counts *counts, uint32_t site)
{
	counts->carried[site][0] += (uint32_t)counts->packed[site];
	counts->carried[site][1] += counts->packed[site] >> 32;
	counts->packed[site] = 0;
}

void miss_counts_read(const struct miss_counts *counts, uint32_t site, uint64_t *above, uint64_t *here)
{
	uint64_t packed = counts->packed[site];
	*above += (uint32_t)packed + counts->carried[site][0];
	*here += (packed >> 32) + counts->carried[site][1];
}

// Returns how much `out` has grown.
ALWAYS_INLINE size_t report(uint32_t *out, struct miss_counts *counts, uint32_t index, uint32_t site,
			    bool missed)
{
	bool split = site >= SITE_SPLIT;
	*out = index | (uint32_t)missed * LRU_MISSED;
	if (!counts)
		return missed | split;
	site &= ~SITE_SPLIT;
	if (__builtin_expect((int32_t)(counts->packed[site] += (uint64_t)missed << 32 | 1) < 0, 0))
		carry(counts, site);
	return split;
}

// Moves the tag to the front, and returns where it was: the set's length if it was not there.
VECTOR_CODE ALWAYS_INLINE unsigned touch_narrow(__m256i *set, uint32_t tag, unsigned vectors)
{
	static const int32_t window[2 * MOST_LANES + 1] = { [0 ... MOST_LANES] = -1 };
	const __m256i rotation = _mm256_setr_epi32(7, 0, 1, 2, 3, 4, 5, 6);
	__m256i entering = _mm256_set1_epi32((int)tag), tags[MOST_VECTORS];
	uint64_t found = 1ULL << (vectors * LANES);
#pragma GCC unroll 4
	for (unsigned v = 0; v < vectors; v++) {
		tags[v] = _mm256_load_si256(&set[v]);
		__m256 equal = _mm256_castsi256_ps(_mm256_cmpeq_epi32(tags[v], entering));
		found |= (uint64_t)_mm256_movemask_ps(equal) << (v * LANES);
	}
	size_t position = _tzcnt_u64(found);
	const __m256i *moves = (const __m256i *)(&window[MOST_LANES] - position);
#pragma GCC unroll 4
	for (unsigned v = 0; v < vectors; v++) {
		__m256i rotated = _mm256_permutevar8x32_epi32(tags[v], rotation);
		__m256i shifted = _mm256_blend_epi32(rotated, entering, 1);
		_mm256_store_si256(&set[v],
				   _mm256_blendv_epi8(tags[v], shifted, _mm256_loadu_si256(&moves[v])));
		entering = rotated;
	}
	return position;
}

// Stops early at a reference that narrow tags cannot tell from another.
VECTOR_CODE ALWAYS_INLINE struct progress run_narrow(struct lru *lru, const struct lru_work *work,
						     unsigned vectors, bool listed, bool counted)
{
	const struct batch *batch = work->batch;
	const uint32_t *list = work->list;
	struct miss_counts *counts = counted ? work->counts : NULL;
	__m256i *sets = (__m256i *)lru->tags;
	uint64_t set_mask = lru->set_mask;
	unsigned line_shift = lru->line_shift, tag_shift = lru->tag_shift, ways = lru->ways;
	uint32_t *out = work->out;
	size_t first = listed ? 0 : work->first, end = first + work->count, i;
	if (counted && !counts)
		__builtin_unreachable();
	for (i = first; i < end; i++) {
		uint32_t index = listed ? list[i] % LRU_MISSED : i;
		uint64_t address = batch->addresses[index], tag = tag_of(address, tag_shift);
		uint64_t region = tag >> REGION_SHIFT;
		if (__builtin_expect(lru->regions[region % LRU_REGIONS] != region, 0) &&
		    !claim_region(lru, region))
			break;
		unsigned position =
			touch_narrow(&sets[(address >> line_shift & set_mask) * vectors], tag, vectors);
		out += report(out, counts, index, batch->sites[index], position >= ways);
	}
	return (struct progress){ .done = i - first, .kept = out - work->out };
}

VECTOR_CODE ALWAYS_INLINE struct progress run_narrow_as_asked(struct lru *lru, const struct lru_work *work,
							      unsigned vectors)
{
	if (work->counts)
		return work->list ? run_narrow(lru, work, vectors, true, true)
				  : run_narrow(lru, work, vectors, false, true);
	return work->list ? run_narrow(lru, work, vectors, true, false)
			  : run_narrow(lru, work, vectors, false, false);
}

VECTOR_CODE static struct progress run_vectors(struct lru *lru, const struct lru_work *work)
{
	switch (lru->stride / LANES) {
	case 1:
		return run_narrow_as_asked(lru, work, 1);
	case 2:
		return run_narrow_as_asked(lru, work, 2);
	case 3:
		return run_narrow_as_asked(lru, work, 3);
	default:
		return run_narrow_as_asked(lru, work, MOST_VECTORS);
	}
}

static bool misses_wide(struct lru *lru, uint64_t address)
{
	uint64_t *set = &lru->tags[(address >> lru->line_shift & lru->set_mask) * lru->stride];
	uint64_t tag = tag_of(address, lru->tag_shift), moving = tag;
	for (unsigned way = 0; way < lru->ways; way++) {
		uint64_t here = set[way];
		set[way] = moving;
		if (here == tag)
			return false;
		moving = here;
	}
	return true;
}

size_t lru_run(struct lru *lru, const struct lru_work *work)
{
	struct progress progress = { 0 };
	if (lru->narrow) {
		progress = run_vectors(lru, work);
		if (progress.done < work->count)
			widen(lru);
	}
	for (size_t i = progress.done; i < work->count; i++) {
		uint32_t index = work->list ? work->list[i] % LRU_MISSED : work->first + i;
		bool missed = misses_wide(lru, work->batch->addresses[index]);
		progress.kept += report(&work->out[progress.kept], work->counts, index,
					work->batch->sites[index], missed);
	}
	return progress.kept;
}
