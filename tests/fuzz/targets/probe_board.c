// A real program pauses with probed calls under way. Its thread block and the board are then overwritten
// between heartbeats, and requests come that no agent made. The recording must still reach its end.
#include <math.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/thread.h"
#include "follow/requests.h"
#include "recording.h"

enum { USED_SLOTS = 16, ROUNDS = 4 };

struct saboteur {
	struct input *input;
	struct session *session;
	struct timer timer;
};

static void damage_block(struct input *input, struct thread_block *block)
{
	const struct {
		void *start;
		size_t size;
	} regions[] = {
		{ block, offsetof(struct thread_block, space) },
		{ &block->successors,
		  offsetof(struct thread_block, backtrace) - offsetof(struct thread_block, successors) },
		{ block->frames, 6 * sizeof(struct frame) },
		{ block->cells, USED_SLOTS * sizeof(struct cell) },
		{ block->called, USED_SLOTS * sizeof(uint32_t) },
		{ block->position, USED_SLOTS * sizeof(uint32_t) },
		{ block->tallies, 2 * sizeof(struct call_tally) },
		{ block->tallies + 2, 2 * sizeof(struct call_tally) },
		{ block->histograms, 2 * sizeof(block->histograms[0]) },
	};
	uint32_t choice = take_below(input, COUNT_OF(regions));
	scribble(input, regions[choice].start, regions[choice].size);
}

static pid_t take_task(struct input *input, pid_t program)
{
	return take_below(input, 2) ? program : NOBODY + (pid_t)take_below(input, 2);
}

static void fake_thread(struct input *input, struct board_host *host, const struct thread_block *first,
			pid_t pid)
{
	uint32_t index = 1 + take_below(input, 3);
	host->board->block_taken[index] = 1;
	host->board->block_limit = take_below(input, 8) ? 4 : take_number(input);
	board_block(host, index); // maps it
	struct thread_block *block = host->blocks[index];
	memcpy(block, first, offsetof(struct thread_block, frames));
	block->pid = take_task(input, pid);
	block->tid = take_task(input, pid);
	block->status = take_below(input, 4);
}

static void fake_request(struct input *input, struct follower *follower, pid_t pid)
{
	struct agent_message message = { .request = take_below(input, REQUEST_NO_CLOCK + 2),
					 .space = take_below(input, 3) };
	message.pid = take_task(input, pid);
	message.tid = NOBODY; // so that it is not traced
	const struct space *space = follower->spaces.count ? follower->spaces.items[0] : NULL;
	message.arguments[0] = space && take_below(input, 2) ? space->agent : take_number(input);
	message.arguments[1] = take_number(input);
	message.arguments[2] = take_number(input);
	message.mailbox = MAILBOXES - 1;
	requests_answer(follower, message);
}

static void sabotage(struct input *input, struct follower *follower, pid_t pid)
{
	LOCKED(&follower->lock);
	struct board_host *host = &follower->host;
	struct thread_block *first = board_block(host, 0);
	expect(first && first->pid == pid);
	for (int round = 0; round < ROUNDS; round++) {
		for (uint32_t left = take_below(input, 32); left; left--) {
			uint32_t choice = take_below(input, 32);
			if (choice == 31)
				fake_request(input, follower, pid);
			else if (choice == 30)
				fake_thread(input, host, first, pid);
			else
				damage_block(input, host->blocks[choice % 8] ?: first);
		}
		follower->client.beat(follower->client.context, true);
	}
}

static void wait_for_stop(void *context)
{
	struct saboteur *saboteur = context;
	pid_t pid = saboteur->session->child.pid;
	struct blocked_call call;
	bool has_stopped = proc_blocked_call(pid, &call) && call.number == SYS_pause;
	saboteur->timer.due = has_stopped ? 0 : clock_now() + 1e-3;
	if (!has_stopped)
		return;
	sabotage(saboteur->input, &saboteur->session->follower, pid);
	kill(pid, SIGKILL);
}

static void run(struct input *input)
{
	signal(SIGALRM, SIG_IGN); // libFuzzer's, which the session would pass on to the program
	struct record_options options = { .output = "/dev/null", .max_cost = NAN };
	options.budget = take_below(input, 2) ? INFINITY : DEFAULT_BUDGET;
	scoped(recording) struct session session;
	expect_success(session_open(&session, &options, (char *[]){ SUBJECT, NULL }, ignore_notice));
	struct saboteur saboteur = { input, &session, { clock_now(), wait_for_stop, &saboteur } };
	expect(session.follower.is_working);
	loop_add_timer(&session.main_loop, &saboteur.timer);
	expect_success(session_run(&session));
	expect(WIFSIGNALED(session.child.status) && WTERMSIG(session.child.status) == SIGKILL);
}

const struct fuzz_target probe_board_target = { run, .rounds = 12 };
