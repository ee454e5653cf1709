#include "target/translator/client_request.h"

#include "target/translator/channel.h"
#include "target/translator/recorder.h"
#include "target/translator/threads.h"

enum {
	RUNNING_ON_VALGRIND = 0x1001,
	CALLGRIND_DUMP_STATS = 'C' << 24 | 'T' << 16,
	CALLGRIND_ZERO_STATS,
	CALLGRIND_TOGGLE_COLLECT,
	CALLGRIND_DUMP_STATS_AT,
	CALLGRIND_START_INSTRUMENTATION,
	CALLGRIND_STOP_INSTRUMENTATION,
	CACHEGRIND_START_INSTRUMENTATION = 'C' << 24 | 'G' << 16,
	CACHEGRIND_STOP_INSTRUMENTATION,
};

// A run that counts from its start is to count all, so a region that starts within it does not end it.
static void set_instrumented(struct thread *thread, bool is_instrumented)
{
	struct process *process = thread->process;
	bool was_needless = process->is_in_needless_region;
	process->is_in_needless_region =
		is_instrumented && process->is_instrumented && !options.starts_uninstrumented;
	if (was_needless)
		return;
	recorder_stop(thread);
	threads_pause(thread->process);
	thread->process->is_instrumented = is_instrumented;
	threads_resume();
}

static void ask_collector(struct thread *thread, enum cache_request_kind kind, uint64_t name)
{
	char text[CACHE_NAME_BYTES] = { 0 };
	if (name)
		guest_copy_string(text, name, sizeof(text) - 1);
	recorder_stop(thread);
	threads_pause(thread->process);
	channel_request(kind, text);
	threads_resume();
}

void client_request_serve(struct thread *thread)
{
	uint64_t words[2];
	if (!guest_copy(words, as_pointer(thread->context.registers[RAX]), sizeof(words)))
		return;
	switch (words[0]) {
	case RUNNING_ON_VALGRIND:
		// Libraries that hear yes change their ways. A benchmark that is to start the counting must.
		if (options.starts_uninstrumented || options.starts_uncollected)
			thread->context.registers[RDX] = 1;
		break;
	case CALLGRIND_DUMP_STATS:
	case CALLGRIND_DUMP_STATS_AT:
		ask_collector(thread, CACHE_DUMP, words[0] == CALLGRIND_DUMP_STATS_AT ? words[1] : 0);
		break;
	case CALLGRIND_ZERO_STATS:
		ask_collector(thread, CACHE_ZERO, 0);
		break;
	case CALLGRIND_TOGGLE_COLLECT:
		recorder_toggle(thread);
		break;
	case CALLGRIND_START_INSTRUMENTATION:
	case CACHEGRIND_START_INSTRUMENTATION:
		set_instrumented(thread, true);
		break;
	case CALLGRIND_STOP_INSTRUMENTATION:
	case CACHEGRIND_STOP_INSTRUMENTATION:
		set_instrumented(thread, false);
		break;
	default:
		break;
	}
}
