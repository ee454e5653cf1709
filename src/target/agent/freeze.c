// The agent's part in keeping a stop unnoticed. See patch/freeze.h.
#include <time.h>

#include "target/agent/agent.h"

// A thread has woken up while tare changes code. It waits as the processor's manual prescribes.
void on_wake_gate(struct registers *registers)
{
	enum { YIELDS = 1000 }; // A real-time thread does not yield to tare.
	for (int turn = 0; __atomic_load_n((uint32_t *)(agent_base + AGENT_HELD_AT), __ATOMIC_ACQUIRE) &&
			   tare_attends(&shared_board->header);
	     turn += turn < YIELDS)
		if (agent->sandboxed)
			__builtin_ia32_pause();
		else if (turn < YIELDS)
			sys(sched_yield);
		else
			sys(nanosleep, &((struct timespec){ .tv_nsec = 50000 }));
	unsigned leaf = 0, subleaf = 0;
	__asm__ volatile("cpuid" : "+a"(leaf), "+c"(subleaf) : : "rbx", "rdx", "memory");
}
