// Hooks on the functions by which a program looks at its own stack, and asks what is at an address.
//
// An unwinder asks the loader for an address's unwind tables. Answering for the agent's code there serves
// every copy of libgcc and libunwind, and needs neither malloc nor a lock as __register_frame() does.
#include <dlfcn.h>
#include <link.h>

#include "target/agent/agent.h"

#define OWN_NAME "[tare]"
#define CALLS_PROGRAM __attribute__((force_align_arg_pointer, noinline))

struct object {
	uint64_t start, size, frames;
};

// struct dl_find_object, which older headers lack.
struct found_object {
	uint64_t flags, start, end, link_map, frames;
};

static struct object agent_object(void)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)agent_base;
	const Elf64_Phdr *segment = (const Elf64_Phdr *)(agent_base + header->e_phoff);
	while (segment->p_type != PT_GNU_EH_FRAME)
		segment++;
	return (struct object){ agent_base, AGENT_STATE_AT, agent_base + segment->p_vaddr };
}

static struct object area_object(const struct agent_module *module)
{
	return (struct object){ module->area, module->map - module->area, module->area };
}

static struct link_map *agent_link_map(void)
{
	struct link_map *map = (struct link_map *)agent->link_map;
	map->l_addr = agent_base;
	map->l_name = OWN_NAME;
	return map;
}

static void return_to_caller(struct entry *entry, uint64_t result)
{
	entry->registers.rax = result;
	entry->next = (uintptr_t)return_gadget;
}

static int call_hooked(const struct entry *entry, uint64_t first, uint64_t second)
{
	return ((int (*)(uint64_t, uint64_t))entry->next)(first, second);
}

// A trampoline is of the module that it was made for.
static CALLS_PROGRAM void answer_find_object(struct entry *entry)
{
	uint64_t pc = entry->registers.rdi;
	struct found_object *found = (struct found_object *)entry->registers.rsi;
	const struct agent_module *module = module_with_trampoline(pc);
	if (!module && !is_agent_code(pc))
		return;
	if (!module || call_hooked(entry, module->text, (uintptr_t)found))
		*found = (struct found_object){ .link_map = (uintptr_t)agent_link_map() };
	struct object object = module ? area_object(module) : agent_object();
	found->start = object.start;
	found->end = object.start + object.size;
	found->frames = object.frames;
	return_to_caller(entry, 0);
}

static void answer_dladdr(struct entry *entry, int extra)
{
	struct registers *r = &entry->registers;
	const struct agent_module *module = module_with_trampoline(r->rdi);
	if (module)
		r->rdi = module->text + module_map_entry(module, r->rdi)->original;
	if (!is_agent_code(r->rdi))
		return;
	*(Dl_info *)r->rsi = (Dl_info){ .dli_fname = OWN_NAME, .dli_fbase = __ehdr_start };
	if (extra == RTLD_DL_SYMENT || extra == RTLD_DL_LINKMAP)
		*(void **)r->rdx = extra == RTLD_DL_LINKMAP ? agent_link_map() : NULL;
	return_to_caller(entry, 1);
}

static int offer_object(const struct entry *entry, struct object object)
{
	Elf64_Phdr segments[2];
	segments[0] = (Elf64_Phdr){
		.p_type = PT_LOAD, .p_flags = PF_R | PF_X, .p_memsz = object.size, .p_filesz = object.size
	};
	segments[1] = (Elf64_Phdr){ .p_type = PT_GNU_EH_FRAME,
				    .p_vaddr = object.frames - object.start,
				    .p_memsz = 20 };
	struct dl_phdr_info info = {
		.dlpi_addr = object.start, .dlpi_name = OWN_NAME, .dlpi_phdr = segments, .dlpi_phnum = 2
	};
	int (*callback)(struct dl_phdr_info *, size_t, uint64_t) = (void *)entry->registers.rdi;
	// The short form has no load counters, which keeps the answer out of libgcc's cache.
	return callback(&info, offsetof(struct dl_phdr_info, dlpi_adds), entry->registers.rsi);
}

// libgcc's argument is a struct in its frame: the address, a few cleared results and a flag of 1. Only this
// shape tells the address from a stale word.
static bool is_libgcc_search(const struct entry *entry)
{
	enum { LARGEST_FRAME = 4096, MOST_RESULTS = 4 };
	const uint64_t *words = (const uint64_t *)entry->registers.rsi;
	if ((uintptr_t)words - (uintptr_t)entry > LARGEST_FRAME || !is_own_code(words[0]))
		return false;
	int cleared = 0;
	while (cleared < MOST_RESULTS && !words[1 + cleared])
		cleared++;
	return cleared && (uint32_t)words[1 + cleared] == 1;
}

// A program that lists its libraries must see no new one, unless it has met an address of tare's.
static CALLS_PROGRAM void answer_iterate_phdr(struct entry *entry)
{
	if (!is_in_interruption(entry) && !is_libgcc_search(entry))
		return;
	int result = call_hooked(entry, entry->registers.rdi, entry->registers.rsi)
			     ?: offer_object(entry, agent_object());
	for (uint64_t i = 0; i < agent->module_count && !result; i++)
		if (agent->modules[i].area)
			result = offer_object(entry, area_object(&agent->modules[i]));
	return_to_caller(entry, result);
}

static int skip_own_frames(void *context, uint64_t index)
{
	THREAD_LOCAL struct backtrace *backtrace = &this_thread()->backtrace[index];
	if (is_own_code(((uint64_t(*)(void *))backtrace->get_ip)(context)))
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
	case HOOK_DLADDR:
		answer_dladdr(entry, 0);
		break;
	case HOOK_DLADDR1:
		answer_dladdr(entry, (int)entry->registers.rcx);
		break;
	default:
		filter_backtrace(entry);
	}
}
