#include "patch/traps.h"

#include <math.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "launch/proc.h"
#include "patch/frozen_thread.h"

static const uint8_t breakpoint = 0xcc;

bool traps_cover(const traps_t *traps, uint64_t address)
{
	vec_each (trap, traps)
		if (trap->address == address)
			return true;
	return false;
}

bool traps_set(traps_t *traps, int memory, uint64_t address)
{
	struct trap trap = { address };
	vec_reserve(traps, traps->count + 1); // No lock is waited for while a trap is in but not listed.
	if (!remote_read(memory, address, &trap.covered, 1) || !remote_write(memory, address, &breakpoint, 1))
		return false;
	vec_push(traps, trap);
	return true;
}

void traps_lift(const traps_t *traps, int memory)
{
	vec_each (trap, traps)
		remote_write(memory, trap->address, &trap->covered, 1);
}

bool traps_read(const traps_t *traps, int memory, uint64_t address, uint8_t *bytes, size_t size)
{
	if (!remote_read(memory, address, bytes, size))
		return false;
	vec_each (trap, traps)
		if (trap->address - address < size)
			bytes[trap->address - address] = trap->covered;
	return true;
}

bool traps_write(traps_t *traps, int memory, uint64_t address, const uint8_t *bytes, size_t size)
{
	if (!traps->count)
		return remote_write(memory, address, bytes, size);
	scoped(mem) uint8_t *trapped = memcpy(erealloc(NULL, size, 1), bytes, size);
	vec_each (trap, traps)
		if (trap->address - address < size)
			trapped[trap->address - address] = breakpoint;
	if (!remote_write(memory, address, trapped, size))
		return false;
	vec_each (trap, traps)
		if (trap->address - address < size)
			trap->covered = bytes[trap->address - address];
	return true;
}

static bool has_trap_pending(pid_t tid)
{
	siginfo_t signal;
	for (struct __ptrace_peeksiginfo_args next = { .nr = 1 };
	     ptrace(PTRACE_PEEKSIGINFO, tid, &next, &signal) > 0; next.off++)
		if (signal.si_signo == SIGTRAP)
			return true;
	return false;
}

int traps_undo_hit(const traps_t *traps, pid_t tid, int status, bool blocks_signal)
{
	struct user_regs_struct registers;
	if (!traps->count || ptrace(PTRACE_GETREGS, tid, 0, &registers) || (long)registers.orig_rax >= 0 ||
	    !traps_cover(traps, registers.rip - 1))
		return status;
	// A request to stop is served before the signal.
	while (status >> 8 && has_trap_pending(tid)) {
		ptrace(PTRACE_CONT, tid, 0, 0);
		status = frozen_wait(tid, INFINITY);
	}
	if (status != SIGTRAP)
		return status;
	waitid(P_PID, tid, &(siginfo_t){ 0 },
	       WSTOPPED | WNOHANG | __WALL); // or tare's death would deliver it
	registers.rip--;
	ptrace(PTRACE_SETREGS, tid, 0, &registers);
	uint64_t mask;
	if (blocks_signal && !ptrace(PTRACE_GETSIGMASK, tid, sizeof(mask), &mask))
		ptrace(PTRACE_SETSIGMASK, tid, sizeof(mask), &(uint64_t){ mask | SIGNAL_BIT(SIGTRAP) });
	return PTRACE_EVENT_STOP << 8 | SIGTRAP;
}
