#include "simulate/lru.h"

#include <immintrin.h>
#include <string.h>
#include <sys/param.h>

#include "base/invariant.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define VECTOR_CODE __attribute__((target("avx2,bmi,bmi2")))

enum { LANES = 8, MOST_VECTORS = 4, MOST_LANES = LANES * MOST_VECTORS };

typedef uint32_t loose_u32 __attribute__((aligned(1), may_alias));

// For a tag found at each position: the lanes that move back by one; and for a set of one vector, by the
// bits of its comparison, the whole reordering.
static _Alignas(64) int32_t moving_lanes[MOST_LANES + 1][MOST_LANES];
static _Alignas(64) int32_t reordering[1 << LANES][LANES];

static __attribute__((constructor)) void fill_tables(void)
{
	for (int position = 0; position <= MOST_LANES; position++)
		for (int lane = 0; lane < MOST_LANES; lane++)
			moving_lanes[position][lane] = lane <= position ? -1 : 0;
	for (int found = 0; found < 1 << LANES; found++)
		for (int lane = 0; lane < LANES; lane++)
			reordering[found][lane] = lane - (lane <= __builtin_ctz(found | 1 << LANES));
}

static unsigned stride_for(struct geometry geometry)
{
	return geometry.ways > MOST_LANES ? geometry.ways : roundup(geometry.ways, LANES);
}

size_t lru_size(struct geometry geometry)
{
	return roundup(sizeof(struct lru) + geometry_sets(geometry) * stride_for(geometry) * sizeof(uint64_t),
		       64);
}

// A narrow tag starts within the set index, so each set has values that none of its lines can take. Zero is
// one for most sets. The first few, where it is not, are filled with ones instead.
void lru_init(struct lru *lru, struct geometry geometry, bool plain)
{
	lru->set_mask = geometry_sets(geometry) - 1;
	INVARIANT(geometry.ways && !(lru->set_mask & (lru->set_mask + 1)));
	lru->line_shift = __builtin_ctz(geometry.line);
	lru->ways = geometry.ways;
	lru->stride = stride_for(geometry);
	unsigned tag_byte = MIN((__builtin_ctzll(geometry.size / geometry.ways) - 1) / 8, 2);
	if (plain || geometry.ways > MOST_LANES || tag_byte * 8 < lru->line_shift ||
	    !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi") ||
	    !__builtin_cpu_supports("bmi2"))
		return;
	lru->tag_byte = tag_byte;
	memset(lru->tags, 0xff, ((size_t)lru->stride << (tag_byte * 8 - lru->line_shift)) * sizeof(uint32_t));
}

// Region 0 owns place 0 from the start.
static bool claim_region(struct lru *lru, uint32_t region)
{
	uint32_t *place = &lru->regions[region % LRU_REGIONS];
	if (*place || place == lru->regions)
		return false;
	*place = region;
	return true;
}

// A whole tag is the line's number plus one, which keeps 0 for an empty way.
static void widen(struct lru *lru)
{
	unsigned low_bits = lru->tag_byte * 8 - lru->line_shift;
	for (size_t i = (lru->set_mask + 1) * lru->stride; i-- > 0;) {
		uint32_t narrow;
		memcpy(&narrow, (const char *)lru->tags + i * sizeof(narrow), sizeof(narrow));
		uint64_t set = i / lru->stride,
			 high = (uint64_t)(lru->regions[narrow >> 16] >> 16) << 32 | narrow;
		uint64_t line = high << low_bits | set % (1U << low_bits);
		uint64_t whole = (line & lru->set_mask) == set ? line + 1 : 0;
		if (lru->tags[i] != whole) // Pages that were never written stay free.
			lru->tags[i] = whole;
	}
	lru->tag_byte = 0;
}

VECTOR_CODE ALWAYS_INLINE uint64_t matches(__m256i tags, __m256i tag)
{
	return (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(tags, tag)));
}

// Moves the tag to the front, and returns a bit for the position where it was.
VECTOR_CODE ALWAYS_INLINE uint32_t touch_narrow(__m256i *set, __m256i entering, unsigned vectors)
{
	__m256i tags[MOST_VECTORS];
	uint64_t found = 0;
#pragma GCC unroll 4
	for (unsigned v = 0; v < vectors; v++) {
		tags[v] = _mm256_load_si256(&set[v]);
		found |= matches(tags[v], entering) << (v * LANES);
	}
	if (vectors == 1) {
		__m256i moved = _mm256_permutevar8x32_epi32(
			tags[0], _mm256_load_si256((const __m256i *)reordering[found]));
		_mm256_store_si256(set, _mm256_blend_epi32(moved, entering, 1));
		return found;
	}
	const __m256i *moving = (const __m256i *)moving_lanes[_tzcnt_u32(found)];
#pragma GCC unroll 4
	for (unsigned v = 0; v < vectors; v++) {
		__m256i rotated =
			_mm256_permutevar8x32_epi32(tags[v], _mm256_setr_epi32(7, 0, 1, 2, 3, 4, 5, 6));
		__m256i shifted = _mm256_blend_epi32(rotated, entering, 1), result;
		// The intrinsic would make some compilers add a comparison.
		__asm__("vblendvps %3, %2, %1, %0"
			: "=x"(result)
			: "x"(tags[v]), "x"(shifted), "x"(_mm256_load_si256(&moving[v])));
		_mm256_store_si256(&set[v], result);
		entering = rotated;
	}
	return found;
}

// Stops early at an address that narrow tags cannot tell from another.
VECTOR_CODE ALWAYS_INLINE size_t run_narrow(struct lru *lru, const uint64_t *addresses, const uint32_t *list,
					    size_t count, uint8_t *restrict missed, unsigned vectors,
					    unsigned tag_byte)
{
	// With a power of two of vectors, a set's offset is the address shifted and masked.
	bool packs = vectors != 3;
	unsigned set_bytes = vectors * sizeof(__m256i), set_shift = packs ? __builtin_ctz(set_bytes) : 0;
	unsigned shift = lru->line_shift + 4 - set_shift;
	uint64_t mask = lru->set_mask << set_shift;
	uint32_t way_bits = (uint32_t)((1ULL << lru->ways) - 1);
	size_t i;
#pragma GCC unroll 4
	for (i = 0; i < count; i++) {
		const uint64_t *address = &addresses[list ? list[i] : i];
		const char *bytes = (const char *)address + tag_byte;
		uint32_t region = *(const loose_u32 *)(bytes + 2);
		if (__builtin_expect(lru->regions[(uint16_t)region] != region, 0) &&
		    !claim_region(lru, region))
			break;
		char *set = (char *)lru->tags + (*address << 4 >> shift & mask) * (packs ? 1 : set_bytes);
		if (!list && tag_byte == 2) { // So large a cache does not stay in the processor's own.
			__builtin_prefetch((char *)lru->tags + (address[LRU_LOOKAHEAD] << 4 >> shift & mask) *
								       (packs ? 1 : set_bytes));
			if (*(const loose_u32 *)set == *(const loose_u32 *)bytes) {
				missed[i] = false;
				continue;
			}
		}
		__m256i tag;
		__asm__("vpbroadcastd %1, %0"
			: "=x"(tag)
			: "m"(*(const loose_u32 *)bytes)); // Not by way of a register.
		missed[i] = !(touch_narrow((__m256i *)set, tag, vectors) & way_bits);
	}
	return i;
}

// Each combination gets a loop of its own.
VECTOR_CODE ALWAYS_INLINE size_t run_shaped(struct lru *lru, const uint64_t *addresses, const uint32_t *list,
					    size_t count, uint8_t *missed, unsigned vectors)
{
	if (list)
		return run_narrow(lru, addresses, list, count, missed, vectors, lru->tag_byte);
	if (lru->tag_byte == 1)
		return run_narrow(lru, addresses, NULL, count, missed, vectors, 1);
	return run_narrow(lru, addresses, NULL, count, missed, vectors, 2);
}

VECTOR_CODE static size_t run_vectors(struct lru *lru, const uint64_t *addresses, const uint32_t *list,
				      size_t count, uint8_t *missed)
{
	switch (lru->stride / LANES) {
	case 1:
		return run_shaped(lru, addresses, list, count, missed, 1);
	case 2:
		return run_shaped(lru, addresses, list, count, missed, 2);
	case 3:
		return run_shaped(lru, addresses, list, count, missed, 3);
	default:
		return run_shaped(lru, addresses, list, count, missed, MOST_VECTORS);
	}
}

static bool misses_whole(struct lru *lru, uint64_t address)
{
	uint64_t line = address >> lru->line_shift, *set = &lru->tags[(line & lru->set_mask) * lru->stride];
	uint64_t tag = line + 1, moving = tag;
	for (unsigned way = 0; way < lru->ways; way++) {
		uint64_t here = set[way];
		set[way] = moving;
		if (here == tag)
			return false;
		moving = here;
	}
	return true;
}

void lru_run(struct lru *lru, const uint64_t *addresses, const uint32_t *list, size_t count, uint8_t *missed)
{
	size_t done = lru->tag_byte ? run_vectors(lru, addresses, list, count, missed) : 0;
	if (lru->tag_byte && done < count)
		widen(lru);
	for (size_t i = done; i < count; i++)
		missed[i] = misses_whole(lru, addresses[list ? list[i] : i]);
}
