#include "collect/probes/costs.h"

#include <asm/prctl.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/median.h"
#include "base/shared_memory.h"
#include "base/text.h"
#include "base/ticks.h"
#include "patch/area.h"
#include "patch/planning.h"
#include "patch/toggle.h"
#include "wire/board.h"

enum { SPECIMENS = 64, ROUNDS = 16, RETRIES = 2, AREA_ROOM = 1 << 20 };

// An agent with a board and a block, all private to this process.
struct laboratory {
	struct shared_memory file;
	struct thread_block *block;
	void (*call_specimens)(void);
	struct plan plan;
	struct place place;
	int memory;
};

#define LABORATORY_SIZE (AGENT_SIZE + AREA_ROOM + BOARD_SIZE + BLOCK_SIZE)

// Ticks a call, in one of the faster rounds: a disturbance of a moment must not set the costs of a whole run.
static double measure(const struct laboratory *lab, int repeats)
{
	double rounds[ROUNDS];
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t start = ticks_now();
		for (int i = 0; i < repeats; i++)
			lab->call_specimens();
		rounds[round] = (double)(ticks_now() - start) / (repeats * SPECIMENS);
	}
	qsort(rounds, ROUNDS, sizeof(*rounds), doubles_ascending);
	return rounds[ROUNDS / 4];
}

static bool map_anew(const struct laboratory *lab, size_t offset, size_t size, int access)
{
	return mmap((char *)lab->file.base + offset, size, PROT_READ | access, MAP_SHARED | MAP_FIXED,
		    lab->file.fd, (off_t)offset) != MAP_FAILED;
}

// After PR_SET_MDWE no mapping may become executable, but a new one may be.
static struct error *protect(const struct laboratory *lab, int access)
{
	bool is_set =
		map_anew(lab, 0, AGENT_STATE_AT, access) && map_anew(lab, AGENT_SIZE, AREA_ROOM, access);
	return is_set ? NULL : error_os(errno, "map code");
}

static void plan_specimens(struct plan *plan, struct image *image)
{
	const struct symbols *symbols = image_symbols(image);
	bool *chosen = ecalloc(symbols->functions.count, sizeof(*chosen));
	vec_each (symbol, &symbols->functions)
		chosen[symbol - symbols->functions.items] = starts_with(symbol->names[0], "specimen_");
	plan_module(plan, image, (struct plan_order){ chosen, .times = true, .is_whole = true });
}

static struct error *set_up(struct laboratory *lab, const struct agent_image *agent)
{
	TRY(shared_memory_create(&lab->file, "tare-trial", LABORATORY_SIZE, LABORATORY_SIZE));
	uint8_t *base = lab->file.base;
	struct board *board = (struct board *)(base + AGENT_SIZE + AREA_ROOM);
	lab->block = (struct thread_block *)((uint8_t *)board + BOARD_SIZE);
	lab->call_specimens =
		(void (*)(void))(base + image_symbol_named(agent->image, "call_specimens")->address);
	lab->place = (struct place){ (uintptr_t)base + AGENT_SIZE, (uintptr_t)base };
	agent_image_copy(agent, base);
	((struct agent_state *)(base + AGENT_STATE_AT))->board = (uintptr_t)board;
	board->header.owner = 1;
	board->ns_per_tick = 1 << NS_PER_TICK_BITS;
	lab->block->address = (uintptr_t)lab->block;
	lab->block->credit = (struct credit){ UINT64_MAX, UINT64_MAX };
	plan_specimens(&lab->plan, agent->image);
	lab->memory = open("/proc/self/mem", O_RDWR | O_CLOEXEC);
	if (lab->memory < 0 || syscall(SYS_arch_prctl, ARCH_SET_GS, (uintptr_t)lab->block - GS_BLOCK))
		return error_os(errno, "open /proc/self/mem");
	TRY(area_write(lab->memory, &lab->plan, lab->place, 0, agent, (uintptr_t)base));
	return protect(lab, PROT_EXEC);
}

static void drop_laboratory(struct laboratory *lab)
{
	syscall(SYS_arch_prctl, ARCH_SET_GS, 0);
	drop_fd(&lab->memory);
	drop_plan(&lab->plan);
	shared_memory_destroy(&lab->file);
}

// Only this thread runs the specimens.
static struct error *put_in(const struct laboratory *lab, enum patch_kind kind)
{
	scoped(vec) toggles_t toggles = { 0 };
	vec_each (patch, &lab->plan.patches)
		if (patch->kind == kind)
			vec_push(&toggles, { &lab->plan, lab->place, patch - lab->plan.patches.items, true });
	TRY(protect(lab, PROT_WRITE));
	toggles_apply(&toggles, &(struct frozen){ .memory = lab->memory }, false);
	return protect(lab, PROT_EXEC);
}

static void set_tickets(const struct laboratory *lab, int64_t ticket)
{
	for (int slot = 0; slot < SPECIMENS; slot++)
		lab->block->cells[slot].ticket = ticket;
}

static struct error *try_specimens(const struct agent_image *agent, struct probe_costs *costs, int retries)
{
	struct tick_clock clock;
	tick_clock_start(&clock);
	scoped(laboratory) struct laboratory lab = { .memory = -1 };
	TRY(set_up(&lab, agent));
	double native = measure(&lab, 16);
	set_tickets(&lab, INT64_MIN);
	TRY(put_in(&lab, PATCH_ENTRY));
	double counted = measure(&lab, 16);
	// A count is far less work than a specimen, yet in a rare mapping it stays several times as dear.
	if (counted > 2 * native && retries)
		return try_specimens(agent, costs, retries - 1);
	TRY(put_in(&lab, PATCH_END));
	double passed = measure(&lab, 8);
	set_tickets(&lab, 0);
	measure(&lab, 1); // for the page faults
	struct thread_block *block = lab.block;
	block->slow_ticks = block->slow_timed = 0;
	double timed = measure(&lab, 2);
	const struct call_tally *empty = &block->tallies[0];
	if (!empty->timed || !block->slow_timed)
		return error_new("a trial probe did not work");
	tick_clock_refine(&clock);
	double tick = clock.seconds_per_tick;
	// The mean is what sums need, but one interrupt would spoil it.
	double inner = fmin((double)(empty->sum - empty->greatest) / (double)(empty->timed - 1), timed / 2);
	*costs = (struct probe_costs){ .count = fmax(counted - native, native / 4) * tick,
				       .exit = fmax(passed - counted, native / 4) * tick,
				       .timing = fmax(timed - passed, inner) * tick,
				       .inner = inner * tick,
				       .slow = (double)block->slow_ticks / (double)block->slow_timed * tick };
	return NULL;
}

struct error *calibrate(const struct agent_image *agent, struct probe_costs *costs)
{
	return try_specimens(agent, costs, RETRIES);
}
