// Numbers are selected by radix: a histogram finds the bucket that holds each rank, and only those
// buckets are looked at again. That is linear for any input. Other values go through quickselect.
#include "target/sde/select.h"

#include <sde_lib.h>
#include <stdlib.h>

#include "target/sde/hash.h"

#define DEFINE_COMPARISON(name, type)                                                                        \
	int name(const void *a, const void *b)                                                               \
	{                                                                                                    \
		type x = *(const type *)a, y = *(const type *)b;                                             \
		return (x > y) - (x < y);                                                                    \
	}

DEFINE_COMPARISON(papi_sde_compare_long_long, long long)
DEFINE_COMPARISON(papi_sde_compare_int, int)
DEFINE_COMPARISON(papi_sde_compare_double, double)
DEFINE_COMPARISON(papi_sde_compare_float, float)

struct ordering sde_ordering(size_t size, int (*compare)(const void *, const void *))
{
	int (*const comparisons[])(const void *, const void *) = {
		[SDE_LONG_LONG] = papi_sde_compare_long_long,
		[SDE_INT] = papi_sde_compare_int,
		[SDE_DOUBLE] = papi_sde_compare_double,
		[SDE_FLOAT] = papi_sde_compare_float,
	};
	enum sde_type type = 0;
	while (type < SDE_OPAQUE && (compare != comparisons[type] || size != sde_type_size(type)))
		type++;
	return (struct ordering){ size, type, compare };
}

// A key is a signed integer that orders as its value does.
struct numbers {
	const void *values;
	size_t count;
	enum sde_type type;
};

enum { BUCKET_BITS = 11, BUCKETS = 1 << BUCKET_BITS };

// Negative floating-point numbers order backwards as integers. This is its own inverse.
static inline int64_t flip_negative(int64_t bits, int64_t magnitude_mask)
{
	return bits ^ ((bits >> 63) & magnitude_mask);
}

static inline int64_t key_at(const void *values, size_t i, enum sde_type type)
{
	switch (type) {
	case SDE_INT:
		return ((const int32_t *)values)[i];
	case SDE_FLOAT:
		return flip_negative(((const int32_t *)values)[i], INT32_MAX);
	case SDE_DOUBLE:
		return flip_negative(((const int64_t *)values)[i], INT64_MAX);
	default:
		return ((const int64_t *)values)[i];
	}
}

static void store_key_as_value(int64_t key, enum sde_type type, void *value)
{
	if (sde_type_is_real(type))
		key = flip_negative(key, type == SDE_FLOAT ? INT32_MAX : INT64_MAX);
	memcpy(value, &key, sde_type_size(type));
}

// Runs a statement for each key, in a loop of its own for each type.
#define KEY_LOOP(numbers, type, ...)                                                                         \
	for (size_t i = 0, n = (numbers).count; i < n; i++) {                                                \
		int64_t key = key_at((numbers).values, i, type);                                             \
		__VA_ARGS__;                                                                                 \
	}
#define FOR_EACH_KEY(numbers, ...)                                                                           \
	do {                                                                                                 \
		if ((numbers).type == SDE_INT)                                                               \
			KEY_LOOP(numbers, SDE_INT, __VA_ARGS__)                                              \
		else if ((numbers).type == SDE_FLOAT)                                                        \
			KEY_LOOP(numbers, SDE_FLOAT, __VA_ARGS__)                                            \
		else if ((numbers).type == SDE_DOUBLE)                                                       \
			KEY_LOOP(numbers, SDE_DOUBLE, __VA_ARGS__)                                           \
		else                                                                                         \
			KEY_LOOP(numbers, SDE_LONG_LONG, __VA_ARGS__)                                        \
	} while (0)

struct range {
	int64_t low, high;
	unsigned shift; // from a key's distance above `low` to its bucket
};

struct histogram {
	size_t counts[BUCKETS];
	int64_t *ends[BUCKETS]; // where a wanted bucket's next key goes
};

static struct range range_of(struct numbers numbers)
{
	int64_t low = INT64_MAX, high = INT64_MIN;
	FOR_EACH_KEY(numbers, low = key < low ? key : low; high = key > high ? key : high);
	unsigned bits = 64 - (unsigned)__builtin_clzll(((uint64_t)high - (uint64_t)low) | 1);
	return (struct range){ low, high, bits > BUCKET_BITS ? bits - BUCKET_BITS : 0 };
}

static inline size_t bucket_of(int64_t key, struct range range)
{
	return ((uint64_t)key - (uint64_t)range.low) >> range.shift;
}

static void count_keys(struct numbers numbers, struct range range, struct histogram *histogram)
{
	FOR_EACH_KEY(numbers, histogram->counts[bucket_of(key, range)]++);
}

static void gather_keys(struct numbers numbers, struct range range, struct histogram *histogram)
{
	FOR_EACH_KEY(numbers, int64_t **end = &histogram->ends[bucket_of(key, range)];
		     if (*end) * (*end)++ = key);
}

// A rank that is being looked for, and where.
struct target {
	uint64_t rank; // among the numbers, and then within the bucket
	int64_t *result;
	size_t bucket;
	int64_t *keys; // the bucket's; owned by the first target in it
};

static bool select_keys(struct numbers numbers, const uint64_t *ranks, unsigned rank_count, int64_t *keys);

static bool select_in_buckets(struct numbers numbers, struct range range, struct histogram *histogram,
			      struct target *targets, unsigned target_count)
{
	struct target *end = targets + target_count;
	bool ok = true;
	count_keys(numbers, range, histogram);
	for (struct target *target = targets; ok && target < end; target++) {
		while (target->rank >= histogram->counts[target->bucket])
			target->rank -= histogram->counts[target->bucket++];
		size_t bucket = target->bucket;
		if (!range.shift)
			*target->result = range.low + (int64_t)bucket;
		else if (!histogram->ends[bucket])
			ok = (histogram->ends[bucket] = target->keys =
				      malloc(histogram->counts[bucket] * sizeof(int64_t)));
	}
	if (ok && range.shift) {
		gather_keys(numbers, range, histogram);
		for (struct target *target = targets; ok && target < end; target++) {
			size_t count = histogram->counts[target->bucket];
			struct numbers bucket = { histogram->ends[target->bucket] - count, count,
						  SDE_LONG_LONG };
			ok = select_keys(bucket, &target->rank, 1, target->result);
		}
	}
	for (struct target *target = targets; target < end; target++)
		free(target->keys);
	return ok;
}

// Each level narrows the range by BUCKET_BITS, so there are at most six.
static bool select_keys(struct numbers numbers, const uint64_t *ranks, unsigned rank_count, int64_t *keys)
{
	struct range range = range_of(numbers);
	struct target targets[SDE_QUARTILES];
	unsigned target_count = 0;
	for (unsigned i = 0; i < rank_count; i++) {
		keys[i] = ranks[i] ? range.high : range.low;
		if (ranks[i] && ranks[i] < numbers.count - 1 && range.low != range.high)
			targets[target_count++] = (struct target){ .rank = ranks[i], .result = &keys[i] };
	}
	if (!target_count)
		return true;
	struct histogram *histogram = calloc(1, sizeof(*histogram));
	bool ok = histogram && select_in_buckets(numbers, range, histogram, targets, target_count);
	free(histogram);
	return ok;
}

// Ties go to the value recorded first. The earlier value is always the first argument, as in a merge
// sort, so a comparison that only ever says "greater" works too.
static inline bool precedes(const char *a, const char *b, const struct ordering *ordering)
{
	bool in_order = a < b;
	return (ordering->compare(in_order ? a : b, in_order ? b : a) <= 0) == in_order;
}

static inline void swap(const char **a, const char **b)
{
	const char *kept = *a;
	*a = *b;
	*b = kept;
}

// Moves a pivot to its sorted place, and returns that. It stays in bounds whatever the comparison says.
static size_t partition(const char **items, size_t count, const struct ordering *ordering)
{
	size_t a = hash_fold(count) % count, b = hash_fold(count + a) % count, c = hash_fold(~count) % count;
	bool a_first = precedes(items[a], items[b], ordering);
	size_t median = a_first == precedes(items[b], items[c], ordering)   ? b
			: a_first == precedes(items[a], items[c], ordering) ? c
									    : a;
	swap(&items[median], &items[count - 1]);
	const char *pivot = items[count - 1];
	size_t smaller = 0;
	for (size_t i = 0; i < count - 1; i++) {
		bool is_smaller = precedes(items[i], pivot, ordering);
		swap(&items[i], &items[smaller]);
		smaller += is_smaller;
	}
	swap(&items[smaller], &items[count - 1]);
	return smaller;
}

// Reorders the items, and gives the one at the rank.
static const char *quickselect(const char **items, size_t count, size_t rank, const struct ordering *ordering)
{
	size_t low = 0, high = count;
	while (high - low > 1) {
		size_t pivot = low + partition(items + low, high - low, ordering);
		if (pivot == rank)
			break;
		if (pivot < rank)
			low = pivot + 1;
		else
			high = pivot;
	}
	return items[rank];
}

static const char *find_extreme(const char *values, size_t count, bool least, const struct ordering *ordering)
{
	const char *extreme = values;
	for (size_t i = 1; i < count; i++)
		if (precedes(values + i * ordering->size, extreme, ordering) == least)
			extreme = values + i * ordering->size;
	return extreme;
}

enum { SAMPLE = 4096, MARGIN = 128, FEWEST_TO_SAMPLE = 16 * SAMPLE };

// Floyd and Rivest's idea: two values from a sample nearly always bracket the rank, and few lie between
// them. The margin is four standard deviations. NULL if they miss, or memory runs out.
static const char *select_by_sample(const char *values, size_t count, uint64_t rank,
				    const struct ordering *ordering)
{
	size_t size = ordering->size, step = count / SAMPLE, room = count / 8, middle = rank * SAMPLE / count;
	const char **items =
		middle >= MARGIN && middle + MARGIN < SAMPLE ? calloc(room + 1, sizeof(*items)) : NULL;
	if (!items)
		return NULL;
	for (size_t i = 0; i < SAMPLE; i++)
		items[i] = values + (i * count / SAMPLE + hash_fold(i) % step) * size;
	const char *low = quickselect(items, SAMPLE, middle - MARGIN, ordering);
	const char *high = quickselect(items, SAMPLE, middle + MARGIN, ordering);

	// Both comparisons every time: that is quicker than a branch that cannot be predicted.
	size_t below = 0, between = 0;
	for (const char *value = values; value < values + count * size && between <= room; value += size) {
		bool is_below = precedes(value, low, ordering),
		     is_under_high = precedes(value, high, ordering);
		items[between] = value;
		below += is_below;
		between += is_under_high > is_below;
	}
	bool bracketed = between <= room && rank - below < between;
	const char *found = bracketed ? quickselect(items, between, rank - below, ordering) : NULL;
	free(items);
	return found;
}

static const char *select_opaque(const char *values, size_t count, uint64_t rank,
				 const struct ordering *ordering)
{
	if (rank == 0 || rank == count - 1)
		return find_extreme(values, count, rank == 0, ordering);
	const char *found =
		count >= FEWEST_TO_SAMPLE ? select_by_sample(values, count, rank, ordering) : NULL;
	const char **items = found ? NULL : calloc(count, sizeof(*items));
	if (!items)
		return found;
	for (size_t i = 0; i < count; i++)
		items[i] = values + i * ordering->size;
	found = quickselect(items, count, rank, ordering);
	free(items);
	return found;
}

bool sde_select(const struct ordering *ordering, const void *values, size_t count, const uint64_t *ranks,
		unsigned rank_count, void *out)
{
	if (ordering->type == SDE_OPAQUE) {
		for (unsigned i = 0; i < rank_count; i++) {
			const char *found = select_opaque(values, count, ranks[i], ordering);
			if (!found)
				return false;
			memcpy((char *)out + i * ordering->size, found, ordering->size);
		}
		return true;
	}
	int64_t keys[SDE_QUARTILES];
	if (!select_keys((struct numbers){ values, count, ordering->type }, ranks, rank_count, keys))
		return false;
	for (unsigned i = 0; i < rank_count; i++)
		store_key_as_value(keys[i], ordering->type, (char *)out + i * ordering->size);
	return true;
}
