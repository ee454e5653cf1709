// The thread that starts a region books it. To watch an entry, it has the team run a function of the agent's,
// which calls the program's and adds the thread's times to the notes of the call that started it.
#include "target/agent/openmp.h"

#include "target/agent/ledger.h"

enum {
	ALWAYS_WATCHED = 64, // of a region's entries, and of a thread's waits in one
	TICKS_A_EVENT = 100, // about what timing a wait takes, or one more thread's report
	COST_SHARE = 200,    // which may be one part in so many
	TINY_REGION = 4000,  // ticks: too short to read the clock for each time
	MOST_CAPTURES = 256, // the variables that LLVM passes to a region
	FIRST_CAPTURE = 3,   // among the arguments of __kmpc_fork_call()
	CAPTURES_PASSED = 6 + CALL_STACK_WORDS - FIRST_CAPTURE, // if the entry is not watched
};

struct region_notes {
	uint64_t reductions;     // libgomp looks for these in the first word of the region's data
	uint64_t function, data; // for LLVM's runtime, the data is the first capture
	uint64_t start;
	struct region_row *row;
	uint32_t captures;
	bool is_watched, made_tasks;
	// Sums over the team.
	uint32_t threads, timed;
	uint64_t running, ends, waits[OPENMP_LOCK + 1];
};

_Static_assert(sizeof(struct region_notes) <= sizeof(((struct call *)0)->notes), "the notes fit");

// call_with_words.S. `words` has at least six.
void call_with_words(uint64_t function, const uint64_t *words, uint64_t count);

static struct region_notes *notes_of(struct call *call)
{
	return (struct region_notes *)call->notes;
}

static void report(struct region_notes *notes, const struct team_member *member, uint64_t start, uint64_t end)
{
	uint64_t left = end - start;
	__atomic_add_fetch(&notes->running, left, __ATOMIC_RELAXED);
	__atomic_add_fetch(&notes->ends, end - notes->start, __ATOMIC_RELAXED);
	__atomic_add_fetch(&notes->threads, 1, __ATOMIC_RELAXED);
	if (member->made_tasks)
		notes->made_tasks = true;
	if (member->timed > notes->timed)
		notes->timed = member->timed;
	for (int kind = 0; kind <= OPENMP_LOCK && member->timed; kind++) {
		uint64_t ticks = member->waits[kind].ticks < left ? member->waits[kind].ticks : left;
		__atomic_add_fetch(&notes->waits[kind], ticks, __ATOMIC_RELAXED);
		left -= ticks;
	}
}

static void hear_every_event(void)
{
	for (int event = 0; event <= OPENMP_TASK; event++)
		this_thread()->parallel.left[event] = 0;
}

// The recording may end at any time, and gs with it.
static void run_as_member(struct call *call, const uint64_t *words, uint64_t count)
{
	struct region_notes *notes = notes_of(call);
	if (agent->retired || this_thread()->shared || !this_thread()->address) {
		call_with_words(notes->function, words, count);
		return;
	}
	struct team_member outer = this_thread()->parallel.member;
	uint64_t interruption = mark_interruption((uintptr_t)&outer);
	this_thread()->parallel.member = (struct team_member){ .is_watched = true };
	hear_every_event();
	uint64_t start = ticks_now();
	call_with_words(notes->function, words, count);
	uint64_t end = ticks_now();
	if (agent->retired || call->recording != agent->board_token)
		return;
	struct team_member member = this_thread()->parallel.member;
	this_thread()->parallel.member = outer;
	hear_every_event();
	mark_interruption(interruption);
	report(notes, &member, start, end);
}

static void run_gnu_region(struct region_notes *notes)
{
	struct call *call = (struct call *)((char *)notes - offsetof(struct call, notes));
	run_as_member(call, (const uint64_t[6]){ notes->data }, 1);
}

static void run_llvm_region(uint64_t global_id, uint64_t bound_id, struct call *call)
{
	const struct region_notes *notes = notes_of(call);
	uint64_t words[6 + notes->captures];
	words[0] = global_id;
	words[1] = bound_id;
	for (uint32_t i = 0; i < notes->captures; i++)
		words[2 + i] = !i                      ? notes->data
			       : FIRST_CAPTURE + i < 6 ? call_argument(call, FIRST_CAPTURE + i)
						       : call->stack_arguments[FIRST_CAPTURE + i - 6];
	run_as_member(call, words, 2 + notes->captures);
}

static void watch(struct call *call)
{
	struct region_notes *notes = notes_of(call);
	struct registers *r = &call->registers;
	notes->is_watched = true;
	if (call->detail == OPENMP_LLVM_REGION) {
		notes->data = r->rcx;
		r->rsi = 1;
		r->rdx = (uintptr_t)run_llvm_region;
		r->rcx = (uintptr_t)call;
		return;
	}
	notes->data = r->rsi;
	if (call->detail == OPENMP_GNU_REDUCING_REGION)
		notes->reductions = *(const uint64_t *)r->rsi;
	r->rdi = (uintptr_t)run_gnu_region;
	r->rsi = (uintptr_t)notes;
}

// No word more than there are: a coroutine's stack may end just above.
static void pass_captures(struct call *call, uint32_t captures)
{
	for (uint32_t i = 6; i < FIRST_CAPTURE + captures; i++)
		((volatile uint64_t *)call->outgoing)[i - 6] = call->stack_arguments[i - 6];
}

static bool before_region(struct call *call)
{
	bool is_llvm = call->detail == OPENMP_LLVM_REGION;
	uint64_t function = is_llvm ? call->registers.rdx : call->registers.rdi;
	uint32_t captures = is_llvm ? (uint32_t)call->registers.rsi : 0;
	struct ledger *ledger = agent->parallel.has_openmp_tool ? NULL : own_ledger();
	if (!ledger)
		return false;
	struct region_row *row =
		captures <= MOST_CAPTURES ? find_row(&ledger->regions, (struct row_key){ function }) : NULL;
	if (!row) {
		ledger->lost++;
		return false;
	}
	ledger->passes++;
	row->entries++;
	row->is_nested |= this_thread()->parallel.member.is_watched;
	bool is_watched = !row->left || captures > CAPTURES_PASSED;
	row->left -= !!row->left;
	if (!is_watched && row->last_elapsed < TINY_REGION) {
		row->elapsed += row->last_elapsed;
		row->is_estimated = true;
		ledger->serial_from += row->last_elapsed;
		return false;
	}
	struct region_notes *notes = notes_of(call);
	*notes = (struct region_notes){ .function = function, .row = row, .captures = captures };
	if (is_watched)
		watch(call);
	else
		pass_captures(call, captures);
	notes->start = ticks_now();
	int64_t serial =
		(int64_t)(notes->start - ledger->serial_from - (ledger->mpi_ticks - ledger->not_serial));
	row->serial += serial > 0 && !row->is_nested ? serial : 0;
	return true;
}

static void book_team(struct ledger *ledger, const struct region_notes *notes, uint64_t elapsed)
{
	struct region_row *row = notes->row;
	uint64_t weight = row->gap + 1, threads = notes->threads;
	uint64_t waiting = notes->waits[OPENMP_BARRIER] + notes->waits[OPENMP_LOCK];
	uint64_t mean_end = notes->ends / threads, closing = elapsed > mean_end ? elapsed - mean_end : 0;
	row->watched++;
	row->watched_elapsed += weight * elapsed;
	row->threads_times_elapsed += weight * elapsed * threads;
	row->working += weight * ((notes->running - waiting) / threads);
	row->at_barriers += weight * (notes->waits[OPENMP_BARRIER] / threads + closing);
	row->at_locks += weight * (notes->waits[OPENMP_LOCK] / threads);
	row->has_tasks |= notes->made_tasks;
	row->last_elapsed = elapsed;
	ledger->passes += notes->timed + threads;
	ledger->readings += 2 * (notes->timed + 1ULL);
	if (row->watched >= ALWAYS_WATCHED && notes->captures <= CAPTURES_PASSED)
		row->left = row->gap = draw_gap(
			notes->start, (threads + notes->timed) * TICKS_A_EVENT * COST_SHARE, elapsed);
}

static void after_region(const struct region_notes *notes)
{
	uint64_t end = ticks_now(), elapsed = end > notes->start ? end - notes->start : 0;
	struct ledger *ledger = own_ledger();
	if (!ledger || ledger->space != agent->space ||
	    (uintptr_t)notes->row - (uintptr_t)ledger >= sizeof(*ledger))
		return; // It has forked.
	notes->row->elapsed += elapsed;
	ledger->readings += 2;
	ledger->serial_from = end;
	ledger->not_serial = ledger->mpi_ticks;
	if (notes->is_watched && notes->threads)
		book_team(ledger, notes, elapsed);
}

// A thread that is not watched comes here once, and then not until it is.
static bool before_wait(struct call *call)
{
	THREAD_LOCAL struct parallel_thread *thread = &this_thread()->parallel;
	enum openmp_event event = call->detail;
	thread->member.made_tasks |= event == OPENMP_TASK;
	if (event == OPENMP_TASK || !thread->member.is_watched) {
		thread->left[event] = UINT64_MAX;
		return false;
	}
	thread->left[event] = 0;
	if (thread->member.is_waiting) // LLVM's runtime has GCC's interface on top of its own.
		return false;
	thread->member.is_waiting = true;
	call->notes[0] = ticks_now();
	return true;
}

static void after_wait(const struct call *call)
{
	THREAD_LOCAL struct parallel_thread *thread = &this_thread()->parallel;
	THREAD_LOCAL struct member_waits *waits = &thread->member.waits[call->detail];
	uint64_t end = ticks_now(), weight = waits->gap + 1;
	thread->member.is_waiting = false;
	waits->ticks += (end - call->notes[0]) * weight;
	if (++thread->member.timed > ALWAYS_WATCHED)
		thread->left[call->detail] = waits->gap =
			draw_gap(end, (uint64_t)TICKS_A_EVENT * COST_SHARE, (end - waits->last) / weight);
	waits->last = end;
}

bool before_openmp(struct call *call)
{
	return call->detail <= OPENMP_TASK ? before_wait(call) : before_region(call);
}

void after_openmp(struct call *call)
{
	if (call->detail <= OPENMP_LOCK)
		after_wait(call);
	else
		after_region(notes_of(call));
}
