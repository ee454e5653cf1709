// Records with any values go from a device channel to the profile, and a broken ring ends the reading.
#include <sys/mman.h>

#include "advice/store.h"
#include "collect/devices/feed.h"
#include "recording.h"

extern const struct source energy_source;

static struct command_record take_command(struct input *input)
{
	struct command_record command = { .kind = take_below(input, COMMAND_KINDS) };
	command.detail =
		command.kind == COMMAND_TRANSFER || command.kind == COMMAND_BUILD ? take_below(input, 3) : 0;
	command.flags = take_below(input, 256);
	uint32_t *ids[] = { &command.tid,   &command.name,  &command.call,  &command.device,
			    &command.queue, &command.stack, &command.weight };
	for (size_t i = 0; i < COUNT_OF(ids); i++)
		*ids[i] = take_below(input, 4);
	uint64_t *times[] = { &command.called, &command.start, &command.end, &command.returned },
		 now = take_time(input);
	for (size_t i = 0; i < COUNT_OF(times); i++)
		*times[i] = now += take_number(input);
	command.memory.bytes = take_number(input) << 10;
	command.memory.buffer = take_number(input) << 10;
	command.memory.contents = (struct fingerprint){ take_below(input, 3), take_below(input, 3) };
	if (command.kind == COMMAND_KERNEL)
		command.kernel.task = take_below(input, 4);
	return command;
}

// Each gives the record's size.
static size_t add_text(union record *record, size_t at, const char *text)
{
	return stpcpy(record->bytes + at, text) + 1 - record->bytes;
}

static size_t take_stack(struct input *input, union record *record)
{
	record->stack =
		(struct stack_record){ .is_java = take_below(input, 2), .depth = take_below(input, 6) };
	uint64_t *frames = (uint64_t *)(&record->stack + 1);
	for (uint32_t i = 0; i < record->stack.depth; i++)
		frames[i] = record->stack.is_java ? take_number(input) : take_address(input);
	return sizeof(record->stack) + record->stack.depth * sizeof(*frames);
}

static size_t take_body(struct input *input, enum record_type type, union record *record)
{
	static const char *const names[] = { "add", "", "_Z5scaleIfEvPT_", "La/B;.run", "%s\xff", "_Z" };
	const char *name = names[take_below(input, COUNT_OF(names))];
	switch (type) {
	case RECORD_COMMAND:
		record->command = take_command(input);
		return sizeof(record->command);
	case RECORD_TIMING:
		record->timing.start = (record->timing.queued = take_time(input)) + take_number(input);
		record->timing.end = record->timing.start + take_number(input);
		return sizeof(record->timing);
	case RECORD_DEVICE:
		record->device.name = take_number(input);
		return sizeof(record->device);
	case RECORD_MODULE: {
		struct mapping code = take_mapping(input);
		record->module = (struct module_record){
			{ 0 }, code.start, code.end, code.start - code.offset, code.inode
		};
		return add_text(record, sizeof(record->module), code.path);
	}
	case RECORD_STACK:
		return take_stack(input, record);
	case RECORD_METHOD:
		record->method.time = take_time(input);
		return add_text(record, sizeof(record->method), name);
	default:
		return add_text(record, sizeof(record->header), name);
	}
}

static void send_record(struct input *input, struct feed *feed)
{
	uint32_t type = 1 + take_below(input, 2 * RECORD_STARTED);
	type = type > RECORD_STARTED ? RECORD_COMMAND : type;
	union record record = { .bytes = "" };
	size_t size = (take_body(input, type, &record) + 7) & -8UL;
	record.header = (struct record_header){ type, size, take_number(input) };
	// A module's path stays whole, so that no input opens another file.
	size_t skipped = take_below(input, 256) == 1 ? 0 : sizeof(record.header);
	if (type != RECORD_MODULE && size > skipped && take_below(input, 4) == 1)
		scribble(input, record.bytes + skipped, size - skipped);
	expect(device_ring_write(feed->records.ring, &record, size));
}

static void run(struct input *input)
{
	scoped(recording) struct session session;
	recording_open(&session);
	struct active_source *energy = vec_push(&session.active, { &energy_source });
	expect_success(energy_source.open(&session, &energy->state));
	scoped(ledger) struct ledger ledger;
	ledger_init(&ledger, &session);
	scoped(map) struct map frame_rows = { 0 };
	struct device_channel channel = { 0 };
	void *ring = mmap(NULL, DEVICE_RING_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	scoped(feed) struct feed feed = { .channel = &channel,
					  .records = { ring },
					  .frames = { &session, &frame_rows, getpid() } };
	account_init(&feed.account, &ledger, take_below(input, API_COUNT), getpid());
	do {
		for (uint32_t left = 1 + take_below(input, 32); left && input->size; left--)
			send_record(input, &feed);
		feed_read(&feed);
		expect(records_are_damaged(&feed.records) || !ring_used(ring_at(feed.records.ring)));
		feed_settle(&feed, !input->size);
		buffers_write(&feed.account.buffers);
		ledger_write(&ledger, !input->size);
	} while (input->size);
	scoped(findings) findings_t findings = { 0 };
	account_write(&feed.account);
	account_advise(&feed.account, &findings);
	findings_store(&findings, session.profile, session.run);
}

const struct fuzz_target device_records_target = { run, .rounds = 150 };
