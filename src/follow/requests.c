#include "follow/requests.h"

#include <fcntl.h>
#include <math.h>

#include "base/file.h"
#include "base/invariant.h"
#include "follow/eviction.h"
#include "follow/execs.h"
#include "follow/intercepts.h"
#include "follow/loading.h"
#include "follow/spaces.h"

#define LONGEST_PATIENCE_S 0.05
#define LEAST_PATIENCE_S 0.001
#define DEBUGGER_S 2.0 // that a tracer is given to take hold

static void add_waiter(struct follower *follower, struct waiter waiter)
{
	vec_push(&follower->waiters, waiter);
	if (isfinite(waiter.deadline) &&
	    (follower->patience.due == 0 || waiter.deadline < follower->patience.due))
		follower->patience.due = waiter.deadline;
}

// For how long a thread may wait for the sources to take a last look.
static double patience_for(struct follower *follower, enum task_event event)
{
	if (__atomic_load_n(&follower->insists, __ATOMIC_RELAXED))
		return INFINITY;
	if (event != PROCESS_LEAVING && event != MODULE_LEAVING)
		return 0;
	double reserve = budget_reserve(follower->budget, follower_time(follower));
	return fmin(fmax(reserve / 2, isfinite(follower->budget->cap) ? 0 : LEAST_PATIENCE_S),
		    LONGEST_PATIENCE_S);
}

// Posts the event, and answers once it has been handled.
static void announce(struct follower *follower, struct follow_event event,
		     const struct agent_message *message, enum answer answer)
{
	double patience = patience_for(follower, event.kind);
	event.time = follower_time(follower);
	event.ticket = patience > 0 ? ++follower->tickets : 0;
	if (event.ticket || event.kind != MODULE_LOADED)
		event_queue_post(&follower->events, event);
	if (event.ticket)
		add_waiter(follower, (struct waiter){ *message, answer, .ticket = event.ticket,
						      .deadline = clock_now() + patience });
	else
		board_answer(&follower->host, message, answer);
}

static void finish_loading(struct follower *follower, struct space *space,
			   const struct agent_message *message)
{
	if (!loading_is_ready(space)) {
		add_waiter(follower, (struct waiter){ *message, .space = space, .deadline = INFINITY });
		return;
	}
	loading_finish(follower, space, message->tid);
	struct follow_event event = { MODULE_LOADED, space->pid, message->tid };
	if (message->request == REQUEST_START)
		event = (struct follow_event){ PROCESS_EXECUTED, space->pid, space->pid,
					       .text = proc_command(space->pid) };
	announce(follower, event, message, ANSWER_DONE);
}

void requests_release(struct follower *follower, uint64_t ticket)
{
	INVARIANT_LOCKED(&follower->lock);
	scoped(vec) __auto_type waiters = follower->waiters;
	follower->waiters = (__typeof__(waiters)){ 0 };
	double now = clock_now();
	vec_each (waiter, &waiters)
		if (waiter->space && !ticket)
			finish_loading(follower, waiter->space, &waiter->message);
		else if (!waiter->space && (waiter->ticket == ticket || waiter->deadline <= now))
			board_answer(&follower->host, &waiter->message, waiter->answer);
		else if (ticket) // on another thread, which leaves the loop's timer alone
			vec_push(&follower->waiters, *waiter);
		else
			add_waiter(follower, *waiter);
}

static void lose_process(struct follower *follower, const struct agent_message *message)
{
	follower_notice(follower, "a process is not probed: it was killed at its start, is in another PID "
				  "namespace, or has closed its memory to tare");
	board_answer(&follower->host, message, ANSWER_DONE);
}

static void start_program(struct follower *follower, const struct agent_message *message)
{
	execs_confirm(follower, message->pid, message->arguments[2]);
	struct thread_block *block = board_block(&follower->host, message->arguments[1] % MOST_BLOCKS);
	struct space *space =
		block ? spaces_create(follower, message->pid, message->pid, message->arguments[0], NULL)
		      : NULL;
	if (!space) {
		lose_process(follower, message);
		return;
	}
	block->space = space->id;
	follower->hastened = space->started;
	loading_add_all(follower, space, message->tid);
	finish_loading(follower, space, message);
}

static void start_copy(struct follower *follower, const struct space *parent,
		       const struct agent_message *message)
{
	struct space *space =
		parent ? spaces_create(follower, message->pid, message->pid, message->arguments[0], parent)
		       : NULL;
	if (!space) {
		lose_process(follower, message);
		return;
	}
	if (space_has_changes(space))
		spaces_commit(follower, space, (struct commit){ 0 });
	announce(follower, (struct follow_event){ PROCESS_STARTED, space->pid, space->pid, parent->pid },
		 message, ANSWER_DONE);
}

static void unload(struct follower *follower, struct space *space, struct agent_message *message)
{
	struct placement *placement = NULL;
	vec_each (listed, &space->listed)
		if (*listed &&
		    (*listed)->planned->plan.scan.low + (*listed)->place.bias - message->arguments[0] <
			    message->arguments[1])
			placement = *listed;
	if (!placement) {
		board_answer(&follower->host, message, ANSWER_DONE);
		return;
	}
	message->arguments[0] = placement->place.area;
	message->arguments[1] = area_size(&placement->planned->plan);
	follower->client.module_leaving(follower->client.context, space, placement);
	space_unload(space, placement);
	announce(follower, (struct follow_event){ MODULE_LEAVING, space->pid, message->tid }, message,
		 ANSWER_UNMAP);
}

static void give_up_code(struct follower *follower, struct space *space, uint64_t start, uint64_t size)
{
	struct address_range range = { start, (start + size + 4095) & -4096UL };
	intercepts_withdraw(space, range, "the program changes its code");
	spaces_withdraw(follower, space, range, "the program changes its code");
	vec_each (placement, &space->listed)
		if (*placement) {
			struct agent_module module =
				area_describe(&(*placement)->planned->plan, (*placement)->place);
			(*placement)->is_closed |=
				range.start < module.text + module.text_size && range.end > module.text;
		}
}

static bool has_lost_patch(const struct space *space, const struct placement *placement, uint64_t start,
			   uint64_t size)
{
	const struct plan *plan = &placement->planned->plan;
	vec_each (patch, &plan->patches) {
		const struct site *site = &patch->site;
		uint64_t address = site->address + placement->place.bias;
		uint8_t bytes[LONGEST_PATCH];
		if (address - start < size && !patch->socket &&
		    placement_has(placement, patch - plan->patches.items) &&
		    remote_read(space->memory, address, bytes, site->size) &&
		    !memcmp(bytes, image_bytes_at(plan->image, site->address, site->size), site->size))
			return true;
	}
	return false;
}

static void check_replaced_code(struct follower *follower, struct space *space, uint64_t start, uint64_t size)
{
	bool has_lost = false;
	vec_each (placement, &space->listed)
		has_lost = has_lost || (*placement && has_lost_patch(space, *placement, start, size));
	if (has_lost)
		give_up_code(follower, space, start, size);
}

static void announce_leaving(struct follower *follower, struct space *space,
			     const struct agent_message *message, enum answer answer)
{
	follower->client.space_leaving(follower->client.context, space);
	space->leaving_at = follower_time(follower);
	bool is_exit = message->request == REQUEST_EXIT;
	announce(follower,
		 (struct follow_event){
			 PROCESS_LEAVING, space->pid, message->tid, .cpu_s = proc_cpu_seconds(space->pid),
			 .failure = is_exit ? (uint8_t)message->arguments[0] : 0, .is_exit = is_exit },
		 message, answer);
}

// It may come from a child of vfork, which has no space of its own, or from one that was not followed.
static void exec_program(struct follower *follower, struct space *space, const struct agent_message *message)
{
	scoped(fd) int memory = proc_open_memory(message->tid, O_RDONLY);
	uint64_t token = 0;
	remote_read(memory,
		    message->arguments[2] + AGENT_STATE_AT + offsetof(struct agent_state, board_token),
		    &token, sizeof(token));
	if (token != follower->host.token || (space && space->inner_pid != space->pid)) {
		// The new program could not reach the shared file.
		board_answer(&follower->host, message, ANSWER_DONE);
		return;
	}
	enum answer answer = execs_prepare(follower, memory, message);
	if (space && message->pid == space->pid) {
		announce_leaving(follower, space, message, answer);
		return;
	}
	if (space)
		event_queue_post(&follower->events,
				 (struct follow_event){ PROCESS_STARTED, message->pid, message->pid,
							space->pid, follower_time(follower) });
	board_answer(&follower->host, message, answer);
}

// In a container the same path may lead to another file.
static enum answer offer_substitute(const struct substitute *substitute, const struct agent_message *message)
{
	if (!substitute->path)
		return ANSWER_DONE;
	scoped(mem) char *opened = eformat("/proc/%d/fd/%d", message->tid, (int)message->arguments[0]);
	scoped(mem) char *as_it_sees = proc_path_at(message->tid, AT_FDCWD, substitute->path);
	return file_is_same(substitute->path, as_it_sees) && substitute->replaces(opened) ? ANSWER_SUBSTITUTE
											  : ANSWER_DONE;
}

// Hot probes that could never be taken out again would break the budget.
static void close_space(struct follower *follower, struct space *space, bool is_shared)
{
	if (!is_shared && geteuid() == 0)
		return;
	if (budget_is_limited(follower->budget))
		spaces_withdraw(follower, space, EVERYWHERE,
				"its process can no longer be stopped to change probes");
	space->is_closed = true;
	space_tell(space, closed, space->id);
}

static void answer_at_once(struct follower *follower, struct space *space,
			   const struct agent_message *message)
{
	switch (message->request) {
	case REQUEST_WRITABLE:
		give_up_code(follower, space, message->arguments[0], message->arguments[1]);
		break;
	case REQUEST_REPLACED:
		check_replaced_code(follower, space, message->arguments[0], message->arguments[1]);
		break;
	case REQUEST_NO_CLOCK:
		follower_notice(follower, "a process turns the time-stamp counter off: from then on its "
					  "calls are counted, but not timed");
		break;
	case REQUEST_RETURN_POINT:
		follower->client.want_return_point(follower->client.context, space, message->arguments[0],
						   message->arguments[1] % MOST_SLOTS);
		break;
	case REQUEST_EXEC_FAILED:
		space->leaving_at = 0;
		break;
	case REQUEST_RETIRE:
		spaces_retire(follower, space, USES_GS);
		break;
	case REQUEST_DISPATCH:
		spaces_erase(follower, space, "the program answers its own system calls");
		space->is_sandboxed = true;
		follower_notice(follower,
				"a process answers its own system calls: from then on it is not probed, "
				"nor is what it starts");
		break;
	case REQUEST_DEBUGGED:
		space->left_alone_until = follower_time(follower) + DEBUGGER_S;
		break;
	case REQUEST_CLOSING:
		close_space(follower, space, message->arguments[0]);
		break;
	default:
		space->is_sandboxed = follower->has_sandboxes = true;
		follower_notice(follower,
				"a process filters its system calls: threads, libraries and programs "
				"that it starts from then on are not followed");
	}
}

void requests_answer(struct follower *follower, struct agent_message message)
{
	INVARIANT_LOCKED(&follower->lock);
	struct space *known = map_pointer(&follower->by_id, message.space);
	struct space *space = known && known->memory >= 0 ? known : NULL;
	if (space && space->inner_pid != space->pid && message.request != REQUEST_FORKED)
		message.tid = proc_outer_id(space->pid, message.tid) ?: space->pid;
	if (message.pid <= 0 || message.tid <= 0) {
		board_answer(&follower->host, &message, ANSWER_DONE);
	} else if (message.request == REQUEST_START) {
		start_program(follower, &message);
	} else if (message.request == REQUEST_FORKED) {
		start_copy(follower, known ?: map_pointer(&follower->by_id, (uint32_t)message.arguments[1]),
			   &message);
	} else if (message.request == REQUEST_EXEC) {
		exec_program(follower, space, &message);
	} else if (message.request == REQUEST_OPENED) {
		board_answer(&follower->host, &message, offer_substitute(&follower->substitute, &message));
	} else if (space && message.request == REQUEST_LOADED) {
		loading_add_library(follower, space, message.tid, message.arguments[0], message.arguments[1],
				    (int)message.arguments[2]);
		finish_loading(follower, space, &message);
	} else if (space && message.request == REQUEST_UNLOAD) {
		unload(follower, space, &message);
	} else if (space && message.request == REQUEST_LEAVE) {
		board_answer(&follower->host, &message,
			     eviction_answer(follower, space, message.arguments[0]));
	} else if (space && message.request == REQUEST_EXIT) {
		announce_leaving(follower, space, &message, ANSWER_DONE);
	} else {
		if (message.request == REQUEST_EXEC_FAILED)
			execs_abandon(follower, message.tid);
		if (space)
			answer_at_once(follower, space, &message);
		board_answer(&follower->host, &message, ANSWER_DONE);
	}
}

const char *request_name(enum request request)
{
	switch (request) {
	case REQUEST_START:
		return "start";
	case REQUEST_FORKED:
		return "forked";
	case REQUEST_OPENED:
		return "opened";
	case REQUEST_LOADED:
		return "loaded";
	case REQUEST_UNLOAD:
		return "unload";
	case REQUEST_WRITABLE:
		return "writable";
	case REQUEST_REPLACED:
		return "replaced";
	case REQUEST_RETURN_POINT:
		return "return point";
	case REQUEST_EXEC:
		return "exec";
	case REQUEST_EXEC_FAILED:
		return "exec failed";
	case REQUEST_EXIT:
		return "exit";
	case REQUEST_RETIRE:
		return "retire";
	case REQUEST_DISPATCH:
		return "dispatch";
	case REQUEST_DEBUGGED:
		return "debugged";
	case REQUEST_CLOSING:
		return "closing";
	case REQUEST_LEAVE:
		return "leave";
	case REQUEST_SANDBOX:
		return "sandbox";
	case REQUEST_NO_CLOCK:
		return "no clock";
	}
	return "unknown"; // The program may have written anything.
}
