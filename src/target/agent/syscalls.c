// The few system calls that tare must hear of.
#include <asm/prctl.h>
#include <fcntl.h>
#include <linux/prctl.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <sys/mman.h>

#include "target/agent/agent.h"

_Static_assert(offsetof(struct agent_state, sandboxed) == offsetof(struct agent_state, retired) + 4,
	       "read as one");
// For gates.S.
const uint64_t quiet_offset = offsetof(struct agent_state, retired);
const uint64_t no_clock_offset = offsetof(struct agent_state, has_no_clock);

static void note_end(uint64_t sp)
{
	if (!agent->retired && !is_borrower())
		this_thread()->end_sp = sp;
}

static uint64_t clone_flags(const struct registers *registers)
{
	const uint64_t *arguments = (const uint64_t *)registers->rdi;
	switch ((int)registers->rax) {
	case SYS_clone:
		return registers->rdi;
	case SYS_clone3:
		return arguments && (agent->sandboxed || is_readable(arguments)) ? *arguments : 0;
	case SYS_vfork:
		return CLONE_VM | CLONE_VFORK;
	default:
		return 0;
	}
}

static void close_space(bool is_shared)
{
	if (agent->closed != agent->space)
		tell_tare(REQUEST_CLOSING, is_shared, 0, 0);
}

static void intercept_clone(struct registers *registers)
{
	uint64_t sharing = clone_flags(registers) & (CLONE_VM | CLONE_VFORK | CLONE_THREAD);
	if (sharing == CLONE_VM)
		close_space(true);
	if (!sharing && agent->should_leave && in_touch() && !is_borrower() &&
	    ask_tare(REQUEST_LEAVE, registers->r11, 0, 0) == ANSWER_LEAVE) {
		registers->r11 = agent->resume_at;
		leave_process();
	} else if (sharing != (CLONE_VM | CLONE_VFORK)) {
		registers->r11 = registers->rcx;
	}
}

// The kernel has read the path already, so it can be.
static const char *base_name(const char *path)
{
	const char *name = path;
	for (; *path; path++)
		if (*path == '/')
			name = path + 1;
	return name;
}

// What follows `prefix` in a file's name, or NULL.
static const char *name_after(const char *path, const char *prefix)
{
	const char *name = base_name(path);
	size_t same = 0;
	while (name[same] && name[same] == prefix[same])
		same++;
	return same && !prefix[same] ? name + same : NULL;
}

static bool is_always_asked(const char *path)
{
	const char *rest = name_after(path, shared_board->always_asked);
	return rest && !*rest;
}

static void intercept_exec(struct registers *registers, long folder, uint64_t path)
{
	// A search of PATH is mostly of files that are not there.
	bool is_named = folder == AT_FDCWD && !agent->sandboxed;
	if (is_named && failed(sys(access, path, 0)))
		return;
	restore_address_limit();
	if (!tare_attends(&shared_board->header))
		return;
	bool is_followed = may_follow() || (is_named && is_always_asked((const char *)path));
	if (!is_followed) {
		__atomic_add_fetch(&shared_board->missed_execs, 1, __ATOMIC_RELAXED);
		return;
	}
	note_end((uintptr_t)registers);
	if (ask_tare(REQUEST_EXEC, path, folder, agent_base) != ANSWER_TRACING)
		return;
	complete(registers, perform(registers));
	note_end(0);
	ask_tare(REQUEST_EXEC_FAILED, 0, 0, 0);
}

static void intercept_arch_prctl(struct registers *registers)
{
	if (agent->retired)
		return;
	if (registers->rdi == ARCH_SET_GS) {
		tell_tare_even_if_unfollowed(REQUEST_RETIRE, 0, 0);
		agent->retired = 1;
	} else if (registers->rdi == ARCH_GET_GS) {
		complete(registers, perform(registers));
		if (!registers->rax)
			*(uint64_t *)registers->rsi = 0;
	}
}

static void give_up_clock(void)
{
	if (!agent->has_no_clock)
		tell_tare(REQUEST_NO_CLOCK, 0, 0, 0);
	agent->has_no_clock = 1;
}

static void enter_sandbox(bool is_strict)
{
	tell_tare(REQUEST_SANDBOX, 0, 0, 0);
	if (is_strict)
		give_up_clock();
	agent->sandboxed = 1;
}

// Syscall User Dispatch turns a call into SIGSYS unless it comes from a range that the program names.
// Some of the program's calls have moved into trampolines, so tare takes its patches out. If tare is gone,
// the gates at least make no calls.
static void stand_aside(void)
{
	if (agent->sandboxed) {
		tell_tare_without_calls(REQUEST_DISPATCH);
		return;
	}
	if (is_borrower())
		return;
	tell_tare_even_if_unfollowed(REQUEST_DISPATCH, 0, 0);
	wrap_handlers(false);
	restore_address_limit();
	agent->sandboxed = agent->dispatches = 1;
}

static void intercept_prctl(const struct registers *registers)
{
	enum { SET_SYSCALL_USER_DISPATCH = 59 };
	int option = (int)registers->rdi;
	// Without a filter, it only asks what the kernel supports.
	if (option == PR_SET_SECCOMP && (registers->rsi == SECCOMP_MODE_STRICT || registers->rdx))
		enter_sandbox(registers->rsi == SECCOMP_MODE_STRICT);
	else if (option == PR_SET_TSC && (int)registers->rsi == PR_TSC_SIGSEGV)
		give_up_clock();
	else if (option == SET_SYSCALL_USER_DISPATCH && registers->rsi)
		stand_aside();
	else if (option == PR_SET_PTRACER)
		tell_tare(REQUEST_DEBUGGED, 0, 0, 0);
	else if (option == PR_SET_DUMPABLE && !registers->rsi)
		close_space(false);
}

void on_syscall_gate(struct registers *registers)
{
	if (agent->dispatches && ((int)registers->rax != SYS_arch_prctl || registers->rdi != ARCH_SET_GS))
		return;
	switch ((int)registers->rax) {
	case SYS_clone:
	case SYS_clone3:
	case SYS_fork:
	case SYS_vfork:
		intercept_clone(registers);
		break;
	case SYS_execve:
		intercept_exec(registers, AT_FDCWD, registers->rdi);
		break;
	case SYS_execveat:
		intercept_exec(registers, (int)registers->rdi, registers->rsi);
		break;
	case SYS_exit_group:
		if (in_touch() && !is_borrower()) {
			note_end((uintptr_t)registers);
			tell_tare(REQUEST_EXIT, registers->rdi, 0, 0);
		}
		break;
	case SYS_rt_sigaction:
		complete(registers, intercept_sigaction(registers));
		break;
	case SYS_mprotect:
	case SYS_pkey_mprotect:
		intercept_mprotect(registers);
		break;
	case SYS_mmap:
		intercept_mmap(registers);
		break;
	case SYS_mremap:
		intercept_mremap(registers);
		break;
	case SYS_madvise:
		intercept_madvise(registers);
		break;
	case SYS_getrlimit:
	case SYS_setrlimit:
	case SYS_prlimit64:
		intercept_limit(registers);
		break;
	case SYS_mlockall:
		intercept_mlockall(registers);
		break;
	case SYS_arch_prctl:
		intercept_arch_prctl(registers);
		break;
	case SYS_prctl:
		intercept_prctl(registers);
		break;
	case SYS_seccomp:
		if ((int)registers->rdi == SECCOMP_SET_MODE_FILTER
			    ? registers->rdx
			    : !(int)registers->rdi && !(int)registers->rsi)
			enter_sandbox((int)registers->rdi == SECCOMP_SET_MODE_STRICT);
		break;
	default:
		break;
	}
}

static void note_mapping(struct registers *registers)
{
	agent->hears_mappings = 1;
	if (!(registers->rdx & PROT_EXEC) || registers->r10 & MAP_ANONYMOUS)
		return;
	complete(registers, perform(registers));
	agent->mapped_code = failed((long)registers->rax) ? 0 : registers->rax;
	agent->mapped_offset = registers->r9;
}

// MPI's and OpenMP's calls are all counted, and the unwinder must then hide the agent's frames.
static bool is_vital(const char *path)
{
	agent->has_parallel_library |= is_parallel_library(base_name(path));
	return is_parallel_library(base_name(path)) ||
	       (agent->has_parallel_library && name_after(path, "libgcc_s"));
}

// The loader searches as it would alone. Only what it finds is exchanged.
static void open_library(struct registers *registers)
{
	long file = perform(registers);
	agent->opened_vital = !failed(file) && is_vital((const char *)registers->rsi);
	if (!failed(file) && !agent->sandboxed && tare_attends(&shared_board->header) &&
	    name_after((const char *)registers->rsi, shared_board->substituted) &&
	    ask_tare(REQUEST_OPENED, file, 0, 0) == ANSWER_SUBSTITUTE) {
		long substitute = sys(openat, AT_FDCWD, shared_board->substitute, registers->rdx);
		if (!failed(substitute)) {
			sys(close, file);
			file = substitute;
		}
	}
	complete(registers, file);
}

// The loader closes a library when it is mapped, and before any of its code can run.
static void note_closing(uint64_t file)
{
	uint64_t code = agent->mapped_code;
	agent->mapped_code = 0;
	if (code || !agent->hears_mappings)
		report_library(code, agent->mapped_offset, file);
}

void on_loader_gate(struct registers *registers)
{
	if (agent->dispatches)
		return;
	if ((int)registers->rax == SYS_openat)
		open_library(registers);
	else if ((int)registers->rax == SYS_mmap)
		note_mapping(registers);
	else if ((int)registers->rax == SYS_close)
		note_closing(registers->rdi);
	else if (module_with_text(registers->rdi, registers->rsi))
		tell_tare(REQUEST_UNLOAD, registers->rdi, registers->rsi, 0);
}
