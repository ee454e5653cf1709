// The agent's side of the mailboxes.
#include "target/agent/agent.h"

enum { MOST_NAPS = 200 };

static bool change_state(struct mailbox *mailbox, uint32_t from, uint32_t to)
{
	return __atomic_compare_exchange_n(&mailbox->state, &from, to, false, __ATOMIC_ACQ_REL,
					   __ATOMIC_ACQUIRE);
}

long futex_call(void *word, int operation, uint32_t value, const struct timespec *timeout)
{
	return sys(futex, word, operation, value, timeout);
}

static struct mailbox *claim_free_mailbox(void)
{
	for (int i = 0; i < MAILBOXES; i++)
		if (change_state(&shared_board->mailboxes[i], MAILBOX_FREE, MAILBOX_CLAIMED))
			return &shared_board->mailboxes[i];
	return NULL;
}

static struct mailbox *claim_mailbox(void)
{
	for (int naps = 0; naps < MOST_NAPS && tare_attends(&shared_board->header); naps++) {
		struct mailbox *mailbox = claim_free_mailbox();
		if (mailbox)
			return mailbox;
		bell_wait(&shared_board->doorbell, bell_rings(&shared_board->doorbell), NAP_MS);
	}
	return NULL;
}

// A request that tare has taken cannot be withdrawn: tare may be writing code that this thread is about to
// run.
static bool post_and_wait(struct mailbox *mailbox)
{
	__atomic_store_n(&mailbox->state, MAILBOX_POSTED, __ATOMIC_RELEASE);
	bell_ring(&shared_board->doorbell);
	for (int naps = 0; tare_attends(&shared_board->header); naps++) {
		uint32_t state = __atomic_load_n(&mailbox->state, __ATOMIC_ACQUIRE);
		if (state != MAILBOX_POSTED && state != MAILBOX_TAKEN)
			return state == MAILBOX_ANSWERED;
		if (naps >= MOST_NAPS && change_state(mailbox, MAILBOX_POSTED, MAILBOX_CLAIMED))
			return false;
		futex_wait(&mailbox->state, state, NAP_MS);
	}
	return false;
}

enum answer ask_tare(enum request request, uint64_t first, uint64_t second, uint64_t third)
{
	// A handler that ran meanwhile could enter half-written code, or never come back for the answer.
	uint64_t start = ticks_now(), all_signals = ~0ULL, mask = 0;
	sys(rt_sigprocmask, 0 /* SIG_BLOCK */, &all_signals, &mask, sizeof(mask));
	enum answer answer = ANSWER_DONE;
	struct mailbox *mailbox = claim_mailbox();
	if (mailbox) {
		mailbox->kind = request;
		mailbox->space = agent->space;
		mailbox->pid = (int32_t)sys(getpid);
		mailbox->tid = (int32_t)sys(gettid);
		mailbox->arguments[0] = first;
		mailbox->arguments[1] = second;
		mailbox->arguments[2] = third;
		answer = post_and_wait(mailbox) ? mailbox->kind : ANSWER_DONE;
		if (answer == ANSWER_UNMAP)
			sys(munmap, mailbox->arguments[0], mailbox->arguments[1]);
		__atomic_store_n(&mailbox->state, MAILBOX_FREE, __ATOMIC_RELEASE);
	}
	sys(rt_sigprocmask, 2 /* SIG_SETMASK */, &mask, NULL, sizeof(mask));
	if (request == REQUEST_RETURN_POINT)
		__atomic_add_fetch(&shared_board->refining_ticks, ticks_now() - start, __ATOMIC_RELAXED);
	else
		book_since(start);
	return answer;
}

void raise_alarm(void)
{
	if (in_touch() && !__atomic_exchange_n(&shared_board->alarm, 1, __ATOMIC_RELAXED))
		bell_ring(&shared_board->doorbell);
}

void tell_tare(enum request request, uint64_t first, uint64_t second, uint64_t third)
{
	if (!in_touch())
		return;
	uint64_t start = ticks_now();
	ask_tare(request, first, second, third);
	if (!agent->retired && request != REQUEST_EXIT) // The wait is no part of the calls under way.
		this_thread()->overhead += (int64_t)(ticks_now() - start);
}

void tell_tare_even_if_unfollowed(enum request request, uint64_t first, uint64_t second)
{
	if (!agent->space && agent->forked_from && !agent->sandboxed && tare_attends(&shared_board->header) &&
	    !is_borrower())
		ask_tare(REQUEST_FORKED, agent_base, agent->forked_from, 0);
	tell_tare(request, first, second, 0);
}

void tell_tare_without_calls(enum request request)
{
	enum { MOST_SPINS = 1 << 28 }; // some seconds
	struct mailbox *mailbox = agent->space ? claim_free_mailbox() : NULL;
	if (!mailbox)
		return;
	uint64_t start = ticks_now();
	mailbox->kind = request;
	mailbox->space = agent->space;
	mailbox->pid = mailbox->tid = agent->pid;
	__atomic_store_n(&mailbox->state, MAILBOX_POSTED, __ATOMIC_RELEASE);
	for (uint64_t spins = 0; tare_attends(&shared_board->header); spins++) {
		uint32_t state = __atomic_load_n(&mailbox->state, __ATOMIC_ACQUIRE);
		if ((state != MAILBOX_POSTED && state != MAILBOX_TAKEN) ||
		    (spins >= MOST_SPINS && change_state(mailbox, MAILBOX_POSTED, MAILBOX_CLAIMED)))
			break;
		__builtin_ia32_pause();
	}
	__atomic_store_n(&mailbox->state, MAILBOX_FREE, __ATOMIC_RELEASE);
	book_since(start);
}

void report_library(uint64_t code, uint64_t offset, uint64_t file)
{
	if (may_ask() || (in_touch() && (!agent->has_libc || agent->opened_vital)))
		tell_tare(REQUEST_LOADED, code, offset, file);
	else if (agent->space)
		__atomic_add_fetch(&shared_board->misses[agent->space % MISS_BUCKETS].loads, 1,
				   __ATOMIC_RELAXED);
}
