#include "follow/board.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/syscall.h>

#include "base/thread.h"

static void futex(uint32_t *word, int operation, uint32_t value)
{
	syscall(SYS_futex, word, operation, value, NULL);
}

static off_t block_offset(uint32_t index)
{
	return BLOCKS_AT + (off_t)index * BLOCK_SIZE;
}

static struct thread_block *map_block(struct board_host *host, uint32_t index)
{
	if (host->blocks[index])
		return host->blocks[index];
	void *block = mmap(NULL, BLOCK_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, host->memory.fd,
			   block_offset(index));
	if (block == MAP_FAILED)
		return NULL;
	madvise(block, BLOCK_SIZE, MADV_DONTDUMP);
	return host->blocks[index] = block;
}

// A futex cannot be polled, so a thread turns the doorbell into a descriptor. It also owns the board: when it
// ends, for whatever reason, the kernel marks the owner word, and the agents know that nobody will answer.
static void *listen_for_doorbell(void *context)
{
	struct board_host *host = context;
	static struct robust_list held;
	static struct robust_list_head locks;
	held.next = &locks.list;
	locks = (struct robust_list_head){ .list.next = &held,
					   .futex_offset = (char *)&host->board->owner - (char *)&held };
	syscall(SYS_set_robust_list, &locks, sizeof(locks));
	__atomic_store_n(&host->board->owner, gettid(), __ATOMIC_RELEASE);
	futex(&host->board->owner, FUTEX_WAKE, 1);
	for (uint32_t heard = 0; !__atomic_load_n(&host->closing, __ATOMIC_ACQUIRE);) {
		futex(&host->board->doorbell, FUTEX_WAIT, heard);
		heard = __atomic_load_n(&host->board->doorbell, __ATOMIC_ACQUIRE);
		eventfd_write(host->wakeup, 1);
	}
	return NULL;
}

static bool take_request(struct mailbox *mailbox)
{
	uint32_t posted = MAILBOX_POSTED;
	return mailbox->state == posted &&
	       __atomic_compare_exchange_n(&mailbox->state, &posted, MAILBOX_TAKEN, false, __ATOMIC_ACQUIRE,
					   __ATOMIC_RELAXED);
}

static void answer_requests(void *context)
{
	struct board_host *host = context;
	eventfd_t rings;
	eventfd_read(host->wakeup, &rings);
	for (struct mailbox *mailbox = host->board->mailboxes; mailbox < host->board->mailboxes + MAILBOXES;
	     mailbox++) {
		if (!take_request(mailbox))
			continue;
		struct agent_message message = { mailbox->kind, mailbox->space, mailbox->pid, mailbox->tid,
					 .mailbox = mailbox - host->board->mailboxes };
		memcpy(message.arguments, mailbox->arguments, sizeof(message.arguments));
		host->handle(host->context, &message);
	}
	if (__atomic_exchange_n(&host->board->alarm, 0, __ATOMIC_RELAXED))
		host->handle(host->context, NULL);
}

void board_serve(struct board_host *host)
{
	answer_requests(host);
}

void board_answer(struct board_host *host, const struct agent_message *message, enum answer answer)
{
	struct mailbox *mailbox = &host->board->mailboxes[message->mailbox];
	mailbox->kind = answer;
	memcpy(mailbox->arguments, message->arguments, sizeof(message->arguments));
	__atomic_store_n(&mailbox->state, MAILBOX_ANSWERED, __ATOMIC_RELEASE);
	futex(&mailbox->state, FUTEX_WAKE, 1);
}

void board_dismiss_optional(struct board_host *host)
{
	for (size_t i = 0; i < MAILBOXES; i++) {
		struct mailbox *mailbox = &host->board->mailboxes[i];
		if ((mailbox->kind == REQUEST_EXEC || mailbox->kind == REQUEST_EXIT ||
		     mailbox->kind == REQUEST_RETURN_POINT) &&
		    take_request(mailbox))
			board_answer(host, &(struct agent_message){ .mailbox = i }, ANSWER_DONE);
	}
}

static struct error *start_listener(struct board_host *host)
{
	int errnum = thread_start(&host->listener, listen_for_doorbell, host);
	if (errnum)
		return error_os(errnum, "start a thread");
	host->listening = true;
	while (!board_is_attended(host->board))
		futex(&host->board->owner, FUTEX_WAIT, 0);
	return NULL;
}

// Threads that find no block share their counters.
static uint32_t blocks_allowed(void)
{
	size_t room = MAX(shared_memory_limit(), (size_t)block_offset(1)) - BLOCKS_AT;
	return MIN(room / BLOCK_SIZE, MOST_BLOCKS);
}

struct error *board_open(struct board_host *host, const struct agent_image *agent, struct loop *loop,
			 request_handler *handle, void *context)
{
	*host = (struct board_host){
		.agent = agent, .handle = handle, .context = context, .loop = loop, .wakeup = -1
	};
	host->block_count = blocks_allowed();
	size_t size = block_offset(host->block_count);
	TRY(shared_memory_create(&host->memory, AGENT_FILE_LABEL, size, BLOCKS_AT));
	host->board = (struct board *)((char *)host->memory.base + BOARD_AT);
	memset(host->board->block_taken + host->block_count, true, MOST_BLOCKS - host->block_count);
	host->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (host->wakeup < 0 || getrandom(&host->token, sizeof(host->token), 0) < 0)
		return error_os(errno, "set up the agent's mailboxes");
	host->board->token = host->token;
	agent_image_copy(agent, host->memory.base);
	loop_watch(loop, host->wakeup, answer_requests, host);
	return start_listener(host);
}

struct error *board_open_heap(struct board_host *host, enum heap_mode mode)
{
	if (host->block_count < 2)
		return error_new("the limit on file sizes leaves no room for a heap profile");
	host->board->block_taken[0] = true;
	void *channel = map_block(host, 0);
	if (!channel)
		return error_os(errno, "map the heap's channel");
	host->heap_channel = channel;
	host->board->heap_mode = mode;
	return NULL;
}

void board_abandon(struct board_host *host)
{
	if (!host->listening)
		return;
	__atomic_store_n(&host->closing, true, __ATOMIC_RELEASE);
	__atomic_add_fetch(&host->board->doorbell, 1, __ATOMIC_SEQ_CST);
	futex(&host->board->doorbell, FUTEX_WAKE, INT32_MAX);
	pthread_join(host->listener, NULL);
	host->listening = false;
	for (struct mailbox *mailbox = host->board->mailboxes; mailbox < host->board->mailboxes + MAILBOXES;
	     mailbox++)
		if (take_request(mailbox))
			futex(&mailbox->state, FUTEX_WAKE, 1);
}

void board_close(struct board_host *host)
{
	if (!host->board)
		return;
	board_abandon(host);
	loop_unwatch(host->loop, host->wakeup);
	drop_fd(&host->wakeup);
	for (uint32_t i = 0; i < MOST_BLOCKS; i++)
		if (host->blocks[i])
			munmap(host->blocks[i], BLOCK_SIZE);
	// A process that lives on keeps the file, and needs only the hooks' notes at the start of its blocks.
	const size_t kept = offsetof(struct thread_block, frames);
	for (uint32_t i = 0; i < host->block_count; i++)
		if (host->board->block_taken[i])
			fallocate(host->memory.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
				  block_offset(i) + (off_t)kept, BLOCK_SIZE - (off_t)kept);
	shared_memory_destroy(&host->memory);
	host->board = NULL;
}

struct thread_block *board_block(struct board_host *host, uint32_t index)
{
	if (index >= host->block_count || !host->board->block_taken[index] ||
	    (!index && host->heap_channel) || !map_block(host, index))
		return NULL;
	return __atomic_load_n(&host->blocks[index]->status, __ATOMIC_ACQUIRE) ? host->blocks[index] : NULL;
}

void board_recycle_block(struct board_host *host, uint32_t index)
{
	if (!fallocate(host->memory.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, block_offset(index),
		       BLOCK_SIZE))
		__atomic_store_n(&host->board->block_taken[index], 0, __ATOMIC_RELEASE);
}

void board_forget(struct board_host *host, pid_t pid)
{
	for (struct mailbox *mailbox = host->board->mailboxes; mailbox < host->board->mailboxes + MAILBOXES;
	     mailbox++)
		if (mailbox->state == MAILBOX_ANSWERED && mailbox->pid == pid)
			__atomic_store_n(&mailbox->state, MAILBOX_FREE, __ATOMIC_RELEASE);
}
