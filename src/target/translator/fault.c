#include "target/translator/fault.h"

#include "target/translator/channel.h"
#include "target/translator/image.h"
#include "target/translator/store.h"

enum { REMEMBERED_PATHS = 256 };

// Programs that fault on purpose do so again and again, and should not fill the image.
static _Atomic uint32_t remembered_paths[REMEMBERED_PATHS];

bool fault_is_in_trace(uint64_t address)
{
	return address >= (uint64_t)store.base && address < (uint64_t)store.hot.at;
}

static const struct trace *trace_around(uint32_t code)
{
	uint32_t low = 1, high = atomic_load(&store.trace_count);
	while (high - low > 1) {
		uint32_t middle = (low + high) / 2;
		if (store.traces[middle].code <= code)
			low = middle;
		else
			high = middle;
	}
	return &store.traces[low];
}

// The trace's steps up to those of `last`.
static uint32_t path_through(const struct trace *trace, const struct location *last)
{
	_Atomic uint32_t *remembered = &remembered_paths[(last - store.locations) % REMEMBERED_PATHS];
	struct cache_path path = { .first_step = trace->first_step,
				   .module = trace->module,
				   .step_count = last->step_end,
				   .slot_count = last->slot_end };
	const struct cache_path *known = &image->paths[atomic_load(remembered)];
	if (known->first_step == path.first_step && known->step_count == path.step_count &&
	    !known->leaves_trace)
		return (uint32_t)(known - image->paths);
	int32_t id = image_add_paths(1);
	if (id < 0)
		return CACHE_NO_PATH;
	image->paths[id] = path;
	atomic_store(remembered, id);
	return id;
}

static void complete_record(struct context *context, const struct trace *trace, const struct location *last)
{
	uint32_t path = path_through(trace, last);
	if (path != CACHE_NO_PATH) {
		context->cursor[0] = path;
		context->cursor += last->slot_end;
	}
}

// When only instructions are counted: the trace counts as far as its `done` first instructions.
static void correct_count(struct context *context, const struct trace *trace, unsigned position,
			  unsigned done)
{
	const struct location *locations = &store.locations[trace->first_location];
	const struct cache_step *steps = &image->steps[trace->first_step];
	uint64_t *counter = &context->cursor[trace->first_path];
	*counter -= locations[position].is_counted;
	if (steps[position].flags & CACHE_REPEATED)
		*counter += context->repeats - context->registers[RCX];
	else if (done)
		context->cursor[path_through(trace, &locations[done - 1])]++;
}

// A repeated instruction keeps the elements that it got through.
static void complete_repeat(struct context *context, const struct trace *trace,
			    const struct location *location)
{
	const struct cache_step *steps = &image->steps[trace->first_step];
	uint64_t *record = context->cursor;
	if (record[steps[0].base] == context->registers[RCX])
		return;
	record[steps[0].index] = context->registers[RCX];
	uint64_t elements = record[steps[0].base] - context->registers[RCX];
	for (unsigned i = 1; i < location->step_end; i++)
		record[steps[i].mask] =
			record[steps[i].base] +
			(context->flags & FLAG_DIRECTION ? -elements : elements) * steps[i].size;
	complete_record(context, trace, location);
}

static void restore_registers(struct context *context, const struct trace *trace,
			      const struct location *location)
{
	if (trace->cursor != R11) {
		context->registers[R11] = (uint64_t)context->cursor;
		context->cursor = as_pointer(context->registers[trace->cursor]);
		context->registers[trace->cursor] = context->borrowed;
	}
	if (location->spill != NO_REG)
		context->registers[location->spill] = context->spill;
	if (location->spill_2 != NO_REG)
		context->registers[location->spill_2] = context->spill_2;
}

void fault_unwind(struct thread *thread)
{
	struct context *context = &thread->context;
	uint32_t code = (uint32_t)(thread->interrupted_code - (uint64_t)store.base) - thread->trapped;
	const struct trace *trace = trace_around(code);
	const struct location *first = &store.locations[trace->first_location], *location = first;
	while (location < first + trace->count - 1 && code - trace->code >= location->code_end)
		location++;
	restore_registers(context, trace, location);

	const struct cache_step *fetch =
		&image->steps[trace->first_step + (location == first ? 0 : location[-1].step_end)];
	// If another signal is delivered first, the instruction runs again afterwards.
	bool finished = thread->trapped && context->signal == SIGTRAP;
	context->pc = fetch->offset + (finished ? fetch->size : 0);
	if (options.counts_only)
		correct_count(context, trace, location - first, location - first + finished);
	else if (finished)
		complete_record(context, trace, location);
	else if (fetch->flags & CACHE_REPEATED)
		complete_repeat(context, trace, location);
	else if (location != first)
		complete_record(context, trace, location - 1);
	if ((uint64_t)thread->pending.info.si_addr == thread->interrupted_code)
		thread->pending.info.si_addr = as_pointer(context->pc);
}
