// Counts all that happens between each call and its end, as Callgrind does.
//
// A call ends when the stack pointer passes its frame. A jump to another function counts as a call that ends
// with its caller's. Within a recursion only the outermost call of a function has a cost, so that the calls
// of a function add up to its inclusive cost.
#include "simulate/analysis.h"

#include "base/text.h"
#include "binary/frame_table.h"
#include "simulate/locator.h"
#include "simulate/steps.h"
#include "simulate/sums.h"

enum { NO_CALLER = UINT32_MAX };

struct function {
	struct module_address key;
	bool forwards; // It only finds the function that was meant, as a PLT entry does.
};

struct costs {
	uint64_t calls, events[EVENT_COUNT];
};

struct edge {
	struct {
		uint64_t address; // Of the call, in the caller's file.
		uint32_t caller, callee;
	} key;
	struct costs costs, kept;
};

struct graph {
	SUMS(struct function) functions;
	SUMS(struct edge) edges;
};

// Filled in when the path first runs.
struct known_path {
	uint32_t function; // Plus one.
	bool ends_in_call;
	uint64_t last_address;
};

struct frame {
	uint64_t sp;
	uint32_t function, edge;
	bool is_outermost;
	uint64_t events[EVENT_COUNT]; // The thread's, when it was last charged.
};

struct thread_state {
	VEC(struct frame) frames;
	VEC(bool) is_active; // By function.
	uint64_t events[EVENT_COUNT];
	struct known_path last;
};

static unsigned lanes(const struct model *model, unsigned phase)
{
	return model->callers;
}

static size_t state_size(const struct model *model, enum scope scope)
{
	return scope == SCOPE_RUN      ? sizeof(struct graph)
	       : scope == SCOPE_THREAD ? sizeof(struct thread_state)
	       : scope == SCOPE_IMAGE  ? CACHE_MAX_PATHS * sizeof(struct known_path)
				       : 0;
}

static bool is_in_plt(struct image *image, uint64_t address)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got" };
	GElf_Shdr section;
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (gelf_getshdr(elf_section_named(image->elf, names[i]), &section) &&
		    address - section.sh_addr < section.sh_size)
			return true;
	return false;
}

static uint32_t function_at(struct graph *graph, struct module_address code)
{
	const struct symbol *symbol = NULL;
	struct address_range range = { 0 };
	if (code.module && !(symbol = image_symbol_at(code.module->image, code.address))) {
		struct frame_table table = image_frame_table(code.module->image);
		if (!frame_table_find(&table, code.address, &range))
			range.start = 0;
	}
	struct function *function =
		sums_row(&graph->functions, { code.module, symbol ? symbol->address : range.start });
	if (code.module)
		function->forwards |= symbol ? starts_with(symbol->names[0], "_dl_runtime_resolve")
					     : range.start && is_in_plt(code.module->image, code.address);
	return function - graph->functions.items;
}

static struct known_path know_path(const struct task *task, uint32_t id)
{
	struct known_path *known = (struct known_path *)task->state[SCOPE_IMAGE] + id;
	struct cache_path path;
	if (!known->function && traced_code_path(task->code, id, &path)) {
		const struct cache_step *steps = &task->code->image->steps[path.first_step];
		const struct cache_step *last = &steps[path_last_fetch(&path, steps)];
		struct opened_module opened =
			opener_find(task->model->opener, cache_module_key(task->code->id, path.module));
		struct module_address start = { opened.module, steps->offset - opened.bias };
		*known = (struct known_path){ function_at(task->state[SCOPE_RUN], start) + 1,
					      last->flags & CACHE_CALL, last->offset - opened.bias };
	}
	return *known;
}

static void charge(struct graph *graph, const struct thread_state *thread, struct frame *frame)
{
	if (!frame->is_outermost)
		return;
	for (unsigned event = 0; event < EVENT_COUNT; event++)
		graph->edges.items[frame->edge].costs.events[event] +=
			thread->events[event] - frame->events[event];
	memcpy(frame->events, thread->events, sizeof(frame->events));
}

static struct frame *innermost(const struct thread_state *thread)
{
	return thread->frames.count ? &thread->frames.items[thread->frames.count - 1] : NULL;
}

static void pop(struct graph *graph, struct thread_state *thread)
{
	struct frame *frame = &thread->frames.items[--thread->frames.count];
	charge(graph, thread, frame);
	thread->is_active.items[frame->function] &= !frame->is_outermost;
}

static void push(const struct task *task, uint32_t function, uint64_t sp, uint64_t from)
{
	struct graph *graph = task->state[SCOPE_RUN];
	struct thread_state *thread = task->state[SCOPE_THREAD];
	const struct frame *caller = innermost(thread);
	struct edge *edge = sums_row(&graph->edges,
				     { caller ? from : 0, caller ? caller->function : NO_CALLER, function });
	edge->costs.calls += !(task->batch->origin.flags & CACHE_UNCOUNTED);
	while (thread->is_active.count <= function)
		vec_push(&thread->is_active, false);
	struct frame *frame = vec_push(&thread->frames, { sp, function, edge - graph->edges.items,
							  !thread->is_active.items[function] });
	memcpy(frame->events, thread->events, sizeof(frame->events));
	thread->is_active.items[function] = true;
}

// Whether the function got here by jumps, as to a cold part or a signal handler, and so is only going on.
static bool was_left_by_jump(const struct thread_state *thread, uint32_t function)
{
	const struct frame *top = innermost(thread);
	for (const struct frame *frame = top; frame >= thread->frames.items; frame--)
		if (frame->function == function || frame->sp != top->sp)
			return frame->function == function;
	return false;
}

static void arrive(const struct task *task, uint32_t function, uint64_t sp)
{
	struct graph *graph = task->state[SCOPE_RUN];
	struct thread_state *thread = task->state[SCOPE_THREAD];
	// A call's frame starts below the return address.
	while (thread->frames.count && innermost(thread)->sp < sp + 8 * thread->last.ends_in_call)
		pop(graph, thread);
	const struct frame *top = innermost(thread);
	if (!top || thread->last.ends_in_call) {
		push(task, function, sp, thread->last.last_address);
	} else if (top->function == function) {
		return;
	} else if (graph->functions.items[top->function].forwards) {
		struct frame stub = *top;
		pop(graph, thread);
		push(task, function, stub.sp, graph->edges.items[stub.edge].key.address);
	} else if (was_left_by_jump(thread, function)) {
		while (innermost(thread)->function != function)
			pop(graph, thread);
	} else {
		push(task, function, top->sp, thread->last.last_address);
	}
}

static void count_misses(const struct task *task, size_t from, size_t to, uint64_t events[EVENT_COUNT])
{
	const struct batch *batch = task->batch;
	for (size_t i = from; i < to; i++) {
		if (!batch_counts_miss(batch, i))
			continue;
		uint64_t *misses =
			&events[references_event(&task->code->image->steps[batch->sites[i] & SITE_MASK]) + 1];
		misses[0]++;
		misses[1] += batch->outcomes[i] / MISSED_LAST;
	}
}

static void count_pass(const struct task *task, const struct pass *before, const struct pass *pass,
		       size_t *mispredictions_seen, uint64_t events[EVENT_COUNT])
{
	const struct batch *batch = task->batch;
	events[IR] += pass->instructions;
	events[DR] += pass->reads;
	events[DW] += pass->writes;
	events[BC] += pass->branches;
	if (task->model->cache_sim) {
		count_misses(task, before->data_end, pass->data_end, events);
		count_misses(task, BATCH_DATA + before->fetch_end, BATCH_DATA + pass->fetch_end, events);
	}
	for (; *mispredictions_seen < batch->mispredicted_count &&
	       batch->mispredicted[*mispredictions_seen] < pass->branch_end;
	     ++*mispredictions_seen)
		events[BCM]++;
	for (uint32_t jump = before->jump_end; jump < pass->jump_end; jump++) {
		events[BI]++;
		events[BIM] += batch->jumps_mispredicted[jump];
	}
}

static void run(const struct task *task)
{
	const struct batch *batch = task->batch;
	struct thread_state *thread = task->state[SCOPE_THREAD];
	const struct pass start = { 0 }, *before = &start;
	size_t mispredictions_seen = 0;
	for (const struct pass *pass = batch->passes; pass < batch->passes + batch->pass_count;
	     before = pass++) {
		struct known_path path = know_path(task, pass->path);
		if (path.function)
			arrive(task, path.function - 1, pass->sp);
		thread->last = path;
		if (!(batch->origin.flags & CACHE_UNCOUNTED))
			count_pass(task, before, pass, &mispredictions_seen, thread->events);
	}
	vec_each (frame, &thread->frames)
		charge(task->state[SCOPE_RUN], thread, frame);
}

static void checkpoint(void *run_state, bool keeps)
{
	vec_each (edge, &((struct graph *)run_state)->edges)
		*(keeps ? &edge->kept : &edge->costs) = keeps ? edge->costs : edge->kept;
}

static void release(void *state, enum scope scope)
{
	if (scope == SCOPE_RUN) {
		sums_free(&((struct graph *)state)->functions);
		sums_free(&((struct graph *)state)->edges);
	} else if (scope == SCOPE_THREAD) {
		vec_free(&((struct thread_state *)state)->frames);
		vec_free(&((struct thread_state *)state)->is_active);
	}
}

static void save(const struct saving *saving)
{
	const struct graph *graph = saving->state;
	struct profile *profile = saving->profile;
	profile_write(profile, "DELETE FROM cache_call WHERE run = ?", saving->run);
	vec_each (edge, &graph->edges) {
		if (!edge->costs.calls && !edge->costs.events[IR])
			continue;
		struct source_place call = { 0 };
		if (edge->key.caller != NO_CALLER) {
			struct module_address caller = graph->functions.items[edge->key.caller].key;
			call = locator_place(saving->locator,
					     (struct module_address){ caller.module, edge->key.address });
			call.function = locator_place(saving->locator, caller).function;
		}
		struct source_place callee =
			locator_place(saving->locator, graph->functions.items[edge->key.callee].key);
		struct sql_value values[6 + EVENT_COUNT + 1] = {
			sql_integer(saving->run), sql_id(call.function),
			sql_id(call.file),        sql_integer_if(call.file, call.line),
			sql_id(callee.function),  sql_integer((int64_t)edge->costs.calls),
		};
		events_to_sql(saving->model, edge->costs.events, &values[6]);
		profile_write_values(profile,
				     "INSERT INTO cache_call VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
				     "?, ?, ?, ?, ?, ?)",
				     values);
	}
}

const struct analysis call_graph = {
	.phase_count = 1,
	.comes_last = true,
	.lanes = lanes,
	.state_size = state_size,
	.run = run,
	.checkpoint = checkpoint,
	.release = release,
	.save = save,
};
