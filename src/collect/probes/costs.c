#include "collect/probes/costs.h"

#include <asm/prctl.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/median.h"
#include "base/text.h"
#include "patch/placement.h"
#include "wire/board.h"

// A real program has more work for a count to overlap with than the specimens have, and evicts the agent from
// the caches between rare timings. These factors bring the costs to those that bench/probes.py measures in
// SQLite.
#define REAL_COUNT_FACTOR 0.88

#define REAL_TIMING_FACTOR 1.35

#define TOGGLE_FACTOR 70.0 // branch predictors take milliseconds to forget a jump, or to learn it

// Relative to a plain count.
#define JUMP_COST 0.4
#define HOOK_COST 3.0
#define MOVED_CALL_COST 2.5 // the processor mispredicts returns

enum { SPECIMENS = 64, ROUNDS = 64, AREA_ROOM = 1 << 20 };

// An agent with a board and a block, all private to this process.
struct laboratory {
	uint8_t *base;
	struct agent_state *state;
	struct board *board;
	struct thread_block *block;
	void (*call_specimens)(void);
};

#define LABORATORY_SIZE (AGENT_SIZE + AREA_ROOM + BOARD_SIZE + BLOCK_SIZE)

double count_cost_of(const struct probe_costs *costs, const struct probe *probe)
{
	int more_jumps = !!probe->entry.island - probe->entry.moves_end;
	return costs->count * (1 + JUMP_COST * more_jumps + HOOK_COST * !!probe->hook +
			       MOVED_CALL_COST * probe->entry.moves_call);
}

double count_cost_factor(double rate)
{
	return fmin(fmax(sqrt(sqrt(1e6 / rate)), 0.6), 2.2);
}

double timing_cost_factor(double rate)
{
	return fmin(fmax(sqrt(14e3 / rate), 1), 11);
}

double toggle_cost_at(const struct probe_costs *costs, double rate)
{
	return costs->toggle * fmin(fmax(rate / 5e5, 0.25), 1);
}

// The closest of a few pairs of readings: tare may be preempted between two.
static void read_both_clocks(uint64_t *ticks, double *time)
{
	uint64_t narrowest = UINT64_MAX;
	for (int i = 0; i < 3; i++) {
		uint64_t before = __builtin_ia32_rdtsc();
		double now = clock_now();
		uint64_t width = __builtin_ia32_rdtsc() - before;
		if (width < narrowest) {
			narrowest = width;
			*ticks = before + width / 2;
			*time = now;
		}
	}
}

void tick_clock_start(struct tick_clock *clock)
{
	read_both_clocks(&clock->first_ticks, &clock->first_time);
}

void tick_clock_refine(struct tick_clock *clock)
{
	uint64_t ticks = 0;
	double time = 0;
	read_both_clocks(&ticks, &time);
	clock->seconds_per_tick = (time - clock->first_time) / (double)(ticks - clock->first_ticks);
}

// Ticks a call, in one of the faster rounds: a disturbance of a moment must not set the costs of a whole run.
static double measure(const struct laboratory *lab, int repeats)
{
	double rounds[ROUNDS];
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t start = __builtin_ia32_rdtsc();
		for (int i = 0; i < repeats; i++)
			lab->call_specimens();
		rounds[round] = (double)(__builtin_ia32_rdtsc() - start) / (repeats * SPECIMENS);
	}
	qsort(rounds, ROUNDS, sizeof(*rounds), doubles_ascending);
	return rounds[ROUNDS / 8];
}

static bool is_specimen(void *context, const struct symbol *symbol)
{
	return starts_with(symbol->names[0], "specimen_");
}

static struct error *set_up(struct laboratory *lab, const struct agent_image *agent)
{
	uint8_t *base = mmap(NULL, LABORATORY_SIZE, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (base == MAP_FAILED)
		return error_os(errno, "map memory");
	madvise(base, LABORATORY_SIZE, MADV_NOHUGEPAGE);
	*lab = (struct laboratory){
		.base = base,
		.state = (struct agent_state *)(base + AGENT_STATE_AT),
		.board = (struct board *)(base + AGENT_SIZE + AREA_ROOM),
		.block = (struct thread_block *)(base + AGENT_SIZE + AREA_ROOM + BOARD_SIZE),
		.call_specimens =
			(void (*)(void))(base + image_symbol_named(agent->image, "call_specimens")->address),
	};
	agent_image_copy(agent, base);
	agent_image_write_stubs(agent, base, 0, SPECIMENS);
	lab->state->board = (uintptr_t)lab->board;
	lab->state->modules[lab->state->module_count++] =
		(struct agent_module){ .text = (uintptr_t)base, .text_size = STUBS_AT };
	lab->board->owner = 1;
	lab->board->stubs_ready = SPECIMENS;
	lab->board->ns_per_tick = 1 << NS_PER_TICK_BITS;
	lab->block->credit = UINT64_MAX;
	if (mprotect(base, AGENT_STATE_AT, PROT_READ | PROT_EXEC) ||
	    mprotect(base + AGENT_SIZE, AREA_ROOM, PROT_READ | PROT_EXEC))
		return error_os(errno, "map code");
	return NULL;
}

static void drop_laboratory(struct laboratory *lab)
{
	syscall(SYS_arch_prctl, ARCH_SET_GS, 0);
	if (lab->base)
		munmap(lab->base, LABORATORY_SIZE);
}

static struct error *probe_specimens(const struct laboratory *lab, const struct agent_image *agent)
{
	scoped(fd) int memory = open("/proc/self/mem", O_RDWR | O_CLOEXEC);
	if (memory < 0 || syscall(SYS_arch_prctl, ARCH_SET_GS, lab->block))
		return error_os(errno, "open /proc/self/mem");
	scoped(plan) struct plan plan = { 0 };
	plan_module(&plan, agent->image, is_specimen, NULL, true);
	plan.syscalls.count = 0;
	scoped(area) struct area area = { 0 };
	uintptr_t base = (uintptr_t)lab->base;
	TRY(place_area(memory, &area, &plan, agent, (struct area_place){ base + AGENT_SIZE, base, base }));
	place_patches(memory, &area, PATCH_ALL);
	return NULL;
}

struct error *calibrate(const struct agent_image *agent, struct probe_costs *costs)
{
	struct tick_clock clock;
	tick_clock_start(&clock);
	scoped(laboratory) struct laboratory lab = { 0 };
	TRY(set_up(&lab, agent));
	double native = measure(&lab, 16);
	TRY(probe_specimens(&lab, agent));
	double timed = measure(&lab, 2);
	const struct tally *empty = &lab.block->tallies[0];
	if (!empty->timed)
		return error_new("a trial probe did not work");
	// The mean is what sums need, but one interrupt would spoil it.
	double inner = fmin((double)(empty->sum - empty->greatest) / (double)(empty->timed - 1), timed / 2);
	for (int slot = 0; slot < SPECIMENS; slot++)
		lab.block->cells[slot].ticket = INT64_MIN;
	double counted = measure(&lab, 16);

	tick_clock_refine(&clock);
	double tick = clock.seconds_per_tick, timing = (timed - counted) * tick;
	*costs = (struct probe_costs){
		.count = REAL_COUNT_FACTOR * fmax(counted - native, native / 4) * tick,
		.timing = REAL_TIMING_FACTOR * timing,

		.least_timed_call = (timed - native) * tick,
		.inner = inner * tick,
		.first_call = 2e-6,
		.new_thread = 40e-6,
		.toggle = TOGGLE_FACTOR * timing,
	};
	return NULL;
}
