#include "follow/board.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/invariant.h"
#include "base/memory.h"

static off_t block_offset(uint32_t index)
{
	return BLOCKS_AT + (off_t)index * BLOCK_SIZE;
}

static struct thread_block *map_block(struct board_host *host, uint32_t index)
{
	if (!host->blocks[index])
		host->blocks[index] = shared_memory_map(&host->memory, block_offset(index), BLOCK_SIZE,
							PROT_READ | PROT_WRITE);
	return host->blocks[index];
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
	doorbell_clear(&host->doorbell);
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
	INVARIANT(message->mailbox < MAILBOXES);
	struct mailbox *mailbox = &host->board->mailboxes[message->mailbox];
	mailbox->kind = answer;
	memcpy(mailbox->arguments, message->arguments, sizeof(message->arguments));
	__atomic_store_n(&mailbox->state, MAILBOX_ANSWERED, __ATOMIC_RELEASE);
	futex_wake_all(&mailbox->state);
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

// Threads that find no block share their counters.
static uint32_t blocks_allowed(void)
{
	size_t room = MAX(shared_memory_limit(), (size_t)block_offset(1)) - BLOCKS_AT;
	return MIN(room / BLOCK_SIZE, MOST_BLOCKS);
}

struct error *board_open(struct board_host *host, const struct agent_image *agent, struct loop *loop,
			 request_handler *handle, void *context)
{
	*host = (struct board_host){ .agent = agent, .handle = handle, .context = context, .loop = loop };
	host->block_count = blocks_allowed();
	size_t size = block_offset(host->block_count);
	TRY(shared_memory_create(&host->memory, AGENT_FILE_LABEL, size, BLOCKS_AT));
	host->board = (struct board *)((char *)host->memory.base + BOARD_AT);
	memset(host->board->block_taken + host->block_count, true, MOST_BLOCKS - host->block_count);
	TRY(shared_memory_sign(&host->memory, BOARD_AT, BOARD_LAYOUT));
	host->token = host->board->header.identity;
	agent_image_copy(agent, host->memory.base);
	host->doorbell = (struct doorbell){ &host->board->doorbell };
	TRY(doorbell_open(&host->doorbell));
	loop_watch(loop, host->doorbell.wakeup, answer_requests, host);
	return NULL;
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
	if (!host->doorbell.is_listening)
		return;
	shared_memory_abandon(&host->memory);
	doorbell_stop(&host->doorbell);
	for (struct mailbox *mailbox = host->board->mailboxes; mailbox < host->board->mailboxes + MAILBOXES;
	     mailbox++)
		if (take_request(mailbox))
			futex_wake_all(&mailbox->state);
}

void board_close(struct board_host *host)
{
	if (!host->board)
		return;
	board_abandon(host);
	loop_unwatch(host->loop, host->doorbell.wakeup);
	doorbell_close(&host->doorbell);
	for (uint32_t i = 0; i < MOST_BLOCKS; i++)
		if (host->blocks[i])
			munmap(host->blocks[i], BLOCK_SIZE);
	// A process that lives on keeps the file, and needs only the hooks' notes at the start of its blocks.
	const size_t kept = offsetof(struct thread_block, frames);
	for (uint32_t i = 0; i < host->block_count; i++)
		if (host->board->block_taken[i])
			shared_memory_discard(&host->memory, block_offset(i) + (off_t)kept,
					      BLOCK_SIZE - kept);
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
	INVARIANT(index < host->block_count);
	if (shared_memory_discard(&host->memory, block_offset(index), BLOCK_SIZE))
		__atomic_store_n(&host->board->block_taken[index], 0, __ATOMIC_RELEASE);
}

void board_forget(struct board_host *host, pid_t pid)
{
	for (struct mailbox *mailbox = host->board->mailboxes; mailbox < host->board->mailboxes + MAILBOXES;
	     mailbox++)
		if (mailbox->state == MAILBOX_ANSWERED && mailbox->pid == pid)
			__atomic_store_n(&mailbox->state, MAILBOX_FREE, __ATOMIC_RELEASE);
}
