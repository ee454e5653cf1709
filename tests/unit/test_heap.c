// The agent's draws and tare's ledger together, on made-up programs whose figures are known.
#include <math.h>

#include "collect/heap/ledger.h"
#include "profile/sample_bounds.h"
#include "target/agent/heap_draws.h"
#include "unit.h"

enum { SEEDS = 300, SITES = 4, BLOCKS = 3000 };

struct program {
	struct heap_ledger ledger;
	struct stratum strata[STRATA];
	uint64_t countdowns[STRATA], random;
	uint32_t pressure;
};

// As the filter and the handler do.
static void allocate(struct program *program, int site, uint64_t address, uint64_t size)
{
	uint32_t index = stratum_of(1000 * site, size);
	uint64_t *left = &program->countdowns[index];
	if (!__builtin_sub_overflow(*left, block_weight(size), left))
		return;
	struct heap_verdict verdict =
		stratum_visit(&program->strata[index], *left, block_weight(size),
			      (struct heap_pace){ LEAST_DISTANCE, program->pressure }, &program->random);
	*left = program->strata[index].armed;
	struct heap_site *entered =
		verdict.marks & MARK_STACK ? ledger_site(&program->ledger, site, site) : NULL;
	if (verdict.marks)
		ledger_allocate(&program->ledger, (struct block){ address, size, entered, verdict });
}

struct score {
	int covered;
	double ratios;
};

static void judge(struct score *score, struct estimate estimate, double step, double truth)
{
	score->covered += estimate_low(estimate.value, estimate.variance) <= truth &&
			  truth <= estimate_high(estimate.value, estimate.variance, step);
	score->ratios += estimate.value / truth;
}

// Sites of very different sizes hold a steady amount, and replace it many times over while the pace changes.
// The greatest of the estimates along that plateau would be far above the truth.
static void test_intervals_cover_and_the_peak_is_not_overstated(void **state)
{
	static const uint64_t sizes[SITES] = { 24, 300, 5000, 70000 };
	struct score peaks[SITES] = { 0 }, totals[SITES] = { 0 }, counts[SITES] = { 0 };
	double greatest = 0;
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		scoped(mem) struct program *program = ecalloc(1, sizeof(*program));
		program->random = seed << 32;
		const int rounds = 8;
		for (int i = 0; i < rounds * BLOCKS; i++)
			for (int site = 0; site < SITES; site++) {
				uint64_t address = 1 + i % BLOCKS * SITES + site;
				program->pressure = i / 500 % 2 * 20;
				ledger_free(&program->ledger, address, 0);
				allocate(program, site, address, sizes[site]);
			}
		for (int index = 0; index < SITES; index++) {
			const struct heap_site *site = ledger_site(&program->ledger, index, index);
			double held = (double)(BLOCKS * sizes[index]);
			judge(&peaks[index], site_peak(&program->ledger, site, WHOLE_HEAP), site->step, held);
			judge(&totals[index], site->allocated, site->step, rounds * held);
			judge(&counts[index], site->allocations, site->step / (double)sizes[index],
			      rounds * BLOCKS);
		}
		greatest +=
			program->ledger.parts[WHOLE_HEAP].peak_bytes / (BLOCKS * (24.0 + 300 + 5000 + 70000));
		drop_heap_ledger(&program->ledger);
	}
	assert_true(greatest / SEEDS > 1.03);
	for (int site = 0; site < SITES; site++) {
		assert_in_range(peaks[site].covered, 0.9 * SEEDS, SEEDS);
		assert_in_range(totals[site].covered, 0.9 * SEEDS, 0.995 * SEEDS);
		assert_in_range(counts[site].covered, 0.9 * SEEDS, 0.995 * SEEDS);
		assert_near(peaks[site].ratios / SEEDS, 1, 0.07);
		assert_near(totals[site].ratios / SEEDS, 1, 0.025);
	}
	assert_near(peaks[SITES - 1].ratios / SEEDS, 1, 0.015);
}

static void test_distances_are_exponential(void **state)
{
	enum { DRAWS = 400000, MEAN = 1 << 20 };
	static const double bounds[] = { 0.01, 0.5, 1, 3 };
	int below[COUNT_OF(bounds)] = { 0 };
	uint64_t random = 1;
	for (int i = 0; i < DRAWS; i++) {
		double distance = (double)draw_distance(&random, MEAN) / MEAN;
		for (size_t k = 0; k < COUNT_OF(bounds); k++)
			below[k] += distance < bounds[k];
	}
	for (size_t k = 0; k < COUNT_OF(bounds); k++) {
		double chance = -expm1(-bounds[k]);
		assert_near((double)below[k] / DRAWS, chance, 4 * sqrt(chance * (1 - chance) / DRAWS));
	}
}

static void test_a_large_block_is_exact_under_any_pressure(void **state)
{
	scoped(mem) struct program *program = ecalloc(1, sizeof(*program));
	program->pressure = MOST_PRESSURE;
	for (int i = 1; i <= 100; i++)
		allocate(program, 0, i, LARGE_BLOCK);
	const struct heap_site *site = ledger_site(&program->ledger, 0, 0);
	assert_near(site_unfreed(site).value, 100.0 * LARGE_BLOCK, 0);
	assert_near(site_unfreed(site).variance + site->step, 0, 0);
	drop_heap_ledger(&program->ledger);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_intervals_cover_and_the_peak_is_not_overstated),
		cmocka_unit_test(test_distances_are_exponential),
		cmocka_unit_test(test_a_large_block_is_exact_under_any_pressure),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
