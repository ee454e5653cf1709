// The few system calls that tare must hear of.
#include <asm/prctl.h>
#include <fcntl.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <sys/mman.h>

#include "target/agent/agent.h"
#include "x86/machine.h"

_Static_assert(offsetof(struct agent_state, sandboxed) == offsetof(struct agent_state, retired) + 4,
	       "read as one");
const uint64_t quiet_offset = offsetof(struct agent_state, retired); // for gates.S

static long perform(const struct registers *r)
{
	return system_call((int)r->rax, (long)r->rdi, (long)r->rsi, (long)r->rdx, (long)r->r10, (long)r->r8,
			   (long)r->r9);
}

// The program goes on after its `syscall` instruction, with this result.
static void complete(struct registers *registers, long result)
{
	registers->rax = result;
	registers->r11 += SYSCALL_SIZE;
}

static void tell_tare(enum request request, uint64_t first, uint64_t second)
{
	if (!in_touch())
		return;
	uint64_t start = __builtin_ia32_rdtsc();
	ask_tare(request, first, second);
	if (!agent->retired && request != REQUEST_EXIT) // The wait is no part of the calls under way.
		this_thread()->overhead += (int64_t)(__builtin_ia32_rdtsc() - start);
}

static void intercept_exec(struct registers *registers, long folder, uint64_t path)
{
	// A search of PATH is mostly of files that are not there.
	if (!in_touch() || (folder == AT_FDCWD && failed(sys(access, path, 0))))
		return;
	note_end((uintptr_t)registers);
	if (ask_tare(REQUEST_EXEC, path, folder) != ANSWER_TRACING)
		return;
	complete(registers, perform(registers));
	note_end(0);
	tell_tare(REQUEST_EXEC_FAILED, 0, 0);
}

static void intercept_arch_prctl(struct registers *registers)
{
	if (agent->retired)
		return;
	if (registers->rdi == ARCH_SET_GS) {
		tell_tare(REQUEST_RETIRE, 0, 0);
		agent->retired = 1;
	} else if (registers->rdi == ARCH_GET_GS) {
		complete(registers, perform(registers));
		if (!registers->rax)
			*(uint64_t *)registers->rsi = 0;
	}
}

static void enter_sandbox(void)
{
	tell_tare(REQUEST_SANDBOX, 0, 0);
	agent->sandboxed = 1;
}

void on_syscall_gate(struct registers *registers)
{
	switch ((int)registers->rax) {
	case SYS_clone:
	case SYS_clone3:
	case SYS_fork:
	case SYS_vfork:
		registers->r11 = registers->rcx;
		break;
	case SYS_execve:
		intercept_exec(registers, AT_FDCWD, registers->rdi);
		break;
	case SYS_execveat:
		intercept_exec(registers, (int)registers->rdi, registers->rsi);
		break;
	case SYS_exit_group:
		note_end((uintptr_t)registers);
		tell_tare(REQUEST_EXIT, 0, 0);
		break;
	case SYS_rt_sigaction:
		complete(registers, intercept_sigaction(registers));
		break;
	case SYS_mprotect:
	case SYS_pkey_mprotect:
		if (registers->rdx & PROT_WRITE && module_with_text(registers->rdi, registers->rsi))
			tell_tare(REQUEST_WRITABLE, registers->rdi, registers->rsi);
		break;
	case SYS_arch_prctl:
		intercept_arch_prctl(registers);
		break;
	case SYS_prctl: // Without a filter, these only ask what the kernel supports.
		if ((int)registers->rdi == PR_SET_SECCOMP &&
		    (registers->rsi == SECCOMP_MODE_STRICT || registers->rdx))
			enter_sandbox();
		break;
	case SYS_seccomp:
		if ((int)registers->rdi == SECCOMP_SET_MODE_FILTER
			    ? registers->rdx
			    : !(int)registers->rdi && !(int)registers->rsi)
			enter_sandbox();
		break;
	default:
		break;
	}
}

// The loader closes a library when it is mapped, and before any of its code can run.
void on_loader_gate(struct registers *registers)
{
	if ((int)registers->rax == SYS_close)
		tell_tare(REQUEST_LOADED, 0, 0);
	else if (module_with_text(registers->rdi, registers->rsi))
		tell_tare(REQUEST_UNLOAD, registers->rdi, registers->rsi);
}
