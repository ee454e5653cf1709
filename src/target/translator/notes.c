#include "target/translator/notes.h"

#include "target/translator/channel.h"
#include "target/translator/mappings.h"
#include "target/translator/recorder.h"

enum { MOST_STACK_BYTES = 1 << 30 };

static void write_with_name(struct thread *thread, struct cache_note note, const char *name)
{
	if (!options.follows_data)
		return;
	recorder_make_room(thread);
	note.path = CACHE_NOTE_PATH;
	*(struct cache_note *)thread->context.cursor = note;
	thread->context.cursor += sizeof(note) / sizeof(uint64_t);
	if (name) {
		memcpy(thread->context.cursor, name, CACHE_NAME_BYTES);
		thread->context.cursor += CACHE_NAME_BYTES / sizeof(uint64_t);
	}
}

void notes_write(struct thread *thread, enum cache_note_kind kind, uint64_t start, uint64_t size)
{
	write_with_name(thread, (struct cache_note){ .kind = kind, .start = start, .size = size }, NULL);
}

static void note_file(struct thread *thread, int fd, uint64_t start, uint64_t size)
{
	char link[64], path[PAGE_BYTES + CACHE_NAME_BYTES] = { 0 };
	append_number(append_text(link, "/proc/thread-self/fd/"), fd, 10);
	long name = sys(SYS_readlink, link, path, PAGE_BYTES);
	while (name > 0 && path[name - 1] != '/')
		name--;
	write_with_name(thread, (struct cache_note){ .kind = CACHE_NOTE_FILE, .start = start, .size = size },
			name < 0 ? path : path + name);
}

void notes_mapping(struct thread *thread, long number, const uint64_t arguments[6], uint64_t address)
{
	if (!options.follows_data)
		return;
	if (number == SYS_mremap) {
		notes_write(thread, CACHE_NOTE_MOVING, arguments[0], 0);
		notes_write(thread, CACHE_NOTE_MOVED, address, arguments[2]);
	} else if (!(arguments[3] & MAP_ANONYMOUS)) {
		note_file(thread, (int)arguments[4], address, arguments[1]);
	} else {
		bool is_stack = arguments[3] & (MAP_STACK | MAP_GROWSDOWN);
		notes_write(thread, is_stack ? CACHE_NOTE_THREAD_STACK : CACHE_NOTE_ANONYMOUS, address,
			    arguments[1]);
	}
}

void notes_main_stack(struct thread *thread)
{
	struct mappings list;
	struct mapping stack = { 0 };
	struct rlimit limit = { 0 };
	if (!options.follows_data || !mappings_open(&list))
		return;
	while (stack.end <= thread->context.registers[RSP] && mappings_next(&list, &stack))
		;
	mappings_close(&list);
	sys(SYS_prlimit64, 0, RLIMIT_STACK, 0, &limit);
	uint64_t size = limit.rlim_cur < MOST_STACK_BYTES ? limit.rlim_cur : MOST_STACK_BYTES;
	notes_write(thread, CACHE_NOTE_MAIN_STACK, stack.end - size, size);
}

bool notes_new_modules(struct thread *thread)
{
	uint64_t key = thread->new_module;
	thread->new_module = 0;
	if (key)
		notes_write(thread, CACHE_NOTE_MODULE, key, 0);
	return key && options.follows_data;
}
