#include "collect/devices/feed.h"

#include <math.h>
#include <sys/mman.h>

#include "base/text.h"
#include "binary/demangle.h"

// From a CUDA call until CUPTI has a buffer for its record.
#define CUDA_DELAY_S 0.5
// Commands wait no longer for a buffer, so that the profile of a running program keeps growing.
#define LONGEST_HOLD_S 30

// Defines an id in a vector that grows with zeros.
#define DEFINE(vec, id, value)                                                                               \
	do {                                                                                                 \
		while ((vec)->count <= (id))                                                                 \
			vec_push(vec, 0);                                                                    \
		(vec)->items[id] = (value);                                                                  \
	} while (0)

static void define_name(struct account *account, uint32_t id, const char *text)
{
	if (!id || id > MOST_NAMES)
		return;
	// CUDA names kernels as the linker does.
	scoped(mem) char *plain = starts_with(text, "_Z") ? demangle(text, DEMANGLE_NAME_ONLY) : NULL;
	DEFINE(&account->dictionary.names, id, ledger_text(account->ledger, plain ? plain : text));
}

static void define_stack(struct feed *feed, const struct stack_record *stack, const uint64_t *frames)
{
	const char *methods[DEEPEST_STACK];
	if (!stack->header.id || stack->header.id > MOST_STACKS)
		return;
	for (size_t i = 0; stack->is_java && i < stack->depth; i++)
		methods[i] = account_name(&feed->account, frames[i]);
	DEFINE(&feed->account.dictionary.stacks, stack->header.id,
	       stack->is_java ? frames_java(&feed->frames, methods, stack->depth)
			      : frames_native(&feed->frames, frames, stack->depth));
}

static void add_method(const struct account *account, const struct method_record *method, const char *name)
{
	struct session *session = account->ledger->session;
	double time = account_time(account, method->time);
	if (!isnan(time))
		profile_write(
			session->profile,
			"INSERT INTO jit_method VALUES (?1, ?2, 1, ?3, ?4, ?4) ON CONFLICT DO UPDATE SET "
			"compilations = compilations + 1, code_bytes = code_bytes + ?3, last_s = ?4",
			session->run, frames_java_function(session, name), (uint32_t)method->code_bytes,
			time);
}

static void enter_until(struct feed *feed, uint64_t horizon)
{
	for (const struct command_record *command;
	     (command = command_backlog_take(&feed->backlog, horizon));) {
		struct work *work = account_enter(&feed->account, command);
		if (work && command->flags & AWAITS_TIMING && horizon != NOTHING_MORE_COMES)
			map_insert(&feed->stragglers, command->header.id)->pointer = work;
	}
}

static void add_command(struct feed *feed, const struct command_record *command)
{
	if (command->kind == COMMAND_PAUSE)
		vec_push(&feed->recent_pauses, { .kind = COMMAND_PAUSE,
						 .start = account_time(&feed->account, command->start),
						 .end = account_time(&feed->account, command->end) });
	command_backlog_add(&feed->backlog, command);
	if (feed->backlog.added - feed->backlog.taken >= LONGEST_BACKLOG)
		enter_until(feed, 0);
}

// A straggler has missed the timeline and the advice, but not the totals.
static void add_timing(struct feed *feed, const struct timing_record *timing)
{
	if (command_backlog_time(&feed->backlog, timing))
		return;
	struct work *work = map_pointer(&feed->stragglers, timing->header.id);
	map_remove(&feed->stragglers, timing->header.id);
	if (work && timing->start && timing->end >= timing->start)
		work_time(work, 1, 1e-9 * (double)(timing->end - timing->start), NAN, NAN);
}

static void take_in(struct feed *feed, const union record *record)
{
	const void *trailer = record_trailer(record);
	switch ((enum record_type)record->header.type) {
	case RECORD_COMMAND:
		add_command(feed, &record->command);
		break;
	case RECORD_TIMING:
		add_timing(feed, &record->timing);
		break;
	case RECORD_NAME:
		define_name(&feed->account, record->header.id, trailer);
		break;
	case RECORD_DEVICE:
		account_add_device(&feed->account, &record->device);
		break;
	case RECORD_MODULE:
		frames_add_module(&feed->frames, &record->module, trailer);
		break;
	case RECORD_STACK:
		define_stack(feed, &record->stack, trailer);
		break;
	case RECORD_METHOD:
		add_method(&feed->account, &record->method, trailer);
		break;
	case RECORD_NOTICE:
		session_notice(feed->frames.session, "%s", (const char *)trailer);
		break;
	case RECORD_STARTED:
		feed->started = true;
		break;
	}
}

void feed_read(struct feed *feed)
{
	union record record;
	double now = clock_now(), held_since = 1e-9 * (double)feed->channel->held_since;
	feed->read_until = held_since > 0 ? fmin(fmax(held_since, now - LONGEST_HOLD_S), now) : now;
	records_look(&feed->records);
	while (records_read(&feed->records, &record))
		take_in(feed, &record);
}

void feed_settle(struct feed *feed, bool ended)
{
	double delay = energy_is_measured(feed->frames.session->energy) ? ENERGY_DELAY_S : 0;
	if (feed->account.api == API_CUDA) {
		command_backlog_sort(&feed->backlog);
		delay = CUDA_DELAY_S;
	}
	enter_until(feed, ended ? NOTHING_MORE_COMES : (uint64_t)(fmax(feed->read_until - delay, 0) * 1e9));
}

void drop_feed(struct feed *feed)
{
	munmap(feed->records.ring, DEVICE_RING_SIZE);
	drop_command_backlog(&feed->backlog);
	drop_account(&feed->account);
	drop_frames(&feed->frames);
	drop_map(&feed->stragglers);
	vec_free(&feed->recent_pauses);
}
