// The start of a program, a process or a thread: each gets a block of its own.
#include <asm/prctl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "target/agent/agent.h"

enum { PAGE = 4096 };

// Under a limit on address space, nearly all of it is the program's.
static bool has_room_for_block(void)
{
	struct rlimit limit = { RLIM_INFINITY };
	sys(getrlimit, RLIMIT_AS, &limit);
	return (agent->blocks_mapped + 1) * BLOCK_SIZE <= limit.rlim_cur / ADDRESS_SPACE_SHARE;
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
	uint64_t skipped = PAGE + (uint64_t)(index - below) * BLOCK_SIZE;
	long address = sys(mremap, from - PAGE, 0, skipped + BLOCK_SIZE, MREMAP_MAYMOVE);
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
	block->space = agent->space;
	block->pid = (int32_t)sys(getpid);
	block->tid = (int32_t)sys(gettid);
	block->credit = shared_board->initial_credit;
	block->start_ticks = __builtin_ia32_rdtsc();
	return block;
}

static void publish_block(struct thread_block *block, uint32_t index)
{
	uint32_t limit = shared_board->block_limit;
	while (limit <= index && !__atomic_compare_exchange_n(&shared_board->block_limit, &limit, index + 1,
							      false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		;
	__atomic_store_n(&block->status, BLOCK_RUNNING, __ATOMIC_RELEASE);
}

static bool take_block(void)
{
	for (uint32_t index = 0; index < MOST_BLOCKS; index++) {
		uint8_t *taken = &shared_board->block_taken[index];
		if (*taken || __atomic_exchange_n(taken, 1, __ATOMIC_ACQUIRE))
			continue;
		struct thread_block *block = furnish(index);
		if (block && !failed(sys(arch_prctl, ARCH_SET_GS, block))) {
			publish_block(block, index);
			return true;
		}
		__atomic_store_n(taken, 0, __ATOMIC_RELEASE);
		break;
	}
	return false;
}

void note_end(uint64_t sp)
{
	if (!agent->retired)
		this_thread()->end_sp = sp;
}

void on_new_task(struct registers *registers)
{
	if (agent->retired)
		return;
	bool forked = !*agent->fork_canary;
	*agent->fork_canary = 1;
	if (forked && in_touch()) {
		agent->pid = (int32_t)sys(getpid);
		agent->token = shared_board->token ^ agent->pid;
		uint32_t parent = agent->space;
		ask_tare(REQUEST_FORKED, agent_base, 0);
		if (agent->space == parent)
			agent->space = 0;
	}
	// A process that tare does not follow still needs a block, or it would count into its parent's.
	if (agent->sandboxed || !board_is_attended(shared_board) || !take_block())
		this_thread()->shared = 1;
}

// Maps fresh zeros over the state from `start`, a page boundary, to its end.
static bool clear_state(const void *start)
{
	size_t size = agent_base + AGENT_SIZE - (uintptr_t)start;
	if (failed(sys(mmap, start, size, PROT_READ | PROT_WRITE,
		       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1)))
		return false;
	sys(madvise, start, size, MADV_NOHUGEPAGE);
	return true;
}

static bool join_board(int fd)
{
	long board = sys(mmap, 0, BOARD_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, BOARD_AT);
	if (failed(board))
		return false;
	sys(madvise, board, BOARD_SIZE, MADV_DONTDUMP);
	agent->board = board;
	agent->pid = (int32_t)sys(getpid);
	agent->token = shared_board->token ^ agent->pid;
	agent->fork_canary = (uint64_t *)(agent_base + AGENT_SIZE - PAGE);
	*agent->fork_canary = 1;
	return !failed(sys(madvise, agent->fork_canary, PAGE, MADV_WIPEONFORK));
}

void on_start_gate(int fd)
{
	bool mapped = clear_state(agent) && join_board(fd);
	sys(close, fd);
	if (!mapped)
		return;
	ask_tare(REQUEST_START, agent_base, 0);
	// No probe may be placed before there is a block.
	if (agent->space && take_block())
		ask_tare(REQUEST_LOADED, 0, 0);
}

// Frees what the last attachment left, all but the stubs and the fault handlers, which may still be in use.
static bool forget_last_attachment(void)
{
	for (uint64_t i = 0; i < agent->module_count; i++)
		if (agent->modules[i].area)
			sys(munmap, agent->modules[i].area, agent->modules[i].area_size);
	for (uint32_t index = 0; index < MOST_BLOCKS; index++)
		if (agent->block_addresses[index])
			sys(munmap, agent->block_addresses[index], BLOCK_SIZE);
	sys(munmap, agent->board, BOARD_SIZE);
	return clear_state(agent->strides);
}

long on_attach_gate(int fd, uint32_t threads, bool was_here)
{
	const long failure = -1, success = SYS_getpid;
	if (threads > MOST_BLOCKS || !(was_here ? forget_last_attachment() : clear_state(agent)) ||
	    !join_board(fd))
		return failure;
	for (uint32_t index = 0; index < threads; index++) {
		struct thread_block *block = furnish(index);
		if (!block)
			return failure;
		shared_board->block_taken[index] = 1;
		publish_block(block, index);
	}
	wrap_fault_handlers();
	return success;
}
