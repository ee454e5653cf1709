// The start of a program, a process or a thread: each gets a block of its own.
#include <asm/prctl.h>
#include <linux/prctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

#include "target/agent/heap.h"
#include "target/shared_file.h"

enum {
	GATE_FRAME_SIZE = 128 + sizeof(struct registers)
}; // at most, between a handler and the program's stack

// Private zeros in place of what was there. Like a stack, they do not count towards RLIMIT_DATA.
static bool map_zeros(uint64_t start, size_t size)
{
	return !failed(sys(mmap, start, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE | MAP_GROWSDOWN, -1));
}

uint64_t aloof_address(size_t size)
{
	enum { SPACING = 2 << 20 }; // The kernel keeps a megabyte free below what may grow down.
	uint64_t spaced = size / SPACING * SPACING + 2ULL * SPACING;
	uint64_t below = ALOOF_BY + __atomic_add_fetch(&agent->aloof_bytes, spaced, __ATOMIC_RELAXED);
	return agent_base > 2 * below ? agent_base - below : 0;
}

// Under a limit on address space, nearly all of it is the program's.
static bool has_room_for_block(void)
{
	struct rlimit limit = { RLIM_INFINITY };
	sys(getrlimit, RLIMIT_AS, &limit);
	return (agent->blocks_mapped + 1) * BLOCK_SIZE <= limit.rlim_cur / ADDRESS_SPACE_SHARE;
}

// mremap() takes no hint, so a page is put in place first and grows from there.
static long map_again(uint64_t from, size_t size)
{
	long place = sys(mmap, aloof_address(size), PAGE_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	long page =
		sys(mremap, from, 0, PAGE_SIZE, MREMAP_MAYMOVE | (failed(place) ? 0 : MREMAP_FIXED), place);
	long address = failed(page) ? page : sys(mremap, page, PAGE_SIZE, size, MREMAP_MAYMOVE);
	if (failed(address) && !failed(page)) // A failed move may have freed `place` for others.
		sys(munmap, page, PAGE_SIZE);
	return address;
}

// The agent keeps no descriptor. mremap() of no bytes makes a second mapping of the same file, as long as one
// likes; so a block is reached from the nearest mapping below it, and what lies between is unmapped again.
static uint64_t map_block(uint32_t index)
{
	if (agent->block_addresses[index])
		return agent->block_addresses[index];
	if (!has_room_for_block())
		return 0;
	uint32_t below = index;
	while (below && !agent->block_addresses[below - 1])
		below--;
	uint64_t from = below ? agent->block_addresses[below - 1] + BLOCK_SIZE : agent->board + BOARD_SIZE;
	uint64_t skipped = PAGE_SIZE + (uint64_t)(index - below) * BLOCK_SIZE;
	long address = map_again(from - PAGE_SIZE, skipped + BLOCK_SIZE);
	if (failed(address))
		return 0;
	sys(munmap, address, skipped);
	agent->blocks_mapped++;
	return agent->block_addresses[index] = address + skipped;
}

static struct thread_block *furnish(uint32_t index)
{
	struct thread_block *block = (struct thread_block *)map_block(index);
	if (!block)
		return NULL;
	block->address = (uintptr_t)block;
	block->index = index;
	block->space = agent->space;
	block->pid = (int32_t)sys(getpid);
	block->tid = (int32_t)sys(gettid);
	block->credit.timed = shared_board->initial_credit.timed;
	block->credit.passed = shared_board->initial_credit.passed;
	block->start_ticks = ticks_now();
	return block;
}

static struct thread_block *set_aside(uint32_t index)
{
	uint64_t address = map_block(index);
	agent->block_addresses[index] = 0;
	return (struct thread_block *)address;
}

static void publish_block(struct thread_block *block, uint32_t index, uint32_t status)
{
	uint32_t limit = shared_board->block_limit;
	while (limit <= index && !__atomic_compare_exchange_n(&shared_board->block_limit, &limit, index + 1,
							      false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		;
	__atomic_store_n(&block->status, status, __ATOMIC_RELEASE);
}

static struct thread_block *claim_block(uint32_t status)
{
	for (uint32_t index = 0; index < MOST_BLOCKS; index++) {
		uint8_t *taken = &shared_board->block_taken[index];
		if (*taken || __atomic_exchange_n(taken, 1, __ATOMIC_ACQUIRE))
			continue;
		struct thread_block *block = status == BLOCK_LEDGER ? set_aside(index) : furnish(index);
		if (block)
			publish_block(block, index, status);
		else
			__atomic_store_n(taken, 0, __ATOMIC_RELEASE);
		return block;
	}
	return NULL;
}

static bool move_into(const struct thread_block *block)
{
	return !failed(sys(arch_prctl, ARCH_SET_GS, (uintptr_t)block - GS_BLOCK));
}

uint64_t block_address(void)
{
	uint64_t base = 0;
	sys(arch_prctl, ARCH_GET_GS, &base);
	return base + GS_BLOCK;
}

void *claim_ledger_block(void)
{
	return claim_block(BLOCK_LEDGER);
}

static bool take_block(void)
{
	const struct thread_block *block = claim_block(BLOCK_RUNNING);
	return block && move_into(block);
}

// A block that is in use already spares the page faults of a new one, and tare the work of reading it.
static bool succeed_ended_thread(void)
{
	for (uint32_t index = 0; index < shared_board->block_limit && index < MOST_BLOCKS; index++) {
		struct thread_block *block = (struct thread_block *)agent->block_addresses[index];
		uint32_t ended = BLOCK_ENDED;
		if (!block || !shared_board->block_taken[index] || block->space != agent->space ||
		    block->status != ended ||
		    !__atomic_compare_exchange_n(&block->status, &ended, BLOCK_RUNNING, false,
						 __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
			continue;
		block->successors++;
		block->end_sp = block->busy = 0;
		block->parallel.ledger = 0; // Its owner has ended, so any thread may take it.
		return move_into(block);
	}
	return false;
}

// The block may be another thread's by now, so nothing in it is believed. Gives 0 if it is scratch.
static uint64_t disown_block(void)
{
	uint64_t block = block_address();
	for (uint32_t index = 0; index < MOST_BLOCKS; index++)
		if (agent->block_addresses[index] == block) {
			agent->block_addresses[index] = 0;
			if (agent->former_count < MOST_BLOCKS)
				agent->former_blocks[agent->former_count++] = (struct former_block){ block };
			return block;
		}
	return 0;
}

// A process that tare does not follow must not count into its parent's block. Private zeros take its place.
static void go_unfollowed(void)
{
	if (!agent->space)
		return;
	__atomic_add_fetch(&shared_board->misses[agent->space % MISS_BUCKETS].forks, 1, __ATOMIC_RELAXED);
	agent->forked_from = agent->space;
	agent->space = 0;
	uint64_t block = agent->retired || agent->sandboxed ? 0 : disown_block();
	if (agent->retired || (!block && !agent->sandboxed))
		return;
	if (agent->sandboxed || !map_zeros(block, BLOCK_SIZE))
		this_thread()->shared = 1;
}

// Gives whether tare follows it.
static bool start_process(void)
{
	if (!agent->sandboxed) {
		agent->pid = (int32_t)sys(getpid);
		agent->token = shared_board->header.identity ^ agent->pid;
	}
	uint32_t parent = agent->space;
	if (agent->should_leave)
		agent->should_leave = 0;
	if (may_follow())
		ask_tare(REQUEST_FORKED, agent_base, 0, 0);
	if (agent->space != parent)
		return true;
	uint64_t start = ticks_now();
	go_unfollowed();
	book_since(start);
	return false;
}

static uint64_t own_cpu_ticks(void)
{
	struct timespec time = { 0 };
	sys(clock_gettime, CLOCK_THREAD_CPUTIME_ID, &time);
	uint64_t ns = time.tv_sec * 1000000000 + time.tv_nsec;
	return (ns << NS_PER_TICK_BITS) / (shared_board->ns_per_tick ?: 1);
}

// Threads that start together wait for each other here, which by the clock would count many times.
static bool find_block(bool may_succeed)
{
	uint64_t before = own_cpu_ticks();
	bool has_one = (may_succeed && succeed_ended_thread()) || take_block();
	__atomic_add_fetch(&shared_board->lost_ticks, own_cpu_ticks() - before, __ATOMIC_RELAXED);
	return has_one;
}

void on_new_task(struct registers *registers)
{
	uint64_t *unforked = (uint64_t *)(agent_base + AGENT_UNFORKED_AT);
	bool forked = !*unforked;
	*unforked = 1;
	if ((forked && !start_process()) || agent->retired || !agent->space || shared_board->is_preparing)
		return;
	if (!in_touch()) {
		this_thread()->shared = 1;
		return;
	}
	if (!find_block(shared_board->pools_threads))
		this_thread()->shared = 1;
	else
		heap_start_thread(forked ? agent->stack_top : (uintptr_t)registers + GATE_FRAME_SIZE);
}

enum scratch_exit leave_scratch(void)
{
	if (in_touch() && shared_board->is_preparing)
		return SCRATCH_NOT_YET;
	if (in_touch() && find_block(false))
		return SCRATCH_LEFT;
	if (agent->space) // Other threads may share this scratch, and their calls are lost with its own.
		__atomic_add_fetch(&shared_board->missed_execs, 1, __ATOMIC_RELAXED);
	return SCRATCH_STAYS;
}

// Maps fresh zeros over the state from `start`, a page boundary, to its end.
static bool clear_state(const void *start)
{
	size_t size = agent_base + AGENT_SIZE - (uintptr_t)start;
	if (!map_zeros((uintptr_t)start, size))
		return false;
	sys(madvise, start, size, MADV_NOHUGEPAGE);
	return true;
}

static bool join_board(int fd)
{
	struct board *board = shared_file_map(aloof_address(BOARD_SIZE), BOARD_SIZE, 0, fd, BOARD_AT);
	if (!board)
		return false;
	if (board->header.layout != BOARD_LAYOUT) {
		sys(munmap, board, BOARD_SIZE);
		return false;
	}
	int clock = PR_TSC_ENABLE;
	sys(prctl, PR_GET_TSC, &clock);
	agent->has_no_clock = clock != PR_TSC_ENABLE;
	agent->board = (uintptr_t)board;
	agent->board_token = shared_board->header.identity;
	agent->pid = (int32_t)sys(getpid);
	agent->token = shared_board->header.identity ^ agent->pid;
	*(uint64_t *)(agent_base + AGENT_UNFORKED_AT) = 1;
	return heap_join(fd) && !failed(sys(madvise, agent_base + AGENT_HELD_AT, PAGE_SIZE, MADV_WIPEONFORK));
}

void on_start_gate(int fd)
{
	bool mapped = clear_state(agent) && join_board(fd);
	sys(close, fd);
	if (!mapped)
		return;
	// No probe may be placed before there is a block. tare fills in its space.
	if (!take_block())
		return;
	heap_start_thread(agent->stack_top = (uintptr_t)__builtin_frame_address(0) + GATE_FRAME_SIZE);
	ask_tare(REQUEST_START, agent_base, this_thread()->index, ticks_now());
}

// All but the signal handlers, which may still be in use.
static bool forget_recording(void)
{
	for (uint64_t i = 0; i < agent->module_count; i++)
		if (agent->modules[i].area)
			sys(munmap, agent->modules[i].area, agent->modules[i].area_size);
	for (uint32_t index = 0; index < MOST_BLOCKS; index++)
		if (agent->block_addresses[index])
			sys(munmap, agent->block_addresses[index], BLOCK_SIZE);
	heap_leave();
	if (agent->board)
		sys(munmap, agent->board, BOARD_SIZE);
	return clear_state(&agent->space);
}

// A fork copies all the page tables of a mapping that has ever been written to. Moving its pages out leaves
// it as new, from Linux 5.13.
static void renew_code(struct code_mapping code)
{
	long moved = sys(mremap, code.start, code.size, code.size, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, 0);
	if (!failed(moved))
		sys(munmap, moved, code.size);
}

void leave_process(void)
{
	for (size_t i = 0; i < MOST_RESTORED && agent->restored[i].size && !agent->sandboxed; i++)
		renew_code(agent->restored[i]);
	uint64_t identity = agent->parked_as;
	wrap_handlers(false);
	restore_address_limit();
	sys(arch_prctl, ARCH_SET_GS, 0);
	forget_recording();
	agent->retired = 1;
	agent->parked_as = identity;
	sys(madvise, agent_base, AGENT_SIZE, MADV_DONTFORK);
}

// At `wanted`, or anywhere for 0. The guard below keeps it from growing as a stack would.
static uint64_t reserve_scratch(uint64_t wanted)
{
	long guard = sys(mmap, wanted ? wanted - PAGE_SIZE : aloof_address(BLOCK_SIZE),
			 PAGE_SIZE + BLOCK_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
	if (failed(guard))
		return 0;
	if (!wanted || (uint64_t)guard + PAGE_SIZE == wanted)
		return guard + PAGE_SIZE;
	sys(munmap, guard, PAGE_SIZE + BLOCK_SIZE);
	return 0;
}

// For threads that have never had a block. A sleeper's must be at GS_BLOCK, where a low break could not pass
// it.
static uint64_t map_scratch(bool has_sleepers)
{
	if (!agent->has_scratch && (has_sleepers || sys(brk, 0) > GS_BLOCK))
		agent->has_scratch = reserve_scratch(GS_BLOCK) != 0;
	if (!agent->has_scratch && !has_sleepers && !agent->loose_scratch)
		agent->loose_scratch = reserve_scratch(0);
	if (agent->loose_scratch && !map_zeros(agent->loose_scratch, BLOCK_SIZE))
		return 0;
	if (agent->has_scratch)
		return map_zeros(GS_BLOCK, BLOCK_SIZE) ? GS_BLOCK : 0;
	return has_sleepers ? 0 : agent->loose_scratch;
}

// No thread is given a block here, since that would take stopping it. Each finds scratch wherever its gs
// leads, and takes a block at its first probe. Gives the scratch for those that are stopped, or 0.
uint64_t on_attach_gate(int fd, bool was_here, bool has_sleepers)
{
	sys(madvise, agent_base, AGENT_SIZE, MADV_DOFORK);
	if (!(was_here ? forget_recording() : clear_state(agent)))
		return 0;
	for (uint32_t i = 0; i < agent->former_count && i < MOST_BLOCKS; i++)
		if (!map_zeros(agent->former_blocks[i].address, BLOCK_SIZE))
			return 0;
	uint64_t scratch = map_scratch(has_sleepers);
	if (!scratch || !join_board(fd))
		return 0;
	wrap_handlers(true);
	return scratch;
}
