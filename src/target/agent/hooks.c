// Hooks on the functions by which a program looks at its own stack.
//
// An unwinder asks the loader for an address's unwind tables. Answering for the agent's code there serves
// every copy of libgcc and libunwind, and needs neither malloc nor a lock as __register_frame() does.
#include <link.h>

#include "target/agent/agent.h"

struct object {
	uint64_t start, size, frames;
};

// struct dl_find_object, which older headers lack.
struct found_object {
	uint64_t flags, start, end, link_map, frames;
};

static uint64_t own_frames(void)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)agent_base;
	const Elf64_Phdr *segment = (const Elf64_Phdr *)(agent_base + header->e_phoff);
	while (segment->p_type != PT_GNU_EH_FRAME)
		segment++;
	return agent_base + segment->p_vaddr;
}

static bool find_object(uint64_t pc, struct object *object)
{
	const struct agent_module *module;
	if (pc - agent_base < AGENT_STATE_AT)
		*object = (struct object){ agent_base, AGENT_STATE_AT, own_frames() };
	else if ((module = module_with_trampoline(pc)))
		*object = (struct object){ module->area, module->map - module->area, module->area };
	else
		return false;
	return true;
}

static void return_to_caller(struct entry *entry, uint64_t result)
{
	entry->registers.rax = result;
	entry->next = (uintptr_t)return_gadget;
}

static void answer_find_object(struct entry *entry)
{
	struct object object;
	if (!find_object(entry->registers.rdi, &object))
		return;
	*(struct found_object *)entry->registers.rsi = (struct found_object){
		.start = object.start, .end = object.start + object.size, .frames = object.frames
	};
	return_to_caller(entry, 0);
}

static __attribute__((force_align_arg_pointer, noinline)) int offer_object(const struct entry *entry,
									   const struct object *object)
{
	Elf64_Phdr segments[2];
	segments[0] = (Elf64_Phdr){
		.p_type = PT_LOAD, .p_flags = PF_R | PF_X, .p_memsz = object->size, .p_filesz = object->size
	};
	segments[1] = (Elf64_Phdr){ .p_type = PT_GNU_EH_FRAME,
				    .p_vaddr = object->frames - object->start,
				    .p_memsz = 20 };
	struct dl_phdr_info info = {
		.dlpi_addr = object->start, .dlpi_name = "", .dlpi_phdr = segments, .dlpi_phnum = 2
	};
	int (*callback)(struct dl_phdr_info *, size_t, uint64_t) = (void *)entry->registers.rdi;
	// The short form has no load counters, which keeps the answer out of libgcc's cache.
	return callback(&info, offsetof(struct dl_phdr_info, dlpi_adds), entry->registers.rsi);
}

// libgcc's argument is the address, a few cleared results and a flag of 1. After a signal the address is
// that of any instruction, so only this shape tells it from a stale word.
static bool is_libgcc_search(const uint64_t *words)
{
	enum { MOST_RESULTS = 4 };
	int cleared = 0;
	while (cleared < MOST_RESULTS && !words[1 + cleared])
		cleared++;
	return cleared && (uint32_t)words[1 + cleared] == 1;
}

// A program that lists its libraries must see no new one. But an unwinder's argument is a struct in its
// frame, which starts with the address that it seeks.
static void answer_iterate_phdr(struct entry *entry)
{
	enum { LARGEST_FRAME = 4096 };
	const uint64_t *words = (const uint64_t *)entry->registers.rsi;
	struct object object;
	if ((uintptr_t)words - (uintptr_t)entry > LARGEST_FRAME || !find_object(words[0], &object) ||
	    !is_libgcc_search(words))
		return;
	int result = offer_object(entry, &object);
	if (result)
		return_to_caller(entry, result);
}

static int skip_own_frames(void *context, uint64_t index)
{
	THREAD_LOCAL struct backtrace *backtrace = &this_thread()->backtrace[index];
	struct object object;
	if (find_object(((uint64_t(*)(void *))backtrace->get_ip)(context), &object))
		return 0; // _URC_NO_REASON: go on
	return ((int (*)(void *, uint64_t))backtrace->callback)(context, backtrace->argument);
}

static void filter_backtrace(struct entry *entry)
{
	if (agent->retired || this_thread()->shared || !this_thread()->address)
		return;
	const struct gate_arguments *arguments = arguments_of(entry);
	// Those that began further up the stack may still be under way.
	uint32_t index = 0;
	while (index < BACKTRACE_NESTING && this_thread()->backtrace[index].sp > (uintptr_t)entry)
		index++;
	index -= index == BACKTRACE_NESTING;
	THREAD_LOCAL struct backtrace *backtrace = &this_thread()->backtrace[index];
	backtrace->sp = (uintptr_t)entry;
	backtrace->callback = entry->registers.rdi;
	backtrace->argument = entry->registers.rsi;
	backtrace->get_ip = (uintptr_t)arguments + arguments->other;
	entry->registers.rdi = (uintptr_t)skip_own_frames;
	entry->registers.rsi = index;
}

void on_hook_gate(struct entry *entry)
{
	const struct gate_arguments *arguments = arguments_of(entry);
	entry->next = (uintptr_t)arguments + arguments->resume;
	switch (arguments->subject) {
	case HOOK_FIND_OBJECT:
		answer_find_object(entry);
		break;
	case HOOK_ITERATE_PHDR:
		answer_iterate_phdr(entry);
		break;
	default:
		filter_backtrace(entry);
	}
}
