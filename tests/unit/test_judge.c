// The statistics of a check, on seeded simulations of whole experiments: pilot, plan and verdicts.
#include "unit.h"

#include <math.h>

#include "base/random.h"
#include "base/statistics.h"
#include "validate/plan.h"

#define MARGIN 0.05

enum { MOST_COUNTERS = 11, TECHNIQUES = 3, ARMS = 2 + TECHNIQUES };

struct world {
	const char *name;
	double noise;    // the standard deviation of a run, as a share of the level
	bool skewed;     // exponential, not normal
	bool drifts;     // the level wanders, and rises by half over 1,000 runs
	double outliers; // the share of runs that take 1.5 to 4 times as much
};

static const struct world worlds[] = {
	{ "normal", 0.049 },
	{ "skewed", 0.049, true },
	{ "drift", 0.049, false, true },
	{ "outliers", 0.049, false, false, 0.05 },
	{ "all three", 0.049, true, true, 0.05 },
};

struct setting {
	struct world world;
	double effect; // of the first technique on the first counter
	size_t counters, techniques;
	size_t runs; // 0 lets the pilot decide
};

struct simulation {
	struct setting setting;
	uint64_t random;
	size_t blocks;
	double level;
	struct block cells[MOST_COUNTERS * TECHNIQUES][MOST_BLOCKS];
	struct judgement table[MOST_COUNTERS * TECHNIQUES];
};

static double normal(uint64_t *random)
{
	double radius = sqrt(-2 * log(1 - random_unit(random)));
	return radius * cos(2 * M_PI * random_unit(random));
}

static double draw(const struct world *world, uint64_t *random)
{
	double value = world->skewed ? 1 - world->noise * log(1 - random_unit(random))
				     : exp(world->noise * normal(random));
	return random_unit(random) < world->outliers ? value * (1.5 + 2.5 * random_unit(random)) : value;
}

static void run_arm(struct simulation *simulation, size_t arm)
{
	const struct setting *setting = &simulation->setting;
	if (setting->world.drifts)
		simulation->level *= exp(0.0004 + 0.005 * normal(&simulation->random));
	for (size_t counter = 0; counter < setting->counters; counter++) {
		double value = simulation->level * draw(&setting->world, &simulation->random);
		for (size_t technique = 0; technique < setting->techniques; technique++) {
			size_t cell = counter * setting->techniques + technique;
			struct block *block = &simulation->cells[cell][simulation->blocks];
			if (arm < 2)
				block->baselines[arm] = value;
			else if (arm == 2 + technique)
				block->measured = cell ? value : value * (1 + setting->effect);
		}
	}
}

static void run_until(struct simulation *simulation, size_t blocks)
{
	const struct setting *setting = &simulation->setting;
	size_t order[ARMS], arms = 2 + setting->techniques, cells = setting->counters * setting->techniques;
	for (; simulation->blocks < blocks; simulation->blocks++) {
		plan_order(order, arms, &simulation->random);
		for (size_t i = 0; i < arms; i++)
			run_arm(simulation, order[i]);
	}
	for (size_t cell = 0; cell < cells; cell++)
		simulation->table[cell] =
			judge(simulation->cells[cell], blocks, &(struct criteria){ MARGIN, 0, cells });
}

// Shares of the experiments.
struct rates {
	double any_perturbed;             // in the whole table
	double valid, perturbed, covered; // the first cell's verdict, and whether its interval held the truth
};

static struct rates simulate(struct setting setting, int experiments)
{
	static struct simulation simulation;
	struct rates rates = { 0 };
	size_t cells = setting.counters * setting.techniques;
	simulation.setting = setting;
	simulation.random = 1;
	for (int i = 0; i < experiments; i++) {
		simulation.blocks = 0;
		simulation.level = 1e6;
		run_until(&simulation, setting.runs ?: PILOT_BLOCKS);
		if (!setting.runs)
			run_until(&simulation, plan_blocks(simulation.table, cells, MOST_BLOCKS));
		bool any_perturbed = false;
		for (size_t cell = 0; cell < cells; cell++)
			any_perturbed |= simulation.table[cell].verdict == VERDICT_PERTURBED;
		const struct judgement *first = &simulation.table[0];
		double truth = first->baseline * (1 + setting.effect), share = 1.0 / experiments;
		rates.any_perturbed += share * any_perturbed;
		rates.valid += share * (first->verdict == VERDICT_VALID);
		rates.perturbed += share * (first->verdict == VERDICT_PERTURBED);
		rates.covered += share * (first->low <= truth && truth <= first->high);
	}
	print_message("%-9s noise %5.1f%% effect %+3.0f%% cells %2zu runs %2zu: any perturbed %5.1f%%; first "
		      "valid %5.1f%%, "
		      "perturbed %5.1f%%, covered %5.1f%%\n",
		      setting.world.name, 100 * setting.world.noise, 100 * setting.effect, cells,
		      setting.runs, 100 * rates.any_perturbed, 100 * rates.valid, 100 * rates.perturbed,
		      100 * rates.covered);
	return rates;
}

static struct world with_noise(struct world world, double noise)
{
	world.noise = noise;
	return world;
}

static void no_effect_seldom_gives_perturbed_anywhere_in_the_table(void **state)
{
	// The louder the noise, the less the margin protects.
	for (size_t i = 0; i < COUNT_OF(worlds); i++) {
		struct world loud = with_noise(worlds[i], 0.5);
		assert_true(simulate((struct setting){ loud, 0, 11, 3, 0 }, 120).any_perturbed <= 0.05);
		assert_true(simulate((struct setting){ loud, 0, 11, 3, 3 }, 200).any_perturbed <= 0.05);
		assert_true(simulate((struct setting){ loud, 0, 11, 3, 10 }, 200).any_perturbed <= 0.05);
		assert_true(simulate((struct setting){ loud, 0, 1, 1, 10 }, 1000).any_perturbed <= 0.05);
	}
}

static void twice_the_margin_is_found_when_noise_is_under_the_margin(void **state)
{
	for (size_t i = 0; i < COUNT_OF(worlds); i++) {
		assert_true(simulate((struct setting){ worlds[i], 2 * MARGIN, 1, 1, 0 }, 500).perturbed >=
			    0.9);
		assert_true(simulate((struct setting){ worlds[i], -2 * MARGIN, 1, 1, 0 }, 500).perturbed >=
			    0.9);
		assert_true(simulate((struct setting){ worlds[i], 2 * MARGIN, 11, 3, 0 }, 40).perturbed >=
			    0.9);
	}
}

static void no_effect_is_called_valid_when_noise_is_under_the_margin(void **state)
{
	for (size_t i = 0; i < COUNT_OF(worlds); i++)
		assert_true(simulate((struct setting){ worlds[i], 0, 1, 1, 0 }, 500).valid >= 0.85);
}

static void noise_never_passes_an_effect_as_valid(void **state)
{
	static const double noises[] = { 0.02, 0.1, 0.5 };
	static const size_t runs[] = { 3, 10, 0 };
	for (size_t i = 0; i < COUNT_OF(worlds) * COUNT_OF(noises); i++)
		for (size_t j = 0; j < COUNT_OF(runs); j++) {
			struct world world =
				with_noise(worlds[i / COUNT_OF(noises)], noises[i % COUNT_OF(noises)]);
			struct rates rates =
				simulate((struct setting){ world, 2 * MARGIN, 1, 1, runs[j] }, 300);
			assert_true(rates.valid <= 0.01);
			assert_true(rates.covered >= 0.85);
		}
}

static void the_runs_promised_settle_an_open_verdict(void **state)
{
	static struct simulation simulation = { .setting = { { "", 0.08 }, 0, 1, 1 }, .level = 1e6 };
	int open = 0, settled = 0;
	for (int i = 0; i < 500; i++) {
		simulation.blocks = 0;
		run_until(&simulation, USUAL_BLOCKS);
		if (!(simulation.table[0].blocks_to_settle <= MOST_BLOCKS))
			continue;
		run_until(&simulation, (size_t)simulation.table[0].blocks_to_settle);
		open++;
		settled += simulation.table[0].verdict != VERDICT_INCONCLUSIVE;
	}
	print_message("settled %d of %d\n", settled, open);
	assert_true(open > 200 && settled > 0.7 * open);
}

static enum verdict of_constants(double baseline, double measured, double floor, size_t count)
{
	struct block blocks[5];
	for (size_t i = 0; i < count; i++)
		blocks[i] = (struct block){ { baseline, baseline }, measured };
	return judge(blocks, count, &(struct criteria){ MARGIN, floor, 30 }).verdict;
}

static void small_zero_and_negative_counts(void **state)
{
	assert_int_equal(of_constants(2, 6, 10, 5), VERDICT_VALID);
	assert_int_equal(of_constants(2, 6, 0, 5), VERDICT_PERTURBED);
	assert_int_equal(of_constants(0, 0, 0, 5), VERDICT_VALID);
	assert_int_equal(of_constants(0, 11, 10, 5), VERDICT_PERTURBED);
	assert_int_equal(of_constants(500, 0, 10, 5), VERDICT_PERTURBED);
	assert_int_equal(of_constants(-100, -104, 0, 5), VERDICT_VALID);
	assert_int_equal(of_constants(-100, 100, 0, 5), VERDICT_PERTURBED);
	for (size_t count = 0; count < FEWEST_BLOCKS; count++)
		assert_int_equal(of_constants(100, 100, 0, count), VERDICT_INCONCLUSIVE);
}

static void critical_values_match_the_tables(void **state)
{
	assert_near(student_critical(0.10, 1), 6.314, 0.001);
	assert_near(student_critical(0.10, 2), 2.920, 0.001);
	assert_near(student_critical(0.05, 5), 2.571, 0.001);
	assert_near(student_critical(0.001, 30), 3.646, 0.001);
	assert_near(student_critical(0.05, 100000), 1.960, 0.003);
}

static void every_order_is_as_likely(void **state)
{
	int seen[27] = { 0 }, orders = 0;
	uint64_t random = 7;
	size_t order[3];
	for (int i = 0; i < 6000; i++) {
		plan_order(order, 3, &random);
		seen[9 * order[0] + 3 * order[1] + order[2]]++;
	}
	for (size_t i = 0; i < COUNT_OF(seen); i++)
		orders += seen[i] > 900 && seen[i] < 1100;
	assert_int_equal(orders, 6);
}

// Two registers, and events 0 and 1 can use only the first.
static bool fits_small_processor(void *context, const size_t *events, size_t count)
{
	return count == 1 || (count == 2 && events[0] + events[1] != 1);
}

static void events_that_do_not_fit_take_several_passes(void **state)
{
	size_t passes[5];
	assert_int_equal(plan_passes(5, fits_small_processor, NULL, passes), 3);
	assert_memory_equal(passes, ((size_t[]){ 0, 1, 0, 1, 2 }), sizeof(passes));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_effect_seldom_gives_perturbed_anywhere_in_the_table),
		cmocka_unit_test(twice_the_margin_is_found_when_noise_is_under_the_margin),
		cmocka_unit_test(no_effect_is_called_valid_when_noise_is_under_the_margin),
		cmocka_unit_test(noise_never_passes_an_effect_as_valid),
		cmocka_unit_test(the_runs_promised_settle_an_open_verdict),
		cmocka_unit_test(small_zero_and_negative_counts),
		cmocka_unit_test(critical_values_match_the_tables),
		cmocka_unit_test(every_order_is_as_likely),
		cmocka_unit_test(events_that_do_not_fit_take_several_passes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
