#include "follow/adoption.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/log.h"
#include "base/thread.h"
#include "follow/loading.h"
#include "follow/spaces.h"
#include "follow/succession.h"
#include "launch/thread_state.h"
#include "patch/remote_call.h"

enum { MOST_ATTEMPTS = 20, RETRY_US = 2000, BELOW_STACK_USE = 512 };

#define ROOM_TO_ADOPT_S 0.003 // it takes a dozen stops of one thread
#define FIRST_RETRY_S 0.02

struct adoptee {
	double next_try; // INFINITY once it cannot be
	unsigned tries;
};

struct intrusion {
	struct follower *follower;
	pid_t pid;
	struct mappings mappings;
	uint64_t layout; // see struct thread_state
	uint64_t agent;  // of one that is there already, then of ours
	struct error *(*open_board)(struct follower *follower, const char *file); // NULL if it is open
	struct frozen *frozen;
};

static void drop_intrusion(struct intrusion *intrusion)
{
	drop_mappings(&intrusion->mappings);
}

static struct error *call_kernel(struct intrusion *intrusion, long *result, long number,
				 const uint64_t arguments[static 6])
{
	TRY(remote_system_call(intrusion->frozen, number, arguments, result));
	return *result < 0 ? error_os((int)-*result, "system call %ld in it", number) : NULL;
}

#define CALL_KERNEL(intrusion, result, name, ...)                                                            \
	call_kernel(intrusion, result, SYS_##name, (uint64_t[6]){ __VA_ARGS__ })

static struct error *check_filters(pid_t pid)
{
	return filters_may_kill(pid)
		       ? error_new("it filters its system calls, and might be killed for tare's")
		       : NULL;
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
	intrusion->agent = succession_find_agent(&intrusion->mappings);
	return intrusion->mappings.list.count ? NULL : error_new("its first thread has ended");
}

static struct error *check_moment(const struct intrusion *intrusion)
{
	if (layout_of(intrusion->pid) != intrusion->layout)
		return error_explained(EAGAIN, "it has executed another program");
	vec_each (thread, &intrusion->frozen->threads)
		if (thread->registers.gs_base && !intrusion->agent)
			return error_new("it uses the gs register itself");
	return !intrusion->agent || succession_make_way(intrusion->frozen, intrusion->agent)
		       ? NULL
		       : error_explained(EAGAIN, "it is never at a point where the agent could come in");
}

// The first process creates the shared file, so that it need not be able to reach tare's: it may be another
// user's, or in a container. Gives its descriptor there.
static struct error *share_file(struct intrusion *intrusion, long *descriptor)
{
	const struct frozen_thread *thread = intrusion->frozen->threads.items;
	const char *text = intrusion->open_board ? AGENT_FILE_LABEL : intrusion->follower->host.memory.path;
	uint64_t name = thread->registers.rsp - BELOW_STACK_USE;
	if (!remote_write(intrusion->frozen->memory, name, text, strlen(text) + 1))
		return error_new("its stack cannot be written");
	if (!intrusion->open_board)
		return CALL_KERNEL(intrusion, descriptor, openat, AT_FDCWD, name, O_RDWR | O_CLOEXEC);
	TRY(CALL_KERNEL(intrusion, descriptor, memfd_create, name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
	scoped(mem) char *path = eformat("/proc/%d/fd/%ld", thread->tid, *descriptor);
	return intrusion->open_board(intrusion->follower, path);
}

static struct error *start_agent(struct intrusion *intrusion, long descriptor)
{
	const struct agent_image *image = &intrusion->follower->agent;
	long base, inherits = intrusion->agent != 0, started;
	TRY(CALL_KERNEL(intrusion, &base, mmap, intrusion->agent, inherits ? AGENT_STATE_AT : AGENT_SIZE,
			PROT_READ | PROT_EXEC, MAP_PRIVATE | (inherits ? MAP_FIXED : 0), descriptor));
	intrusion->agent = base;
	TRY(remote_call(intrusion->frozen, base + image->gates[GATE_ATTACH],
			(uint64_t[]){ descriptor, intrusion->frozen->threads.count, inherits }, &started));
	return started > 0 ? NULL : error_new("the agent found no memory in it");
}

// The agent has mapped and taken one block for each thread.
static void hand_out_blocks(struct intrusion *intrusion, const struct space *space)
{
	struct frozen *frozen = intrusion->frozen;
	scoped(mem) uint64_t *addresses = ecalloc(MOST_BLOCKS, sizeof(*addresses));
	remote_read(frozen->memory, STATE_ADDRESS(space, block_addresses), addresses,
		    MOST_BLOCKS * sizeof(*addresses));
	uint32_t index = 0;
	vec_each (thread, &frozen->threads) {
		while (index < MOST_BLOCKS && !addresses[index])
			index++;
		struct thread_block *block = board_block(&intrusion->follower->host, index);
		if (!block)
			return;
		block->space = space->id;
		block->tid = space->inner_pid == space->pid ? thread->tid : proc_inner_id(thread->tid);
		thread->registers.gs_base = addresses[index++] - GS_BLOCK;
		frozen_move(thread, thread->registers.rip);
	}
}

static struct error *move_in(void *context, struct frozen *frozen)
{
	struct intrusion *intrusion = context;
	struct follower *follower = intrusion->follower;
	intrusion->frozen = frozen;
	TRY(check_moment(intrusion));
	long descriptor = -1, closed;
	struct error *error = share_file(intrusion, &descriptor) ?: start_agent(intrusion, descriptor);
	if (descriptor >= 0)
		error_free(CALL_KERNEL(intrusion, &closed, close, descriptor));
	TRY(error);
	struct space *space = spaces_create(follower, intrusion->pid, proc_inner_id(intrusion->pid),
					    intrusion->agent, NULL);
	if (!space)
		return error_new("the agent did not start in it");
	hand_out_blocks(intrusion, space);
	space_tell(space, has_libc, 1);
	loading_add_running(follower, space, &intrusion->mappings);
	loading_finish(follower, space, 0, frozen);
	if (space_has_changes(space))
		spaces_commit(follower, space, 0, frozen, NULL, NULL);
	return NULL;
}

static struct error *intrude(struct intrusion *intrusion, bool is_patient)
{
	struct stop stop;
	struct error *error = freeze(&(struct freeze_order){ intrusion->pid, .is_patient = is_patient,
							     .work = move_in, .context = intrusion },
				     &stop);
	LOG("follow", "entering process %d stopped %d running threads for %.0f us: %s", intrusion->pid,
	    stop.threads, 1e6 * stop.seconds, error ? error_message(error) : "done");
	budget_charge_threads(intrusion->follower->budget, COST_FOLLOWING, exactly(stop.seconds),
			      stop.threads);
	return error;
}

static struct error *take_over(struct intrusion *intrusion, int memory)
{
	for (int attempt = 1;; attempt++, usleep(RETRY_US)) {
		struct error *error = succession_tidy(intrusion->follower, intrusion->pid,
						      &intrusion->mappings, intrusion->agent);
		if (!error || error_errno(error) != EAGAIN || attempt == MOST_ATTEMPTS)
			return error ?: succession_check(intrusion->follower, memory, intrusion->agent);
		error_free(error);
	}
}

struct error *adoption_attach(struct follower *follower, pid_t pid,
			      struct error *(*open_board)(struct follower *follower, const char *file))
{
	TRY(check_filters(pid));
	scoped(fd) int memory = proc_open_memory(pid, O_RDWR);
	if (memory < 0)
		return error_os(errno, "open its memory");
	scoped(intrusion) struct intrusion intrusion = { follower, pid, .open_board = open_board };
	TRY(look_around(&intrusion));
	TRY(intrusion.agent ? take_over(&intrusion, memory) : NULL);
	loading_foresee(follower, pid, &intrusion.mappings, true);
	planner_finish(&follower->planner);
	*follower->origin = clock_now();
	// A moment at which no thread waits with a timeout is better, but the user has asked for this one.
	for (int attempt = 1;; attempt++, usleep(RETRY_US)) {
		struct error *error = intrude(&intrusion, attempt < MOST_ATTEMPTS / 4);
		if (!error || error_errno(error) != EAGAIN || attempt == MOST_ATTEMPTS ||
		    follower->host.board)
			return error;
		error_free(error);
	}
}

// It has the agent and its parent's patches already. Its threads take blocks at their next probe.
static struct error *take_in_stray(struct follower *follower, const struct intrusion *intrusion, int memory)
{
	uint32_t forked_from = 0, is_sandboxed = 1, is_retired = 1;
	READ_STATE(memory, intrusion->agent, retired, &is_retired);
	READ_STATE(memory, intrusion->agent, forked_from, &forked_from);
	READ_STATE(memory, intrusion->agent, sandboxed, &is_sandboxed);
	const struct space *parent = map_pointer(&follower->by_id, forked_from);
	struct space *space =
		parent && !is_sandboxed && !is_retired
			? spaces_create(follower, intrusion->pid, intrusion->pid, intrusion->agent, parent)
			: NULL;
	if (!space)
		return error_new("its agent is not this tare's");
	loading_add_running(follower, space, &intrusion->mappings);
	return NULL;
}

static struct error *adopt(struct follower *follower, pid_t pid)
{
	scoped(fd) int memory = proc_open_memory(pid, O_RDWR);
	scoped(intrusion) struct intrusion intrusion = { follower, pid };
	TRY(look_around(&intrusion));
	if (proc_inner_id(pid) != pid)
		return error_new("it is in another PID namespace");
	scoped(error) struct error *is_in_use =
		intrusion.agent ? succession_check(follower, memory, intrusion.agent) : NULL;
	if (is_in_use)
		return take_in_stray(follower, &intrusion, memory);
	TRY(check_filters(pid));
	if (!loading_foresee(follower, pid, &intrusion.mappings, false))
		return error_explained(EAGAIN, "its hooks are being planned");
	return intrude(&intrusion, true);
}

static bool is_followed(const struct follower *follower, pid_t pid)
{
	const struct space *space = map_pointer(&follower->by_pid, pid);
	return (space && space->memory >= 0) || map_find(&follower->injected, pid);
}

void adoption_beat(struct follower *follower)
{
	double now = follower_time(follower);
	map_each (entry, &follower->adoptees) {
		struct adoptee *adoptee = entry->pointer;
		pid_t pid = (pid_t)entry->key;
		bool is_settled = is_followed(follower, pid) || kill(pid, 0);
		if (!is_settled &&
		    (now < adoptee->next_try || budget_reserve(follower->budget, now) < ROOM_TO_ADOPT_S))
			continue;
		scoped(error) struct error *error = is_settled ? NULL : adopt(follower, pid);
		LOG("follow", "adopting process %d: %s", pid, error ? error_message(error) : "done");
		if (error) {
			adoptee->next_try = error_errno(error) == EAGAIN
						    ? now + FIRST_RETRY_S * ++adoptee->tries
						    : INFINITY;
			return;
		}
		free(adoptee);
		map_remove(&follower->adoptees, pid);
		return;
	}
}

static struct adoptee *need_adoptee(struct follower *follower, pid_t pid)
{
	struct map_entry *entry = map_insert(&follower->adoptees, pid);
	return entry->pointer = entry->pointer ?: ecalloc(1, sizeof(struct adoptee));
}

void adoption_put_off(struct follower *follower, pid_t pid, double until)
{
	need_adoptee(follower, pid)->next_try = until;
}

void follower_suggest(struct follower *follower, pid_t pid)
{
	LOCKED(&follower->lock);
	if (!is_followed(follower, pid))
		need_adoptee(follower, pid);
}
