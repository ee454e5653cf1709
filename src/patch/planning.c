#include "patch/planning.h"

#include <string.h>
#include <sys/param.h>

#include "binary/loaded.h"
#include "patch/syscall_sites.h"
#include "patch/trampoline.h"

enum {
	MOST_LATE_PROBES = 8192,
	PROBE_BYTES = 192, // of trampolines, and entries of the map: well above what the average probe takes
	PROBE_ENTRIES = 24,
	SPARE_PROBES = 256, // room for return points
	LOOK_BACK = 8,
	MOST_EXITS = 64,
};

static struct host host_of(const struct plan *plan, const struct symbol *symbol)
{
	return (struct host){ { symbol->address, symbol->address + symbol->size },
			      traits_of(&plan->scan, symbol) };
}

// A program at a fixed address, whose arrays fill a jump's reach, leaves only the memory below it.
static bool fits_in_reach(const struct plan *plan, size_t code_size, size_t map_count)
{
	const struct image *image = plan->image;
	return !image->low || image->high == near_end(image) ||
	       LOWEST + code_size + map_count * sizeof(struct code_map_entry) <= (image->low & -4096ULL);
}

// Gives its index, or NO_INDEX if the area would be full.
static uint32_t add_patch(struct plan *plan, struct patch patch)
{
	size_t map_count = plan->map.count;
	uint32_t end = trampoline_lay_out(plan, &patch);
	if (plan->room.code_size ? end > plan->room.code_size || plan->map.count > plan->room.map_count
				 : !fits_in_reach(plan, roundup(end, 8), plan->map.count)) {
		plan->map.count = map_count;
		return NO_INDEX;
	}
	plan->code_size = end;
	uint32_t index = vec_push(&plan->patches, patch) - plan->patches.items;
	if (patch.is_return_point || patch.kind == PATCH_WAKE)
		map_insert(patch.kind == PATCH_WAKE ? &plan->wakes : &plan->ends, patch.site.address)
			->number = index;
	return index;
}

// A library exports these. A static program only names them.
static bool find_named(const struct plan *plan, const char *name, struct address_range *function)
{
	const struct symbol *symbol = plan->scan.traits || !image_exports(plan->image).count
					      ? image_symbol_named(plan->image, name)
					      : NULL;
	uint64_t size = symbol ? symbol->size : 0;
	function->start = symbol ? symbol->address : image_export_named(plan->image, name, &size);
	function->end = function->start + size;
	return size;
}

static void plan_unwinder_hooks(struct plan *plan)
{
	for (enum hook hook = HOOK_FIND_OBJECT; hook <= HOOK_BACKTRACE; hook++) {
		struct host host;
		struct address_range helper = { 0 };
		if (!find_named(plan, hook_names[hook], &host.range) ||
		    (hook == HOOK_BACKTRACE && !find_named(plan, "_Unwind_GetIP", &helper)))
			continue;
		struct patch patch = { .kind = PATCH_UNWINDER,
				       .function = host.range.start,
				       .helper = helper.start ?: host.range.start,
				       .probe = NO_INDEX,
				       .hook = hook };
		host.traits = scan_function(&plan->scan, host.range, roundup(host.range.end, 16));
		if (!site_at_entry(&plan->scan, host.range.start, host, &patch.site))
			add_patch(plan, patch);
	}
}

static int by_function(const void *a, const void *b)
{
	const struct intercept *first = a, *second = b;
	return ORDER(first->function.start, second->function.start) ?: ORDER(first->handler, second->handler);
}

static void plan_intercepts(struct plan *plan)
{
	struct code_scan *scan = &plan->scan;
	vec_sort(&plan->intercepts, by_function);
	// One of them may jump into the first bytes of another.
	vec_each (intercept, &plan->intercepts)
		scan_function(scan, intercept->function, intercept->function.end);
	vec_each (first, &plan->intercepts) {
		struct patch patch = { .kind = PATCH_INTERCEPT,
				       .function = first->function.start,
				       .probe = NO_INDEX,
				       .intercept = first - plan->intercepts.items };
		if (patch.intercept && first[-1].function.start == patch.function) {
			first->refusal = first[-1].refusal;
			continue;
		}
		struct host host = { first->function,
				     scan_function(scan, first->function, roundup(first->function.end, 16)) };
		first->refusal = site_at_entry(scan, patch.function, host, &patch.site);
		uint32_t index = first->refusal ? NO_INDEX : add_patch(plan, patch);
		if (index != NO_INDEX)
			map_insert(&plan->intercepted, patch.function)->number = index;
		else if (!first->refusal)
			first->refusal = "its module has no room for more patches";
	}
}

// A Go function compares its stack pointer with a limit, and starts over once the stack has grown.
static uint64_t past_stack_check(const struct code_scan *scan, struct address_range function)
{
	enum { JBE = 0x6, MOST_INSTRUCTIONS = 8 };
	struct instruction instruction;
	uint64_t at = function.start;
	for (int i = 0; i < MOST_INSTRUCTIONS && has_mark(scan, MARK_TARGETED, function.start) &&
			scan_instruction(scan, at, function.end, &instruction);
	     i++) {
		at += instruction.length;
		if (instruction.flow == FLOW_BRANCH && (instruction.opcode & 0xf) == JBE)
			return at;
	}
	return function.start;
}

static const char *plan_entry(struct plan *plan, const struct symbol *symbol, struct patch *entry)
{
	struct host host = host_of(plan, symbol);
	struct site *site = &entry->site;
	const struct map_entry *intercepted = map_find(&plan->intercepted, symbol->address);
	if (intercepted) {
		const struct patch *hook = &plan->patches.items[intercepted->number];
		*site = (struct site){ symbol->address, .size = LONG_JUMP,
				       .keeps_flags = hook->site.keeps_flags };
		entry->socket = trampoline_socket(hook);
		return NULL;
	}
	if (is_glue(symbol) || host.traits & TRAIT_STARTS_IN_FRAME)
		return "it is not called as functions are";
	if (host.traits & TRAIT_MAY_BE_COPIED)
		return "the program may copy it, and run it elsewhere";
	if (is_hooked(symbol))
		return "it takes part in unwinding";
	if (plan->runtime != RUNTIME_GO)
		return site_at_entry(&plan->scan, symbol->address, host, site);
	// Go parks goroutines between any two instructions, so a split site could never be put back.
	uint64_t address = past_stack_check(&plan->scan, host.range);
	return site_in_prologue(&plan->scan, address, host, site)
		       ? NULL
		       : site_at_entry(&plan->scan, address, host, site);
}

typedef VEC(struct patch) patches_t;

// False if a `ret` can take no patch. One that only the entry's trampoline reaches needs none.
static bool find_exits(struct plan *plan, struct host host, const struct site *entry, patches_t *exits)
{
	struct code_scan *scan = &plan->scan;
	uint64_t starts[LOOK_BACK];
	size_t count = 0;
	bool follows_call = false, is_entrys = true;
	struct instruction instruction;
	for (uint64_t at = host.range.start; scan_instruction(scan, at, host.range.end, &instruction);
	     at += instruction.length) {
		is_entrys &= at < entry->address + entry->moved &&
			     (at == entry->address || entry->is_loop || !is_reached_by_jump(scan, at));
		follows_call &= count < LOOK_BACK;
		count = MIN(count + 1, LOOK_BACK);
		memmove(starts + 1, starts, (count - 1) * sizeof(*starts));
		starts[0] = at;
		if (instruction.flow == FLOW_RETURN && !is_entrys) {
			// It doubles as the return point of a call just before, which would find no room.
			struct patch *exit =
				vec_push(exits, { .kind = PATCH_END, .function = host.range.start });
			if (exits->count > MOST_EXITS ||
			    !site_at_exit(scan, starts, count, follows_call, host, &exit->site)) {
				exits->count--;
				return false;
			}
			exit->is_return_point = follows_call && exit->site.address == starts[count - 1];
		}
		// A site with a branch in it could be passed many times in a call.
		if (instruction.flow != FLOW_NEXT || instruction.opcode == OPCODE_SYSCALL) {
			count = 0;
			follows_call = flow_is_call(instruction.flow);
		}
	}
	return true;
}

static const char *why_untimed(const struct plan *plan, const struct symbol *symbol)
{
	return plan->runtime == RUNTIME_GO             ? "Go moves its stacks"
	       : is_startup_helper(symbol)             ? "it is the compiler's start-up code"
	       : symbol->address == plan->image->entry ? "it is not called, but started"
						       : NULL;
}

static const char *add_probe(struct plan *plan, const struct symbol *symbol)
{
	static const char no_room[] = "its module has no room for more probes";
	if (plan->probes.count == plan->room.probes)
		return no_room;
	struct patch entry = { .kind = PATCH_ENTRY,
			       .function = symbol->address,
			       .probe = plan->probes.count };
	const char *refusal = plan_entry(plan, symbol, &entry);
	if (refusal)
		return refusal;
	struct probe *probe = vec_push(&plan->probes, { symbol, why_untimed(plan, symbol) });
	struct host host = host_of(plan, symbol);
	scoped(vec) patches_t exits = { 0 };
	// The exits of an intercepted function may return to the agent.
	if (plan->times && !probe->untimed)
		probe->by_return_point = entry.socket ||
					 host.traits & (TRAIT_TAIL_CALLS | TRAIT_HIDDEN_TARGETS) ||
					 !find_exits(plan, host, &entry.site, &exits);
	probe->entry = add_patch(plan, entry);
	if (probe->entry == NO_INDEX) {
		plan->probes.count--;
		return no_room;
	}
	// Exits that are of no use to the function still serve as return points.
	vec_each (exit, &exits) {
		exit->probe = probe->by_return_point ? NO_INDEX : entry.probe;
		if (exit->probe == NO_INDEX && !exit->is_return_point)
			continue;
		if (add_patch(plan, *exit) == NO_INDEX)
			probe->untimed = no_room;
		else
			probe->exits += !probe->by_return_point;
	}
	return NULL;
}

uint32_t plan_probe(struct plan *plan, const struct symbol *symbol)
{
	size_t index = symbol - image_symbols(plan->image)->functions.items;
	if (plan->wanted && plan->is_wanted[index] && !plan->probe_of[index]) {
		const char *refusal = add_probe(plan, symbol);
		if (refusal)
			vec_push(&plan->refusals, { symbol, refusal });
		plan->probe_of[index] = (refusal ? NO_INDEX : (uint32_t)plan->probes.count - 1) + 2;
	}
	return plan_find_probe(plan, symbol);
}

uint32_t plan_return_point(struct plan *plan, uint64_t address)
{
	const struct map_entry *known = map_find(&plan->ends, address);
	if (known)
		return known->number;
	struct patch patch = { .kind = PATCH_END, .probe = NO_INDEX, .is_return_point = true };
	struct host host;
	struct instruction first;
	// After a call that never returns comes padding, or a landing pad.
	bool is_found = plan->runtime != RUNTIME_GO &&
			scan_host(&plan->scan, address - 1, &host.range, &host.traits) &&
			scan_instruction(&plan->scan, address, host.range.end, &first) &&
			!is_padding(&first) && site_from(&plan->scan, address, host, &patch.site);
	patch.function = is_found ? host.range.start : 0;
	uint32_t index = is_found ? add_patch(plan, patch) : NO_INDEX;
	return map_insert(&plan->ends, address)->number = index;
}

void plan_module(struct plan *plan, struct image *image, struct plan_order order)
{
	*plan = (struct plan){ .image = image,
			       .runtime = runtime_of(image),
			       .times = order.times,
			       .is_wanted = order.is_wanted,
			       .intercepts = order.intercepts,
			       .code_size = FIRST_TRAMPOLINE_AT };
	static const struct symbols none;
	const struct symbols *symbols = plan->is_wanted ? image_symbols(image) : &none;
	for (size_t i = 0; plan->is_wanted && i < symbols->functions.count; i++)
		plan->wanted += plan->is_wanted[i];
	scan_init(&plan->scan, image);
	vec_push(&plan->map, { code_map_key(0, MAP_IS_PROBE), 0 });
	if (plan->wanted && !scan_module(&plan->scan, order.scan)) {
		plan->wanted = 0;
		return;
	}
	plan->probe_of = ecalloc(plan->wanted ? symbols->functions.count : 0, sizeof(*plan->probe_of));
	scoped(vec) syscall_sites_t syscalls = find_syscall_sites(&plan->scan, is_dynamic_loader(image));
	vec_each (patch, &syscalls)
		add_patch(plan, *patch);
	if (plan->runtime != RUNTIME_GO)
		plan_unwinder_hooks(plan);
	plan_intercepts(plan);
	plan->hooks = plan->patches.count;

	plan->room.probes = order.is_whole ? plan->wanted : MIN(plan->wanted, MOST_LATE_PROBES);
	for (size_t i = 0; order.is_whole && i < symbols->functions.count; i++)
		plan_probe(plan, &symbols->functions.items[i]);
	size_t more = (order.is_whole ? 0 : plan->room.probes) + SPARE_PROBES + plan->probes.count / 2;
	do {
		plan->room.code_size = roundup(plan->code_size + more * PROBE_BYTES, 8);
		plan->room.map_count = plan->map.count + more * PROBE_ENTRIES;
	} while (more-- && !fits_in_reach(plan, plan->room.code_size, plan->room.map_count));
}
