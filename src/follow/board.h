// board.h: tare's end of the file that it shares with the agents: their code, requests and thread blocks.
#pragma once

#include "base/doorbell.h"
#include "base/shared_memory.h"
#include "launch/loop.h"
#include "patch/agent_image.h"
#include "wire/board.h"

#define AGENT_FILE_LABEL "tare-agent"

// A copy of a mailbox: the program can change the original at any time.
struct agent_message {
	enum request request;
	uint32_t space;
	pid_t pid, tid;
	uint64_t arguments[3]; // for the answer too
	uint32_t mailbox;
};

// The thread waits until its message is answered, which may be later. Without a message: an agent's alarm.
typedef void request_handler(void *context, const struct agent_message *message);

struct board_host {
	struct shared_memory memory;
	struct board *board;
	const struct agent_image *agent;
	uint64_t token;                           // the file's identity
	uint32_t block_count;                     // that the file has room for
	struct thread_block *blocks[MOST_BLOCKS]; // mapped on first use
	struct heap_channel *heap_channel;        // or NULL

	request_handler *handle;
	void *context;
	struct loop *loop;
	struct doorbell doorbell;
};

struct error *board_open(struct board_host *host, const struct agent_image *agent, struct loop *loop,
			 request_handler *handle, void *context);
// Before any agent runs: gives the first block to the heap's channel.
struct error *board_open_heap(struct board_host *host, enum heap_mode mode);
// From here on the agents ask nothing and time nothing.
void board_abandon(struct board_host *host);
// Safe on a zeroed struct.
void board_close(struct board_host *host);

// Handles the requests that are waiting, as the loop would.
void board_serve(struct board_host *host);
// Answers those that can be done without, and does nothing for them.
void board_dismiss_optional(struct board_host *host);
// From any thread.
void board_answer(struct board_host *host, const struct agent_message *message, enum answer answer);
// NULL unless a thread has moved into it.
struct thread_block *board_block(struct board_host *host, uint32_t index);
// Zeroes the block, and lets another thread take it.
void board_recycle_block(struct board_host *host, uint32_t index);
// Frees the mailboxes that a process held when it was killed.
void board_forget(struct board_host *host, pid_t pid);
