// Brings the agent into a running process, and takes the patches out again.
//
// The agent stays behind, idle, since calls that were being timed will still return through its stubs. The
// next attachment takes it over and frees the rest, so attaching again and again makes nothing grow.
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/text.h"
#include "collect/probes/prober.h"
#include "launch/proc.h"
#include "patch/detour.h"

enum { MOST_ATTEMPTS = 20, CONTAINER_FILTERS = 1 };

struct intrusion {
	struct prober *prober;
	pid_t pid;
	int memory;
	struct frozen frozen;
	uint64_t syscall; // the address of such an instruction
	uint64_t agent;   // of one that was left behind, then of ours
};

static void drop_intrusion(struct intrusion *intrusion)
{
	drop_frozen(&intrusion->frozen);
	drop_fd(&intrusion->memory);
}

static struct error *call_kernel(struct intrusion *intrusion, long *result, long number,
				 const uint64_t arguments[static 6])
{
	TRY(frozen_run(&intrusion->frozen, intrusion->syscall, intrusion->syscall + SYSCALL_SIZE, number,
		       arguments, result));
	return *result < 0 ? error_os((int)-*result, "system call %ld in it", number) : NULL;
}

#define CALL_KERNEL(intrusion, result, name, ...)                                                            \
	call_kernel(intrusion, result, SYS_##name, (uint64_t[6]){ __VA_ARGS__ })

// A filter may kill the process for a call that it never makes itself. A container's own allows tare's.
static struct error *check_filters(pid_t pid)
{
	long allowed = proc_status_number(getpid(), "Seccomp_filters");
	if (proc_inner_id(pid) != pid)
		allowed += CONTAINER_FILTERS;
	if (proc_status_number(pid, "Seccomp") == 1 || proc_status_number(pid, "Seccomp_filters") > allowed)
		return error_new("it filters its system calls, and might be killed for tare's");
	return NULL;
}

static uint64_t find_syscall(int memory, const struct mapping *mapping)
{
	uint8_t code[8192];
	ssize_t size = pread(memory, code, sizeof(code), (off_t)mapping->start);
	const uint8_t *found = size > 0 ? memmem(code, size, "\x0f\x05", SYSCALL_SIZE) : NULL;
	return found ? mapping->start + (found - code) : 0;
}

static struct error *examine_agent(struct intrusion *intrusion, uint64_t agent)
{
	uint64_t parked_as = 0;
	remote_read(intrusion->memory, agent + AGENT_STATE_AT + offsetof(struct agent_state, parked_as),
		    &parked_as, sizeof(parked_as));
	if (!parked_as)
		return error_new("it has probes already, of a tare that is still recording or was killed");
	if (parked_as != intrusion->prober->agent.identity)
		return error_new("another version of tare has been in it");
	intrusion->agent = agent;
	return NULL;
}

static struct error *look_around(struct intrusion *intrusion)
{
	scoped(mappings) struct mappings mappings = { 0 };
	TRY(proc_mappings(intrusion->pid, &mappings));
	vec_each (mapping, &mappings.list) {
		if (!strcmp(mapping->path, "[vdso]"))
			intrusion->syscall = find_syscall(intrusion->memory, mapping);
		if (mapping->executable && starts_with(mapping->path, "/memfd:" AGENT_FILE_LABEL))
			TRY(examine_agent(intrusion, mapping->start));
	}
	preplan_modules(intrusion->prober, intrusion->pid, &mappings);
	return intrusion->syscall ? NULL : error_new("it has no vDSO");
}

// A thread that is still in the last attachment's code would lose it.
static bool is_clear_of_old_code(const struct intrusion *intrusion)
{
	uint64_t state = intrusion->agent + AGENT_STATE_AT, count = 0;
	remote_read(intrusion->memory, state + offsetof(struct agent_state, module_count), &count,
		    sizeof(count));
	for (uint64_t i = 0; i < count && i < MOST_MODULES; i++) {
		struct agent_module module = { 0 };
		remote_read(intrusion->memory,
			    state + offsetof(struct agent_state, modules) + i * sizeof(module), &module,
			    sizeof(module));
		vec_each (thread, &intrusion->frozen.threads)
			if (thread->registers.rip - module.area < module.code_size ||
			    thread->registers.rip - intrusion->agent < STUBS_AT)
				return false;
	}
	return true;
}

static struct error *freeze_at_a_good_moment(struct intrusion *intrusion)
{
	for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++, usleep(2000)) {
		TRY(freeze(intrusion->pid, &intrusion->frozen));
		bool can_work = false;
		vec_each (thread, &intrusion->frozen.threads) {
			can_work |= !thread->signal;
			if (thread->registers.gs_base && !intrusion->agent)
				return error_new("it uses the gs register itself");
		}
		if (can_work && (!intrusion->agent || is_clear_of_old_code(intrusion)))
			return NULL;
		drop_frozen(&intrusion->frozen);
	}
	return error_new("it is never at a point where the agent could come in");
}

// The process creates the shared file, so that it need not be able to reach tare's: it may be another user's,
// or in a container. Gives its descriptor there.
static struct error *share_file(struct intrusion *intrusion, long *descriptor)
{
	struct prober *prober = intrusion->prober;
	uint64_t label = intrusion->frozen.threads.items[0].registers.rsp - 256;
	if (!remote_write(intrusion->memory, label, AGENT_FILE_LABEL, sizeof(AGENT_FILE_LABEL)))
		return error_new("its stack cannot be written");
	TRY(CALL_KERNEL(intrusion, descriptor, memfd_create, label, MFD_CLOEXEC | MFD_ALLOW_SEALING));
	scoped(mem) char *path =
		eformat("/proc/%d/fd/%ld", intrusion->frozen.threads.items[0].tid, *descriptor);
	return open_board(prober, path);
}

static struct error *start_agent(struct intrusion *intrusion, long descriptor)
{
	struct prober *prober = intrusion->prober;
	uint32_t old_stubs = 0;
	if (intrusion->agent)
		remote_read(intrusion->memory,
			    intrusion->agent + AGENT_STATE_AT + offsetof(struct agent_state, stub_count),
			    &old_stubs, sizeof(old_stubs));
	board_supply_stubs(&prober->host, old_stubs);
	long base, inherits = intrusion->agent != 0, started;
	TRY(CALL_KERNEL(intrusion, &base, mmap, intrusion->agent, inherits ? AGENT_STATE_AT : AGENT_SIZE,
			PROT_READ | PROT_EXEC, MAP_PRIVATE | (inherits ? MAP_FIXED : 0), descriptor));
	intrusion->agent = base;
	TRY(frozen_run(&intrusion->frozen, base + prober->agent.gates[GATE_ATTACH],
		       base + prober->agent.attach_end, 0,
		       (uint64_t[6]){ descriptor, intrusion->frozen.threads.count, inherits }, &started));
	return started > 0 ? NULL : error_new("the agent found no memory in it");
}

// The agent has mapped and taken one block for each thread.
static void hand_out_blocks(struct intrusion *intrusion, struct space *space)
{
	struct board_host *host = &intrusion->prober->host;
	for (uint32_t index = 0; index < intrusion->frozen.threads.count; index++) {
		struct frozen_thread *thread = &intrusion->frozen.threads.items[index];
		struct thread_block *block = board_block(host, index);
		if (!block)
			continue;
		block->space = space->id;
		block->tid = proc_inner_id(thread->tid);
		thread->registers.gs_base = block->address;
	}
}

static void load_modules(struct intrusion *intrusion, struct space *space)
{
	struct letter letter = { .tid = intrusion->frozen.threads.items[0].tid };
	while (load_new_modules(intrusion->prober, space, &letter) == ANSWER_MAP) {
		long address = 0;
		scoped(error) struct error *error =
			CALL_KERNEL(intrusion, &address, mmap, letter.arguments[0], letter.arguments[1],
				    PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1ULL);
		if (error || (uint64_t)address != letter.arguments[0])
			letter.arguments[0] = 0;
	}
	vec_each (placement, &space->placements)
		detour_into_area(&placement->shared->area, space->armed ? PATCH_ALL : PATCH_HOOKS,
				 &intrusion->frozen);
}

struct error *attach_agent(struct prober *prober, pid_t pid)
{
	TRY(check_filters(pid));
	scoped(intrusion) struct intrusion intrusion = { .prober = prober,
							 .pid = pid,
							 .memory = proc_open_memory(pid, O_RDWR) };
	if (intrusion.memory < 0)
		return error_os(errno, "open its memory");
	TRY(look_around(&intrusion));
	TRY(freeze_at_a_good_moment(&intrusion));
	prober->session->origin = clock_now();
	long descriptor = -1, closed;
	struct error *error = share_file(&intrusion, &descriptor) ?: start_agent(&intrusion, descriptor);
	if (descriptor >= 0)
		error_free(CALL_KERNEL(&intrusion, &closed, close, descriptor));
	TRY(error);
	struct space *space = space_create(prober, pid, proc_inner_id(pid), intrusion.agent);
	if (!space)
		return error_new("the agent did not start in it");
	space->process = prober->session->root;
	space->announced = true;
	hand_out_blocks(&intrusion, space);
	load_modules(&intrusion, space);
	prober->session->startup_s = session_time(prober->session);
	return NULL;
}

void arm_space(struct space *space)
{
	scoped(frozen) struct frozen frozen = { 0 };
	scoped(error) struct error *busy = freeze(space->process->pid, &frozen);
	if (busy)
		return;
	space->armed = true;
	vec_each (placement, &space->placements)
		if (placement->loaded && !space->retired) {
			place_patches(space->memory, &placement->shared->area, PATCH_PROBES);
			detour_into_area(&placement->shared->area, PATCH_PROBES, &frozen);
		}
}

bool detach_agent(struct prober *prober, struct space *space)
{
	scoped(frozen) struct frozen frozen = { 0 };
	scoped(error) struct error *busy = freeze(space->process->pid, &frozen);
	if (busy)
		return false;
	vec_each (placement, &space->placements)
		if (placement->loaded && placement->shared->area.place.address) {
			remove_patches(space->memory, &placement->shared->area);
			detour_off_islands(&placement->shared->area, &frozen);
		}
	remote_write(space->memory, STATE_ADDRESS(space, retired), &(uint32_t){ 1 }, sizeof(uint32_t));
	remote_write(space->memory, STATE_ADDRESS(space, parked_as), &prober->agent.identity,
		     sizeof(uint64_t));
	return true;
}
