// The handler of MPI's routines. It sits on the library's own code, below any profiling layer of the
// program's.
//
// All that it changes of a call is to give it a status where the program ignores that.
#include "target/agent/mpi_waits.h"

enum {
	ALWAYS_TIMED = 10000,     // of a thread's calls that do not block
	BRIEF_CALLS_APART = 4000, // ticks between those that are timed from then on
	SPINNING = 128,           // timed polls in a row that had nothing between them
	SELF_TIMED = 64,          // the handler times itself once in so many
	MOST_OWN_TICKS = 4000,    // beyond which it was rather interrupted
	LONG_CALL = 100000,       // ticks
};

// A Fortran binding is about to call the C routine, whose site is then the binding's caller.
static bool is_in_binding(const struct ledger *ledger, const struct call *call)
{
	enum { LARGEST_FRAMES = 16 << 10 };
	return ledger->binding.routine == (call->detail & MPI_DETAIL_ROUTINE) &&
	       ledger->binding.sp - (uintptr_t)&call->return_address - 1 < LARGEST_FRAMES &&
	       *(const uint64_t *)ledger->binding.sp == ledger->binding.return_address;
}

// A library calls its own routines. An error handler that throws leaves a call open, but not its frame whole.
static bool is_within_mpi(const struct ledger *ledger, const struct call *call)
{
	enum { DEEPEST = 1 << 20 };
	struct call *outer = (struct call *)ledger->open_call;
	return ledger->open_call - (uintptr_t)call - 1 < DEEPEST &&
	       notes_of(outer)->proof == hash_of((uintptr_t)outer);
}

static void supply_status(struct ledger *ledger, struct call *call, const struct mpi_routine *routine)
{
	uint64_t *status = &notes_of(call)->statuses, ignored = !is_open_mpi();
	*status = argument(call, routine->status);
	bool is_one = !routine->request_count || (routine->indices && !routine->index_count);
	if (*status == ignored && (is_one || request_count(call, routine) <= MOST_AT_ONCE))
		call_argument(call, routine->status - 1) = *status =
			is_one ? (uintptr_t)notes_of(call)->status : (uintptr_t)ledger->statuses;
}

// The call will clear those that it completes.
static void save_handles(struct ledger *ledger, struct call *call, const struct mpi_routine *routine)
{
	uint64_t requests = argument(call, routine->requests);
	int32_t count = requests ? request_count(call, routine) : 0;
	for (int32_t i = 0; i < count && i < MOST_AT_ONCE; i++)
		ledger->handles[i] = handle_at(requests, i);
}

static uint32_t weigh(struct ledger *ledger, const struct mpi_routine *routine)
{
	if (routine->mode == MPI_BLOCKS)
		return 1;
	if (!ledger->brief_left)
		return ledger->brief_gap + 1;
	ledger->brief_left--;
	return 0;
}

static inline bool before_routine(struct call *call, uint32_t number)
{
	const struct mpi_routine *routine = &mpi_routines[number];
	bool is_binding = call->detail & MPI_DETAIL_BINDING;
	if (!is_binding && call->function - agent->parallel.library.start >= agent->parallel.library.size)
		return false;
	if (routine->kind == MPI_KIND_FREE && !is_binding && argument(call, 1))
		forget_handle(handle_at(argument(call, 1), 0));
	struct ledger *ledger = own_ledger();
	if (!ledger || is_within_mpi(ledger, call))
		return false;
	bool has_binding = is_in_binding(ledger, call);
	if (is_binding) {
		ledger->passes++;
		if (!has_binding)
			ledger->binding = (struct mpi_binding){ (uintptr_t)&call->return_address,
								call->return_address, number };
		return false;
	}
	struct mpi_notes *notes = notes_of(call);
	notes->site = has_binding ? ledger->binding.return_address : call->return_address;
	notes->proof = hash_of((uintptr_t)call);
	ledger->binding.sp = 0;
	ledger->open_call = (uintptr_t)call;
	ledger->frees_before = agent->parallel.frees;
	ledger->lacks_size = false;
	if (routine->status)
		supply_status(ledger, call, routine);
	if (routine->kind == MPI_KIND_COMPLETE)
		save_handles(ledger, call, routine);
	if (routine->kind == MPI_KIND_RECEIVE && routine->message && argument(call, routine->message))
		notes->message = handle_at(argument(call, routine->message), 0);
	notes->weight = weigh(ledger, routine);
	notes->start = notes->weight ? __builtin_ia32_rdtsc() : 0;
	return true;
}

static void after_probe(struct outcome *out)
{
	// MPICH leaves the flag of cancellation as it finds it.
	uint64_t status = notes_of(out->call)->statuses;
	int32_t source = is_open_mpi() ? ((const struct open_mpi_status *)status)->source
				       : ((const struct mpich_status *)status)->source;
	if (source < 0)
		return;
	await(out, world_rank(out->ledger, comm_of(out), source), 0);
	struct mpi_request *matched =
		out->routine->message
			? add_request(out->ledger, handle_at(argument(out->call, out->routine->message), 0))
			: NULL;
	if (matched)
		*matched =
			(struct mpi_request){ matched->handle, .key.peer = out->key.peer, .is_active = true };
}

static void after_start(struct outcome *out)
{
	uint64_t requests = argument(out->call, out->routine->requests);
	for (int32_t i = 0, count = request_count(out->call, out->routine); i < count; i++) {
		struct mpi_request *request = find_request(out->ledger, handle_at(requests, i));
		if (!request)
			continue;
		request->key.site = out->key.site;
		request->key.routine = out->key.routine;
		begin(out->ledger, request);
	}
}

static void after_completion(struct outcome *out)
{
	const struct mpi_routine *routine = out->routine;
	int32_t given = request_count(out->call, routine);
	int32_t done = routine->index_count ? int_at(out->call, routine->index_count, 0)
		       : routine->indices   ? 1
					    : given;
	if (given > MOST_AT_ONCE) {
		out->ledger->lost += done > 0 ? done : 0;
		return;
	}
	for (int32_t i = 0; i < done; i++) {
		int32_t index = routine->indices ? int_at(out->call, routine->indices, i) : i;
		struct mpi_request *request = index >= 0 && index < given
						      ? find_request(out->ledger, out->ledger->handles[index])
						      : NULL;
		if (request && request->is_active)
			finish(out, request, i);
	}
}

// MPI_Finalize() is a meeting too, but nothing can be asked after it.
static void after_bound(struct outcome *out, uint64_t end)
{
	enum { LAST_TEAM = 1 };
	if (out->routine->kind == MPI_KIND_INIT) {
		agent->parallel.started = end;
		out->ledger->saw_init = true;
	} else {
		await_team(out, &(struct mpi_request){ .key = { .team = LAST_TEAM, .peer = NO_PEER },
						       .sequence = next_meeting(LAST_TEAM) });
	}
	out->key.role = MPI_ROLE_BOUND;
}

static void account(struct outcome *out, uint64_t end)
{
	const struct mpi_routine *routine = out->routine;
	if (!out->ledger->ranks && routine->kind != MPI_KIND_FINALIZE && routine->kind != MPI_KIND_OTHER &&
	    (agent->parallel.world || find_world())) {
		out->ledger->rank = agent->parallel.rank;
		out->ledger->ranks = agent->parallel.ranks;
	}
	if (routine->flag && !int_at(out->call, routine->flag, 0)) {
		out->key.role = MPI_ROLE_POLLED;
		out->key.peer = SEVERAL_PEERS;
		return;
	}
	switch (routine->kind) {
	case MPI_KIND_INIT:
	case MPI_KIND_FINALIZE:
		after_bound(out, end);
		break;
	case MPI_KIND_SEND:
	case MPI_KIND_EXCHANGE:
		carry_out(out, describe_send(out));
		if (routine->kind == MPI_KIND_SEND)
			break;
		__attribute__((fallthrough));
	case MPI_KIND_RECEIVE:
		carry_out(out, describe_receive(out));
		break;
	case MPI_KIND_PROBE:
		after_probe(out);
		break;
	case MPI_KIND_START:
		after_start(out);
		break;
	case MPI_KIND_COMPLETE:
		after_completion(out);
		break;
	case MPI_KIND_ONE_SIDED:
		book_message(out->ledger, message_key(out, MPI_ROLE_ONE_SIDED, NO_PEER),
			     measure(out, routine->amount, NULL));
		break;
	case MPI_KIND_TO_ALL:
	case MPI_KIND_TO_ROOT:
	case MPI_KIND_FROM_ROOT:
		carry_out(out, describe_collective(out));
		break;
	default:
		break;
	}
	if (routine->mode == MPI_POLLS) // for the polls before, which found nothing
		book_awaited(out, out->key.peer);
}

// Gives the time of the calls that this one stands for. A loop that only polls is waiting as a whole.
static uint64_t pace_brief_calls(struct ledger *ledger, uint64_t ticks, uint64_t end, uint32_t weight)
{
	uint64_t period = end - ledger->brief_end;
	ledger->brief_end = end;
	ledger->spin = 2 * ticks * weight <= period  ? ledger->spin / 2
		       : ledger->spin < 2 * SPINNING ? ledger->spin + 1
						     : ledger->spin;
	ledger->has_thinned |= weight > 1;
	if (++ledger->brief_calls > ALWAYS_TIMED)
		ledger->brief_left = ledger->brief_gap = draw_gap(end, BRIEF_CALLS_APART, period / weight);
	return ledger->spin >= SPINNING || ticks * weight > period ? period : ticks * weight;
}

static inline void after_routine(struct call *call, int result, uint32_t number)
{
	struct mpi_notes *notes = notes_of(call);
	uint64_t end = notes->weight ? __builtin_ia32_rdtsc() : 0,
		 ticks = end > notes->start ? end - notes->start : 0;
	struct ledger *ledger = own_ledger();
	if (!ledger)
		return;
	struct outcome out = { ledger, call, &mpi_routines[number], { notes->site, 0, NO_PEER, number } };
	if (!result)
		account(&out, end);
	notes->proof = ledger->open_call = 0;
	if (out.key.role != MPI_ROLE_POLLED)
		ledger->spin = 0;
	if (out.sequence && out.routine->mode == MPI_BLOCKS)
		book_meeting(ledger,
			     &(struct meeting){ out.key.team, out.sequence, notes->site, ticks,
						.routine = number, .size_class = size_class(out.bytes),
						.is_to_root = out.is_to_root },
			     end);
	if (out.routine->mode != MPI_BLOCKS && notes->weight)
		ticks = pace_brief_calls(ledger, ticks, end, notes->weight);
	out.key.size_class = size_class(out.bytes);
	// With thousands of peers, the last rows are kept for what has no row at all.
	if (out.key.peer >= 0 && ledger->calls.count > MOST_CALL_ROWS / 4 * 3) {
		book_awaited(&out, out.key.peer);
		out.key.peer = SEVERAL_PEERS;
	}
	book_call(ledger, out.key, ticks, notes->weight);
	if (agent->parallel.ledger_count > 1 &&
	    (ticks > LONG_CALL || ledger->passes < SELF_TIMED || !(ledger->passes % SELF_TIMED)))
		count_threads_beside(ledger);
	if (ledger->spin >= SPINNING) // The thread had nothing better to do.
		return;
	ledger->passes++;
	ledger->readings += notes->weight ? 2 : 0;
	if (notes->weight && hash_of(end) % SELF_TIMED == 0) {
		uint64_t own = __builtin_ia32_rdtsc() - end;
		ledger->own_ticks +=
			(own < MOST_OWN_TICKS ? own : MOST_OWN_TICKS) * SELF_TIMED * notes->weight;
	}
}

// With everything inlined, the outcome stays in registers. A message that does not block takes several calls,
// so those routines get a copy each, from which the compiler drops all that is about others.
#define COMMON_ROUTINES(X) X(Isend) X(Irecv) X(Wait) X(Waitall)
#define BEFORE(name)                                                                                         \
	case MPI_ROUTINE_##name:                                                                             \
		return before_routine(call, MPI_ROUTINE_##name);
#define AFTER(name)                                                                                          \
	case MPI_ROUTINE_##name:                                                                             \
		return after_routine(call, result, MPI_ROUTINE_##name);

__attribute__((flatten)) bool before_mpi(struct call *call)
{
	switch (call->detail) {
		COMMON_ROUTINES(BEFORE)
	default:
		return before_routine(call, call->detail & MPI_DETAIL_ROUTINE);
	}
}

__attribute__((flatten)) void after_mpi(struct call *call, int result)
{
	switch (call->detail) {
		COMMON_ROUTINES(AFTER)
	default:
		return after_routine(call, result, call->detail & MPI_DETAIL_ROUTINE);
	}
}
