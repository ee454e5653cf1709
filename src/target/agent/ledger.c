#include "target/agent/ledger.h"

_Static_assert(LEDGER_AT + sizeof(struct ledger) <= BLOCK_SIZE, "a ledger fits in a block");

// Threads that come and go would use the blocks up. A forked child has its parent's in the list too.
static struct ledger *succeed_ended_owner(int32_t tid)
{
	for (uint32_t i = 0; i < agent->parallel.ledger_count && i < MOST_LEDGERS; i++) {
		struct ledger *ledger = (struct ledger *)agent->parallel.ledgers[i];
		int32_t owner = ledger && ledger->space == agent->space ? ledger->tid : 0;
		if (owner && sys(tgkill, agent->pid, owner, 0) == -ESRCH &&
		    __atomic_compare_exchange_n(&ledger->tid, &owner, tid, false, __ATOMIC_ACQUIRE,
						__ATOMIC_RELAXED))
			return ledger;
	}
	return NULL;
}

static struct ledger *add_ledger(int32_t tid)
{
	if (agent->parallel.ledger_count >= MOST_LEDGERS)
		return NULL;
	uint32_t place = __atomic_fetch_add(&agent->parallel.ledger_count, 1, __ATOMIC_RELAXED);
	char *block = place < MOST_LEDGERS ? claim_ledger_block() : NULL;
	if (!block)
		return NULL;
	struct ledger *ledger = (struct ledger *)(block + LEDGER_AT);
	ledger->tid = tid;
	__atomic_store_n(&ledger->space, agent->space, __ATOMIC_RELEASE);
	agent->parallel.ledgers[place] = (uintptr_t)ledger;
	return ledger;
}

struct ledger *take_ledger(void)
{
	if (this_thread()->parallel.is_refused || !in_touch())
		return NULL;
	enum scratch_exit exit = this_thread()->address ? SCRATCH_LEFT : leave_scratch();
	if (exit != SCRATCH_LEFT) {
		this_thread()->parallel.is_refused = exit == SCRATCH_STAYS;
		return NULL;
	}
	uint64_t start = ticks_now();
	int32_t tid = (int32_t)sys(gettid);
	struct ledger *ledger = succeed_ended_owner(tid) ?: add_ledger(tid);
	if (ledger) {
		ledger->open_call = ledger->binding.sp = 0;
		ledger->serial_from = tid == agent->pid ? this_thread()->start_ticks : start;
	}
	this_thread()->parallel.ledger = (uintptr_t)ledger;
	this_thread()->parallel.is_refused = !ledger;
	book_since(start);
	return ledger;
}

uint32_t draw_gap(uint64_t noise, uint64_t wanted, uint64_t interval)
{
	enum { LONGEST_MEAN_GAP = 128 };
	if (interval >= wanted)
		return 0;
	uint64_t mean = wanted / (interval + 1);
	return hash_of(noise) % (2 * (mean < LONGEST_MEAN_GAP ? mean : LONGEST_MEAN_GAP) + 1);
}
