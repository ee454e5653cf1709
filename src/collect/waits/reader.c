#include "collect/waits/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "launch/peek.h"
#include "launch/proc.h"
#include "patch/brief_stop.h"
#include "patch/code_cave.h"

enum { LARGEST_STACK = 1 << 18, MOST_REMEMBERED = 16384 };

static bool read_clocks(struct session *session, struct task_files *files, struct scheduler_clocks *clocks)
{
	if (files->clocks_fd < 0)
		files->clocks_fd = scheduler_clocks_open(files->thread->process->pid, files->thread->tid);
	clocks->time = session_time(session);
	return scheduler_clocks_read(files->clocks_fd, clocks);
}

static bool read_call(struct wait_reader *reader, struct task_files *files, struct blocked_call *call)
{
	if (files->call_fd < 0) {
		scoped(mem) char *path =
			eformat("/proc/%d/task/%d/syscall", files->thread->process->pid, files->thread->tid);
		files->call_fd = open(path, O_RDONLY | O_CLOEXEC);
	}
	char text[256] = "";
	bool is_read = files->call_fd >= 0 && pread(files->call_fd, text, sizeof(text) - 1, 0) >= 0;
	// The files of a process that is ending belong to root.
	reader->was_refused |= !is_read && (errno == EACCES || errno == EPERM) &&
			       proc_status_number(files->thread->tid, "VmPTE");
	return blocked_call_parse(text, call) && call->sp;
}

static bool is_still(struct session *session, struct task_files *files, int64_t timeslices)
{
	struct scheduler_clocks clocks;
	return read_clocks(session, files, &clocks) && clocks.timeslices == timeslices;
}

// A wait is unwound only once, so it cannot wait for the next reading of the mappings.
static struct call_stack walk_afresh(struct session *session, const struct sample *sample,
				     struct stack_frame room[static MOST_FRAMES])
{
	struct call_stack stack = session_walk(session, sample, room);
	if (!stack.truncated)
		return stack;
	struct code_map *map = unwinder_present_map(&session->unwinder, sample->pid);
	double read_at = map->maps_read_at;
	code_map_refresh(map);
	return map->maps_read_at > read_at ? session_walk(session, sample, room) : stack;
}

// The address alone tells whether the wait was tare's own.
static struct call_stack without_stack(struct session *session, struct sample sample,
				       struct stack_frame room[static MOST_FRAMES])
{
	sample.is_held = false;
	sample.stack.size = 0;
	return (struct call_stack){ .is_overhead = session_walk(session, &sample, room).is_overhead };
}

// Its depth is 0 if the thread woke before the stack was copied.
static struct call_stack unwind(struct wait_reader *reader, struct task_files *files,
				const struct blocked_call *call, const struct scheduler_clocks *clocks,
				struct stack_frame room[static MOST_FRAMES])
{
	struct session *session = reader->sites.session;
	struct sample sample = { files->thread->process->pid, files->thread->tid, clocks->time,
				 .is_held = true, .has_registers = true };
	sample.registers.value[DWARF_RSP] = call->sp;
	sample.registers.value[DWARF_RIP] = call->pc;
	static const uint8_t argument_registers[] = {
		5, 4, 1, 10, 8, 9
	}; // vfork keeps its return address in one
	for (size_t i = 0; i < COUNT_OF(argument_registers); i++)
		sample.registers.value[argument_registers[i]] = call->arguments[i];
	reader->stack = reader->stack ?: ecalloc(LARGEST_STACK, 1);
	for (size_t size = files->stack_size ?: SHALLOW_STACK_SIZE;; size *= 2) {
		sample.stack = (struct stack_copy){ call->sp, reader->stack,
						    peek_memory(sample.tid, call->sp, reader->stack, size) };
		if (!is_still(session, files, clocks->timeslices))
			return without_stack(session, sample, room);
		struct call_stack stack = walk_afresh(session, &sample, room);
		// A runtime's frames are read from the process itself.
		if (unwinder_present_map(&session->unwinder, sample.pid)->languages.count &&
		    !is_still(session, files, clocks->timeslices))
			return (struct call_stack){ 0 };
		if (!stack.truncated)
			files->stack_size = size;
		if (!stack.truncated || sample.stack.size < size || size == LARGEST_STACK ||
		    stack.depth == MOST_FRAMES)
			return stack;
	}
}

// tare has borrowed the thread for a call of its own, and is yet to take it back. By now its process may be
// gone.
static bool is_on_errand(pid_t tid, const struct blocked_call *call)
{
	uint8_t code[16];
	return cave_may_be_at(call->pc, cave_leave) &&
	       (peek_memory(tid, call->pc, code, sizeof(code)) != sizeof(code) ||
		!memcmp(code, cave_leave, sizeof(code)));
}

static struct wait *identify(struct wait_reader *reader, struct task_files *files,
			     const struct blocked_call *call, struct wait_observation *observation)
{
	struct stack_frame room[MOST_FRAMES];
	struct call_stack stack = unwind(reader, files, call, &observation->clocks, room);
	if (stack.is_overhead || is_on_errand(files->thread->tid, call))
		return sites_find(&reader->sites, &(struct call_stack){ 0 },
				  &(struct cause){ WAIT_OTHER, .object = "tare" });
	uint64_t registers[] = { files->thread->tid, call->sp, call->pc, call->number, call->arguments[0] };
	uint64_t key = hash_bytes(registers, sizeof(registers));
	// Leaving out the waits that end before they can be read would favour the long ones.
	if (!stack.depth && map_pointer(&reader->by_registers, key))
		return map_pointer(&reader->by_registers, key);
	const struct symbol *caller = stack.depth ? stack.frames->symbol : NULL;
	struct cause cause =
		cause_of_call(&reader->objects, files->thread, call, caller ? caller->names[0] : "");
	if (stack.waits_for_gil)
		cause = (struct cause){ WAIT_LOCK, EXPECTS_NOTHING, cause.system_call, .object = "the GIL" };
	observation->joined = cause.joined;
	struct wait *wait = sites_find(&reader->sites, &stack, &cause);
	if (!stack.depth)
		return wait;
	if (reader->by_registers.count >= MOST_REMEMBERED)
		drop_map(&reader->by_registers);
	const struct map_entry *known = map_find(&reader->by_registers, key);
	bool is_ambiguous = known && (!known->pointer || ((struct wait *)known->pointer)->site != wait->site);
	map_insert(&reader->by_registers, key)->pointer = is_ambiguous ? NULL : wait;
	return wait;
}

bool wait_reader_observe(struct wait_reader *reader, struct task_files *files,
			 const struct scheduler_clocks *last, struct wait_observation *observation)
{
	*observation = (struct wait_observation){ 0 };
	if (!read_clocks(reader->sites.session, files, &observation->clocks))
		return false;
	struct blocked_call call;
	if (!read_call(reader, files, &call))
		return true;
	observation->is_same = last && last->timeslices == observation->clocks.timeslices;
	// tare's own stop is overhead, and no wait of the program's.
	double began = reader->sites.session->origin + observation->clocks.time;
	if (!observation->is_same && !brief_stop_may_have_held(files->thread->tid, began))
		observation->wait = identify(reader, files, &call, observation);
	return true;
}

void task_files_close(struct task_files *files)
{
	drop_fd(&files->clocks_fd);
	drop_fd(&files->call_fd);
	files->clocks_fd = files->call_fd = -1;
}

void drop_wait_reader(struct wait_reader *reader)
{
	drop_wait_sites(&reader->sites);
	drop_wait_objects(&reader->objects);
	drop_map(&reader->by_registers);
	free(reader->stack);
}
