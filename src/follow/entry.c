#include "follow/entry.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/invariant.h"
#include "base/log.h"
#include "follow/former_agent.h"
#include "follow/former_blocks.h"
#include "follow/loading.h"
#include "follow/spaces.h"
#include "launch/running.h"
#include "launch/thread_state.h"
#include "patch/remote_call.h"
#include "patch/remote_file.h"

struct intrusion {
	struct follower *follower;
	pid_t pid;
	struct mappings mappings;
	births_t births;
	uint64_t layout; // see struct thread_state
	uint64_t agent;  // of one that is there already, then of ours
	struct space *space;
};

static void drop_intrusion(struct intrusion *intrusion)
{
	drop_mappings(&intrusion->mappings);
	drop_map_and_values(&intrusion->births);
}

static uint64_t layout_of(pid_t pid)
{
	struct thread_state state = { 0 };
	thread_state_read(pid, pid, &state);
	return state.layout;
}

static struct error *look_around(struct intrusion *intrusion)
{
	intrusion->layout = layout_of(intrusion->pid);
	TRY(proc_mappings(intrusion->pid, &intrusion->mappings));
	intrusion->agent = former_agent_find(&intrusion->mappings);
	return intrusion->mappings.list.count ? NULL : error_new("its first thread has ended");
}

// Only a stopped thread shows whether it uses Syscall User Dispatch. To catch every signal, as Go does, is no
// sign.
static bool may_dispatch_calls(pid_t pid)
{
	uint64_t caught = proc_signals(pid, "SigCgt");
	return caught & SIGNAL_BIT(SIGSYS) && !(caught & SIGNAL_BIT(SIGRTMAX));
}

static struct error *make_way(const struct intrusion *intrusion, struct frozen *frozen)
{
	uint64_t agent = intrusion->agent;
	if (layout_of(intrusion->pid) != intrusion->layout)
		return error_explained(EAGAIN, "it has executed another program");
	if (remote_dispatch(frozen->threads.items[0].tid) == DISPATCH_UNKNOWN &&
	    may_dispatch_calls(intrusion->pid))
		return error_new("it catches SIGSYS, and this kernel does not tell whether it answers its "
				 "own system calls");
	TRY(agent ? former_agent_check(intrusion->follower, intrusion->pid, frozen->memory, agent) : NULL);
	if (agent && !former_agent_make_way(frozen, agent))
		return error_explained(EAGAIN, "it is never at a point where the agent could come in");
	return former_blocks_sort(frozen, agent, &intrusion->births);
}

// In the first wide gap below the libraries, with room further down for what the agent maps. Else 0.
static uint64_t aloof_place(const struct mappings *mappings)
{
	const struct mapping *first = mappings->list.items, *stack = first + mappings->list.count - 1;
	while (stack > first && strcmp(stack->path, "[stack]") != 0)
		stack--;
	for (ptrdiff_t i = stack - first - 1; i > 0; i--)
		if (first[i].start - first[i - 1].end > 3 * ALOOF_BY)
			return first[i].start - ALOOF_BY;
	return 0;
}

static struct error *start_agent(struct intrusion *intrusion, struct frozen *frozen, long descriptor)
{
	const struct agent_image *image = &intrusion->follower->agent;
	long base, inherits = intrusion->agent != 0, scratch;
	TRY(REMOTE_CALL(frozen, &base, mmap, intrusion->agent ?: aloof_place(&intrusion->mappings),
			inherits ? AGENT_STATE_AT : AGENT_SIZE, PROT_READ | PROT_EXEC,
			MAP_PRIVATE | (inherits ? MAP_FIXED : 0), descriptor));
	intrusion->agent = base;
	TRY(remote_call(frozen, base + image->gates[GATE_ATTACH],
			(uint64_t[3]){ descriptor, inherits, frozen->sleepers.count > 0 }, &scratch));
	if (!scratch)
		return error_new("the agent found no memory in it, or none at address %#x", GS_BLOCK);
	if (scratch != GS_BLOCK)
		frozen_set_gs(frozen, scratch - GS_BLOCK);
	return NULL;
}

static struct error *move_in(void *context, struct frozen *frozen)
{
	struct intrusion *intrusion = context;
	struct follower *follower = intrusion->follower;
	TRY(make_way(intrusion, frozen));
	long descriptor;
	TRY(remote_open(frozen, &follower->host.memory, &descriptor));
	struct error *error = start_agent(intrusion, frozen, descriptor);
	remote_close(frozen, descriptor);
	TRY(error);
	struct space *space = intrusion->space = spaces_create(
		follower, intrusion->pid, proc_inner_id(intrusion->pid), intrusion->agent, NULL);
	if (!space)
		return error_new("the agent did not start in it");
	space->is_bare = space_tell(space, is_bare, 1);
	space_tell(space, began, births_now());
	space_tell(space, has_libc, 1);
	loading_add_running(follower, space, &intrusion->mappings);
	space_map_areas(space, frozen, NULL);
	return NULL;
}

// A sleeper's scratch would be in its way. The C library's allocator goes on with mmap(), but others may not.
static bool moves_low_break(const struct intrusion *intrusion)
{
	return intrusion->mappings.list.items[0].start < GS_BLOCK &&
	       loading_may_move_break(intrusion->follower, intrusion->pid, &intrusion->mappings);
}

static struct error *intrude(struct intrusion *intrusion, bool may_wake)
{
	struct stop stop;
	struct error *error =
		freeze(&(struct freeze_order){ intrusion->pid, .keeps_code = true,
					       .stops_sleepers = moves_low_break(intrusion) ||
								 may_dispatch_calls(intrusion->pid),
					       .reads_stacks = intrusion->agent, .needs_hands = true,
					       .may_wake = may_wake, .work = move_in, .context = intrusion },
		       &stop);
	LOG("follow", "entering process %d stopped %d running threads for %.0f us: %s", intrusion->pid,
	    stop.threads, 1e6 * stop.seconds, error ? error_message(error) : "done");
	if (!intrusion->follower->host.board->is_preparing)
		budget_charge_threads(intrusion->follower->budget, COST_FOLLOWING, exactly(stop.seconds),
				      stop.threads);
	else if (intrusion->space && stop.threads)
		intrusion->space->attaching_s += stop.seconds;
	return error;
}

// It has the agent and its parent's patches already. Its threads take blocks at their next probe.
static struct error *take_in_unfollowed(struct follower *follower, const struct intrusion *intrusion,
					int memory)
{
	uint32_t forked_from = 0, is_sandboxed = 1, is_retired = 1;
	READ_STATE(memory, intrusion->agent, retired, &is_retired);
	READ_STATE(memory, intrusion->agent, forked_from, &forked_from);
	READ_STATE(memory, intrusion->agent, sandboxed, &is_sandboxed);
	const struct space *parent = map_pointer(&follower->by_id, forked_from);
	struct space *space = parent && !is_sandboxed && !is_retired
				      ? spaces_create(follower, intrusion->pid, proc_inner_id(intrusion->pid),
						      intrusion->agent, parent)
				      : NULL;
	if (!space) // It may be about to tell of its fork.
		return error_explained(forked_from ? 0 : EAGAIN, "it was not followed at its fork");
	loading_add_running(follower, space, &intrusion->mappings);
	return NULL;
}

// What is left under its limit is nearly all the program's.
static bool has_room(pid_t pid)
{
	struct rlimit limit;
	uint64_t used = 1024 * proc_status_number(pid, "VmSize");
	return prlimit(pid, RLIMIT_AS, NULL, &limit) ||
	       limit.rlim_cur >= used + ADDRESS_SPACE_SHARE * (AGENT_SIZE + 2ULL * BLOCK_SIZE);
}

struct error *enter_process(struct follower *follower, pid_t pid, bool may_wake)
{
	INVARIANT_LOCKED(&follower->lock);
	scoped(fd) int memory = proc_open_memory(pid, O_RDWR);
	if (memory < 0)
		return running_check(pid) ?: error_new("its memory cannot be written");
	scoped(intrusion) struct intrusion intrusion = { follower, pid };
	TRY(look_around(&intrusion));
	if (!follower->is_attached && proc_inner_id(pid) != pid)
		return error_new("it is in another PID namespace");
	if (intrusion.agent) {
		TRY(former_agent_tidy(follower, pid, &intrusion.mappings, intrusion.agent));
		scoped(error) struct error *is_in_use =
			former_agent_check(follower, pid, memory, intrusion.agent);
		if (is_in_use)
			return former_agent_is_ours(follower, memory, intrusion.agent)
				       ? take_in_unfollowed(follower, &intrusion, memory)
				       : take(is_in_use);
		intrusion.births = births_read(pid);
	}
	if (proc_filters_may_kill(pid))
		return error_new("it filters its system calls, and might be killed for tare's");
	if (!has_room(pid))
		return error_new("its limit on address space leaves no room for the agent");
	if (!loading_foresee(follower, pid, &intrusion.mappings,
			     follower->is_attached && follower->budget->follows_all))
		return error_explained(EAGAIN, "its patches are being planned");
	TRY(intrude(&intrusion, may_wake));
	space_fill_areas(intrusion.space);
	if (!spaces_commit_hooks(follower, intrusion.space))
		loading_note_unprobed(follower, pid, &intrusion.mappings);
	return NULL;
}
