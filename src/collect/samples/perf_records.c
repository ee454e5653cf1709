#include "collect/samples/perf_records.h"

#include <asm/perf_regs.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysmacros.h>

#include "collect/perf/access.h"

#define SAMPLE_ID (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

enum { HARDWARE_HZ = 251 };

// The DWARF number of each register, in the order in which a sample holds them.
static const uint8_t sampled_registers[] = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15 };
#define REGISTER_MASK (((1ULL << (PERF_REG_X86_IP + 1)) - 1) | 0xffULL << PERF_REG_X86_R8)

struct sample_record {
	struct perf_event_header header;
	uint64_t id;
	uint32_t pid, tid;
	uint64_t time;
	uint64_t rest[]; // the period if it varies; the kernel's call chain; ABI and registers; size, stack
			 // and the size that was filled
};

struct task_record {
	struct perf_event_header header;
	uint32_t pid, parent_pid, tid, parent_tid;
};

struct name_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	char name[];
};

struct mapping_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, size, offset;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
	char path[];
};

struct lost_record {
	struct perf_event_header header;
	uint64_t id, count;
};

struct throttle_record {
	struct perf_event_header header;
	uint64_t time, id;
};

// Ends every record but a sample.
struct record_trailer {
	uint32_t pid, tid;
	uint64_t time, id;
};

struct perf_event_attr perf_tracking_event(void)
{
	struct perf_event_attr attr = perf_dummy_event();
	attr.sample_type = SAMPLE_ID;
	attr.sample_id_all = attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
	return attr;
}

double perf_tracked_s(int fd)
{
	struct {
		uint64_t count, running_ns;
	} reading;
	return read(fd, &reading, sizeof(reading)) == sizeof(reading) ? 1e-9 * (double)reading.running_ns : 0;
}

static struct perf_event_attr with_stacks(struct perf_event_attr attr, uint32_t stack_size)
{
	attr.sample_type |=
		SAMPLE_ID | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr.exclude_callchain_user = 1;
	attr.exclude_callchain_kernel |= attr.exclude_kernel;
	attr.sample_regs_user = REGISTER_MASK;
	attr.sample_stack_user = stack_size;
	attr.disabled = attr.sample_id_all = attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	return attr;
}

struct perf_event_attr perf_clock_event(double period_s, uint32_t stack_size, bool in_kernel)
{
	return with_stacks((struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
						     .config = PERF_COUNT_SW_CPU_CLOCK,
						     .sample_period = llround(period_s * 1e9),
						     .exclude_kernel = !in_kernel,
						     .exclude_hv = 1 },
			   stack_size);
}

// Software events come in bursts, which the kernel's search for a period follows badly. Their periods are
// primes, near what makes a sample cost a few percent of the events that it stands for.
static uint64_t software_period(uint64_t event)
{
	return event == PERF_COUNT_SW_PAGE_FAULTS || event == PERF_COUNT_SW_PAGE_FAULTS_MIN ? 101
	       : event == PERF_COUNT_SW_CONTEXT_SWITCHES                                    ? 13
											    : 1;
}

struct perf_event_attr perf_counter_event(const struct event *event, uint32_t stack_size)
{
	struct perf_event_attr attr = event->attr;
	attr.exclude_callchain_kernel = 1;
	if (attr.type == PERF_TYPE_SOFTWARE) {
		attr.sample_period = software_period(attr.config);
	} else {
		attr.freq = 1;
		attr.sample_freq = HARDWARE_HZ;
		attr.sample_type = PERF_SAMPLE_PERIOD;
	}
	return with_stacks(attr, stack_size);
}

uint64_t perf_record_time(const struct perf_event_header *record)
{
	if (record->type == PERF_RECORD_SAMPLE)
		return perf_time_ns(((const struct sample_record *)record)->time);
	return perf_time_ns(((const struct record_trailer *)((const char *)record + record->size) - 1)->time);
}

static void read_user_state(const uint64_t *words, struct sample *sample)
{
	sample->has_registers = *words++ == PERF_SAMPLE_REGS_ABI_64;
	if (!sample->has_registers)
		return;
	for (size_t i = 0; i < COUNT_OF(sampled_registers); i++)
		sample->registers.value[sampled_registers[i]] = *words++;
	uint64_t room = *words++;
	sample->stack = (struct stack_copy){ .start = sample->registers.value[DWARF_RSP],
					     .bytes = (const uint8_t *)words,
					     .size = room ? words[room / sizeof(*words)] : 0 };
}

static void deliver_sample(const struct sample_record *record, const struct perf_stream *stream, double time,
			   struct tracker *tracker, struct stops *stops)
{
	// A channel that was just turned off can still have a sample under way.
	if (!stream || stream->channel->scale == 0)
		return;
	struct channel *channel = stream->channel;
	const uint64_t *words = record->rest;
	double period = stream->period > 0 ? stream->period : (double)*words++;
	struct sample sample = {
		.pid = (pid_t)record->pid,
		.tid = (pid_t)record->tid,
		.time = time,
		.counter = channel->counter ? channel->counter->id : 0,
		.period = period,
		.weight = period * channel->scale,
		.in_kernel = (record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL,
	};
	// What the kernel does for a counter, such as a context switch, is the doing of the code that called
	// it.
	sample.in_kernel &= !channel->counter || channel->counter->event.attr.type != PERF_TYPE_SOFTWARE;
	uint64_t chain_length = *words++;
	if (sample.in_kernel && chain_length) { // It starts with PERF_CONTEXT_KERNEL.
		sample.kernel_chain = words + 1;
		sample.kernel_depth = MIN(chain_length - 1, MOST_KERNEL_FRAMES);
	}
	read_user_state(words + chain_length, &sample);
	channel->taken++;
	sample.use = !channel->counter && stops_cover(stops, &sample) ? FOR_PROBES : FOR_ALL;
	tracker_sample(tracker, &sample);
}

static void deliver_mapping(const struct mapping_record *record, struct tracker *tracker)
{
	tracker_map(tracker, (pid_t)record->pid,
		    &(struct mapping){ .start = record->start,
				       .end = record->start + record->size,
				       .offset = record->offset,
				       .inode = record->inode,
				       .device = makedev(record->major, record->minor),
				       .executable = true,
				       .path = strcmp(record->path, "//anon") != 0 ? record->path : "" });
}

static void deliver_name(const struct name_record *record, double time, struct tracker *tracker)
{
	if (record->header.misc & PERF_RECORD_MISC_COMM_EXEC)
		tracker_exec(tracker, (pid_t)record->pid, record->name, time);
	else
		tracker_rename(tracker, (pid_t)record->pid, (pid_t)record->tid, record->name, time);
}

// A hardware event is held back as a matter of course, while the kernel is searching for its period.
static void deliver_throttle(const struct perf_stream *stream, struct tracker *tracker)
{
	if (stream && stream->period > 0)
		session_notice(tracker->session,
			       "the kernel held sampling back, so sampled figures are too low; "
			       "lower -F, or raise kernel.perf_event_max_sample_rate");
}

void perf_record_deliver(const struct perf_event_header *record, const struct map *streams,
			 struct tracker *tracker, struct stops *stops)
{
	double time = fmax(1e-9 * (double)perf_record_time(record) - tracker->session->origin, 0);
	const struct sample_record *sample = (const void *)record;
	const struct task_record *task = (const void *)record;
	stops_deliver(stops, time);
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		deliver_sample(sample, map_pointer(streams, sample->id), time, tracker, stops);
		break;
	case PERF_RECORD_MMAP2:
		deliver_mapping((const void *)record, tracker);
		break;
	case PERF_RECORD_COMM:
		deliver_name((const void *)record, time, tracker);
		break;
	case PERF_RECORD_FORK:
		tracker_start(tracker, (pid_t)task->pid, (pid_t)task->tid, (pid_t)task->parent_tid, time);
		break;
	case PERF_RECORD_EXIT:
		tracker_end_thread(tracker, (pid_t)task->tid, time);
		break;
	case PERF_RECORD_LOST:
		tracker_lose(tracker, (int64_t)((const struct lost_record *)record)->count);
		break;
	case PERF_RECORD_THROTTLE:
		deliver_throttle(map_pointer(streams, ((const struct throttle_record *)record)->id), tracker);
		break;
	default:
		break;
	}
}
