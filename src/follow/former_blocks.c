#include "follow/former_blocks.h"

#include "follow/former_agent.h"
#include "launch/thread_state.h"

struct birth {
	uint32_t time;
	int32_t inner_tid;
};

typedef VEC(struct former_block) blocks_t;

births_t births_read(pid_t pid)
{
	births_t births = { 0 };
	bool is_nested = proc_inner_id(pid) != pid;
	scoped(vec) pids_t tids = proc_threads(pid);
	vec_each (tid, &tids) {
		struct thread_state state;
		if (!thread_state_read(pid, *tid, &state))
			continue;
		struct birth *birth = map_insert(&births, *tid)->pointer = ecalloc(1, sizeof(*birth));
		*birth = (struct birth){ state.born, is_nested ? proc_inner_id(*tid) : *tid };
	}
	return births;
}

uint32_t births_now(void)
{
	return (uint64_t)(clock_seconds(CLOCK_BOOTTIME) * (double)sysconf(_SC_CLK_TCK));
}

// The block may have gone to another process since.
static int32_t owner_of(int memory, uint64_t address, int32_t pid)
{
	struct thread_block *block = (struct thread_block *)address;
	int32_t ids[2] = { 0 };
	_Static_assert(offsetof(struct thread_block, tid) ==
			       offsetof(struct thread_block, pid) + sizeof(*ids),
		       "read as one");
	remote_read(memory, (uintptr_t)&block->pid, ids, sizeof(ids));
	return ids[0] == pid ? ids[1] : 0;
}

static blocks_t read_blocks(int memory, uint64_t agent)
{
	blocks_t blocks = { 0 };
	uint32_t count = 0, began = 0;
	int32_t pid = 0;
	READ_STATE(memory, agent, former_count, &count);
	READ_STATE(memory, agent, began, &began);
	READ_STATE(memory, agent, pid, &pid);
	vec_reserve(&blocks, MOST_BLOCKS);
	if (count <= MOST_BLOCKS && remote_read(memory, STATE_FIELD(agent, former_blocks), blocks.items,
						count * sizeof(*blocks.items)))
		blocks.count = count;
	scoped(mem) uint64_t(*addresses)[MOST_BLOCKS] = ecalloc(1, sizeof(*addresses));
	READ_STATE(memory, agent, block_addresses, addresses);
	for (uint64_t *address = *addresses; address < *addresses + MOST_BLOCKS; address++)
		if (*address)
			vec_push(&blocks, { *address, began, owner_of(memory, *address, pid) });
	return blocks;
}

static void keep_for(struct birth birth, const blocks_t *blocks, struct map *kept)
{
	uint32_t last = 0;
	vec_each (block, blocks)
		if (block->tid == birth.inner_tid && block->began > birth.time)
			last = MAX(last, block->began);
	vec_each (block, blocks)
		if (last ? block->tid == birth.inner_tid && block->began == last : block->began <= birth.time)
			map_insert(kept, block->address);
}

static bool has_own_gs(const struct frozen_thread *thread, const blocks_t *blocks, uint64_t loose_scratch)
{
	bool is_known = !thread->registers.gs_base || thread->registers.gs_base + GS_BLOCK == loose_scratch;
	vec_each (block, blocks)
		is_known |= block->address == thread->registers.gs_base + GS_BLOCK;
	return !is_known;
}

struct error *former_blocks_sort(struct frozen *frozen, uint64_t agent, const births_t *births)
{
	scoped(vec) blocks_t blocks = agent ? read_blocks(frozen->memory, agent) : (blocks_t){ 0 };
	uint64_t loose_scratch = 0;
	if (agent)
		READ_STATE(frozen->memory, agent, loose_scratch, &loose_scratch);
	vec_each (thread, &frozen->threads)
		if (has_own_gs(thread, &blocks, loose_scratch))
			return error_new("it uses the gs register itself");
	if (blocks.count > MOST_BLOCKS)
		return error_new("too many of its threads have slept since tare was last in it");
	frozen_set_gs(frozen, 0);
	if (!blocks.count)
		return NULL;
	scoped(map) struct map kept = { 0 };
	vec_each (sleeper, &frozen->sleepers) {
		const struct birth *birth = map_pointer(births, sleeper->tid);
		keep_for(birth ? *birth : (struct birth){ UINT32_MAX }, &blocks, &kept);
	}
	scoped(mem) uint64_t *unmapped = ecalloc(MOST_BLOCKS, sizeof(*unmapped));
	uint32_t count = 0;
	vec_each (block, &blocks)
		if (map_find(&kept, block->address))
			blocks.items[count++] = *block;
		else
			unmapped[block - blocks.items] = block->address;
	// In this order, should tare die: a block that is listed twice could be unmapped, and then taken for
	// scratch.
	remote_write(frozen->memory, STATE_FIELD(agent, former_count), &(uint32_t){ 0 }, sizeof(count));
	remote_write(frozen->memory, STATE_FIELD(agent, block_addresses), unmapped,
		     MOST_BLOCKS * sizeof(*unmapped));
	remote_write(frozen->memory, STATE_FIELD(agent, former_blocks), blocks.items,
		     count * sizeof(*blocks.items));
	remote_write(frozen->memory, STATE_FIELD(agent, former_count), &count, sizeof(count));
	return NULL;
}
