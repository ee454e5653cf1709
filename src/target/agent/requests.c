// The agent's side of the mailboxes.
#include <sys/mman.h>
#include <time.h>

#include "target/agent/agent.h"

enum { NAP_MS = 100, MOST_NAPS = 200 };

static bool change_state(struct mailbox *mailbox, uint32_t from, uint32_t to)
{
	return __atomic_compare_exchange_n(&mailbox->state, &from, to, false, __ATOMIC_ACQ_REL,
					   __ATOMIC_ACQUIRE);
}

static void nap_while(uint32_t *word, uint32_t value)
{
	sys(futex, word, FUTEX_WAIT, value, &((struct timespec){ .tv_nsec = NAP_MS * 1000000L }));
}

static struct mailbox *claim_mailbox(void)
{
	struct mailbox *mailboxes = shared_board->mailboxes;
	for (int naps = 0; naps < MOST_NAPS && board_is_attended(shared_board); naps++) {
		for (int i = 0; i < MAILBOXES; i++)
			if (change_state(&mailboxes[i], MAILBOX_FREE, MAILBOX_CLAIMED))
				return &mailboxes[i];
		nap_while(&shared_board->doorbell, shared_board->doorbell);
	}
	return NULL;
}

// A request that tare has taken cannot be withdrawn: tare may be writing code that this thread is about to
// run.
static bool post_and_wait(struct mailbox *mailbox)
{
	__atomic_store_n(&mailbox->state, MAILBOX_POSTED, __ATOMIC_RELEASE);
	__atomic_add_fetch(&shared_board->doorbell, 1, __ATOMIC_SEQ_CST);
	sys(futex, &shared_board->doorbell, FUTEX_WAKE, MAILBOXES);
	for (int naps = 0; board_is_attended(shared_board); naps++) {
		uint32_t state = __atomic_load_n(&mailbox->state, __ATOMIC_ACQUIRE);
		if (state != MAILBOX_POSTED && state != MAILBOX_TAKEN)
			return state == MAILBOX_ANSWERED;
		if (naps >= MOST_NAPS && change_state(mailbox, MAILBOX_POSTED, MAILBOX_CLAIMED))
			return false;
		nap_while(&mailbox->state, state);
	}
	return false;
}

static enum answer converse(struct mailbox *mailbox)
{
	uint64_t *arguments = mailbox->arguments;
	for (;;) {
		mailbox->space = agent->space;
		if (!post_and_wait(mailbox))
			return ANSWER_DONE;
		if (mailbox->kind == ANSWER_UNMAP)
			sys(munmap, arguments[0], arguments[1]);
		if (mailbox->kind != ANSWER_MAP)
			return mailbox->kind;
		long address = sys(mmap, arguments[0], arguments[1], PROT_READ | PROT_EXEC,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1);
		if (!failed(address) && (uint64_t)address != arguments[0]) // Another thread took the place.
			sys(munmap, address, arguments[1]);
		arguments[0] = (uint64_t)address == arguments[0] ? address : 0;
		mailbox->kind = REQUEST_LOADED;
	}
}

enum answer ask_tare(enum request request, uint64_t first, uint64_t second)
{
	// A handler that ran meanwhile could enter half-written code, or never come back for the answer.
	uint64_t all_signals = ~0ULL, mask = 0;
	sys(rt_sigprocmask, 0 /* SIG_BLOCK */, &all_signals, &mask, sizeof(mask));
	enum answer answer = ANSWER_DONE;
	struct mailbox *mailbox = claim_mailbox();
	if (mailbox) {
		mailbox->kind = request;
		mailbox->pid = (int32_t)sys(getpid);
		mailbox->tid = (int32_t)sys(gettid);
		mailbox->arguments[0] = first;
		mailbox->arguments[1] = second;
		answer = converse(mailbox);
		__atomic_store_n(&mailbox->state, MAILBOX_FREE, __ATOMIC_RELEASE);
	}
	sys(rt_sigprocmask, 2 /* SIG_SETMASK */, &mask, NULL, sizeof(mask));
	return answer;
}
