#include "target/device/stacks.h"

#include <sys/param.h>
#include <unwind.h>

#include "base/random.h"
#include "target/device/allowance.h"
#include "target/device/channel.h"
#include "target/device/modules.h"
#include "target/device/names.h"
#include "target/device/table.h"

enum {
	ALWAYS_SAMPLED = 4, // for each name
	FREE_SAMPLES = 64,  // in all. The first are dear, since nothing is in any cache.
	LONGEST_STRIDE_LOG = 12,
	DEBT_PER_DOUBLING_NS = 400000, // Slow changes keep the weights alike, and so the estimates steady.
	// A dearer sample was preempted, or did something that is done only once.
	DEAREST_SAMPLE_NS = 100000,
};

struct stack {
	struct stack_record record;
	uint64_t frames[DEEPEST_STACK];
};

static struct allowance allowance = { .parts = 400, .burst_ns = 2000000 };
static _Atomic uint8_t times_seen[MOST_NAMES + 1];
static struct table stack_ids; // by hash
static _Atomic uint32_t stack_count;
static _Atomic uint64_t samples;

static bool read_java(struct stack *stack)
{
	const char *names[DEEPEST_STACK];
	size_t depth = modules_read_java_stack(names, DEEPEST_STACK);
	for (size_t i = 0; i < depth; i++)
		stack->frames[i] = (uintptr_t)names[i];
	stack->record.depth = depth;
	stack->record.is_java = depth > 0;
	return depth > 0;
}

static _Unwind_Reason_Code add_native_frame(struct _Unwind_Context *context, void *argument)
{
	struct stack *stack = argument;
	uint64_t address = _Unwind_GetIP(context);
	if (address)
		stack->frames[stack->record.depth++] = address;
	return stack->record.depth < DEEPEST_STACK ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static uint32_t stack_id(struct stack *stack)
{
	size_t size = stack->record.depth * sizeof(*stack->frames);
	uint64_t key = hash_memory(0, stack->frames, size);
	uint32_t id = table_get(&stack_ids, key);
	if (id || stack_count >= MOST_STACKS)
		return id;
	if (stack->record.is_java)
		for (size_t i = 0; i < stack->record.depth; i++)
			stack->frames[i] = name_id((const char *)stack->frames[i]);
	stack->record.header = (struct record_header){ .type = RECORD_STACK, .id = ++stack_count };
	if (!channel_send(&stack->record.header, sizeof(stack->record), stack->frames, size))
		return 0;
	table_set(&stack_ids, key, stack->record.header.id);
	return stack->record.header.id;
}

static __attribute__((noinline)) uint32_t capture(void)
{
	KEEP_ERRNO;
	uint64_t began = now_ns();
	struct stack stack;
	stack.record = (struct stack_record){ .time = began };
	if (!read_java(&stack)) {
		modules_report();
		if (!read_java(&stack)) // The JVM may just have been found.
			_Unwind_Backtrace(add_native_frame, &stack);
	}
	uint32_t id = stack_id(&stack);
	uint64_t ended = now_ns();
	if (samples++ >= FREE_SAMPLES)
		allowance_spend(&allowance, ended, MIN(ended - began, DEAREST_SAMPLE_NS));
	channel_charge(ended - began);
	return id;
}

// One call in how many to sample: the deeper the debt, the fewer.
static uint32_t current_stride(uint64_t now)
{
	int64_t debt = -allowance_left(&allowance, now);
	return debt > 0 ? 1U << MIN(debt / DEBT_PER_DOUBLING_NS, LONGEST_STRIDE_LOG) : 1;
}

void stack_sample(struct command_record *command, uint64_t now)
{
	_Atomic uint8_t *seen = &times_seen[MIN(command->name ? command->name : command->call, MOST_NAMES)];
	uint32_t stride = 1;
	if (*seen < ALWAYS_SAMPLED)
		++*seen;
	else
		stride = current_stride(now);
	// A fixed stride would fall into step with the program's loops.
	if (random_next(&(uint64_t){ now }) & (stride - 1))
		return;
	command->stack = capture();
	command->weight = stride;
}
