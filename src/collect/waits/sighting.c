#include "collect/waits/sighting.h"

#include <errno.h>
#include <fcntl.h>

#include "launch/peek.h"

enum { LARGEST_STACK = 1 << 18, MOST_REMEMBERED = 16384 };

static bool read_clocks(struct session *session, struct peephole *peephole, struct scheduler_clocks *clocks)
{
	if (peephole->clocks_fd < 0)
		peephole->clocks_fd =
			scheduler_clocks_open(peephole->thread->process->pid, peephole->thread->tid);
	clocks->time = session_time(session);
	return scheduler_clocks_read(peephole->clocks_fd, clocks);
}

static bool read_call(struct lookout *lookout, struct peephole *peephole, struct blocked_call *call)
{
	if (peephole->call_fd < 0) {
		scoped(mem) char *path = eformat("/proc/%d/task/%d/syscall", peephole->thread->process->pid,
						 peephole->thread->tid);
		peephole->call_fd = open(path, O_RDONLY | O_CLOEXEC);
	}
	char text[256] = "";
	bool is_read = peephole->call_fd >= 0 && pread(peephole->call_fd, text, sizeof(text) - 1, 0) >= 0;
	// The files of a process that is ending belong to root.
	lookout->was_refused |= !is_read && (errno == EACCES || errno == EPERM) &&
				proc_status_number(peephole->thread->tid, "VmPTE");
	return blocked_call_parse(text, call) && call->sp;
}

static bool is_still(struct session *session, struct peephole *peephole, int64_t turns)
{
	struct scheduler_clocks clocks;
	return read_clocks(session, peephole, &clocks) && clocks.turns == turns;
}

// Its depth is 0 if the thread woke before the stack was copied.
static struct call_stack unwind(struct lookout *lookout, struct peephole *peephole,
				const struct blocked_call *call, const struct scheduler_clocks *clocks,
				struct stack_frame room[static MOST_FRAMES])
{
	struct session *session = lookout->sites.session;
	struct sample sample = { peephole->thread->process->pid, peephole->thread->tid, clocks->time,
				 .is_held = true, .has_registers = true };
	sample.registers.value[DWARF_RSP] = call->sp;
	sample.registers.value[DWARF_RIP] = call->pc;
	static const uint8_t argument_registers[] = {
		5, 4, 1, 10, 8, 9
	}; // vfork keeps its return address in one
	for (size_t i = 0; i < COUNT_OF(argument_registers); i++)
		sample.registers.value[argument_registers[i]] = call->arguments[i];
	lookout->stack = lookout->stack ?: ecalloc(LARGEST_STACK, 1);
	for (size_t size = peephole->stack_size ?: SHALLOW_STACK_SIZE;; size *= 2) {
		sample.stack = (struct stack_copy){ call->sp, lookout->stack,
						    peek_memory(sample.tid, call->sp, lookout->stack, size) };
		if (!is_still(session, peephole, clocks->turns))
			return (struct call_stack){ 0 };
		struct call_stack stack = session_walk(session, &sample, room);
		// A runtime's frames are read from the process itself.
		if (atlas_present_map(&session->atlas, sample.pid)->languages.count &&
		    !is_still(session, peephole, clocks->turns))
			return (struct call_stack){ 0 };
		if (!stack.truncated)
			peephole->stack_size = size;
		if (!stack.truncated || sample.stack.size < size || size == LARGEST_STACK ||
		    stack.depth == MOST_FRAMES)
			return stack;
	}
}

static struct wait *identify(struct lookout *lookout, struct peephole *peephole,
			     const struct blocked_call *call, struct sighting *sighting)
{
	struct stack_frame room[MOST_FRAMES];
	struct call_stack stack = unwind(lookout, peephole, call, &sighting->clocks, room);
	if (stack.is_overhead)
		return sites_find(&lookout->sites, &(struct call_stack){ 0 },
				  &(struct cause){ WAIT_OTHER, .object = "tare" });
	uint64_t registers[] = { peephole->thread->tid, call->sp, call->pc, call->number,
				 call->arguments[0] };
	uint64_t key = hash_bytes(registers, sizeof(registers));
	// Leaving out the waits that end before they can be read would favour the long ones.
	if (!stack.depth && map_pointer(&lookout->by_registers, key))
		return map_pointer(&lookout->by_registers, key);
	const struct symbol *caller = stack.depth ? stack.frames->symbol : NULL;
	struct cause cause =
		cause_of_call(&lookout->objects, peephole->thread, call, caller ? caller->names[0] : "");
	if (stack.waits_for_gil)
		cause = (struct cause){ WAIT_LOCK, EXPECTS_NOTHING, cause.system_call, .object = "the GIL" };
	sighting->joined = cause.joined;
	struct wait *wait = sites_find(&lookout->sites, &stack, &cause);
	if (!stack.depth)
		return wait;
	if (lookout->by_registers.count >= MOST_REMEMBERED)
		drop_map(&lookout->by_registers);
	const struct map_entry *known = map_find(&lookout->by_registers, key);
	bool is_ambiguous = known && (!known->pointer || ((struct wait *)known->pointer)->site != wait->site);
	map_insert(&lookout->by_registers, key)->pointer = is_ambiguous ? NULL : wait;
	return wait;
}

bool lookout_see(struct lookout *lookout, struct peephole *peephole, const struct scheduler_clocks *last,
		 struct sighting *sighting)
{
	*sighting = (struct sighting){ 0 };
	if (!read_clocks(lookout->sites.session, peephole, &sighting->clocks))
		return false;
	struct blocked_call call;
	if (!read_call(lookout, peephole, &call))
		return true;
	sighting->is_same = last && last->turns == sighting->clocks.turns;
	if (!sighting->is_same)
		sighting->wait = identify(lookout, peephole, &call, sighting);
	return true;
}

void peephole_close(struct peephole *peephole)
{
	drop_fd(&peephole->clocks_fd);
	drop_fd(&peephole->call_fd);
	peephole->clocks_fd = peephole->call_fd = -1;
}

void drop_lookout(struct lookout *lookout)
{
	drop_wait_sites(&lookout->sites);
	drop_wait_objects(&lookout->objects);
	drop_map(&lookout->by_registers);
	free(lookout->stack);
}
