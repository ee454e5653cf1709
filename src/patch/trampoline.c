#include "patch/trampoline.h"

#include <sys/param.h>

#include "x86/relocate.h"

enum {
	CACHE_LINE = 64,
	COUNT_SIZE = 9 + 6,
	FLAGS_KEEPING_SIZE = 9 + 8,
	ENTRY_CALL_SIZE = 6 + GATE_ARGUMENTS_AT + sizeof(struct gate_arguments),
	END_CALL_SIZE = 6 + EXIT_VALUE_AT + 4,
};

struct emitter {
	struct code *code;
	const struct plan *plan;
	const struct patch *patch;
	struct place place;
	code_map_t *map; // NULL unless it is being laid out
};

enum owner { PROGRAM, PROBE = MAP_IS_PROBE };

// The code from `skip` bytes on stands for `original`, a file address.
static void map_ahead(const struct emitter *out, unsigned skip, enum owner owner, uint64_t original)
{
	if (out->map)
		vec_push(out->map, { code_map_key(code_here(out->code) + skip - out->place.area, owner),
				     (int32_t)(original - out->plan->scan.low) });
}

static void map_here(const struct emitter *out, enum owner owner, uint64_t original)
{
	map_ahead(out, 0, owner, original);
}

enum transfer { CALL = 0x15, JUMP = 0x25 };

static void emit_to_gate(const struct emitter *out, enum transfer transfer, enum gate gate)
{
	emit(out->code, 0xff, transfer); // *GATE(%rip)
	emit_relative(out->code, out->place.area + GATES_AT + 8 * gate);
}

// Into the place that an entry gate has for it.
static void emit_save_rax(struct code *code)
{
	emit(code, 0x48, 0x89, 0x44, 0x24, 0x100 - 24); // mov %rax,-24(%rsp)
}

static void emit_save_flags(struct code *code)
{
	emit_save_rax(code);
	emit(code, 0x9f, 0x0f, 0x90, 0xc0); // lahf; seto %al
}

static void emit_restore_flags(struct code *code)
{
	emit(code, 0x04, 0x7f, 0x9e);                   // add $0x7f,%al; sahf
	emit(code, 0x48, 0x8b, 0x44, 0x24, 0x100 - 24); // mov -24(%rsp),%rax
}

static void emit_entry_call(const struct emitter *out, enum gate gate, uint32_t subject, uint64_t resume,
			    uint64_t other)
{
	emit_to_gate(out, CALL, gate);
	emit(out->code, 0xff, 0x64, 0x24, 0x100 - 16); // jmp *-16(%rsp)
	uint64_t here = code_here(out->code);
	emit_bytes(out->code,
		   &(struct gate_arguments){ subject, (int32_t)(resume - here), (int32_t)(other - here) },
		   sizeof(struct gate_arguments));
}

static void emit_end_call(const struct emitter *out, enum gate gate, uint64_t original)
{
	map_here(out, PROBE, original);
	emit_to_gate(out, CALL, gate);
	uint64_t here = code_here(out->code);
	emit(out->code, 0x0f, 0x1f, 0x80); // nopl VALUE(%rax)
	emit_u32(out->code, gate == GATE_EXIT ? out->place.first_slot + out->patch->probe
					      : original + out->place.bias - here);
}

// Instructions to move.
struct stretch {
	uint64_t start, end;
	bool probes_exits;
};

static const uint8_t *instruction_at(const struct emitter *out, struct stretch stretch, uint64_t at,
				     struct instruction *instruction)
{
	return scan_instruction(&out->plan->scan, at, stretch.end, instruction);
}

// The size of their copies, up to `until`. SIZE_MAX if no instruction of theirs starts or ends there.
static size_t moved_size(const struct emitter *out, struct stretch stretch, uint64_t until)
{
	struct instruction instruction;
	size_t size = 0;
	uint64_t at = stretch.start;
	for (; at < until && instruction_at(out, stretch, at, &instruction); at += instruction.length)
		size += x86_relocated_size(&instruction) +
			(stretch.probes_exits && instruction.flow == FLOW_RETURN ? END_CALL_SIZE : 0);
	return at == until ? size : SIZE_MAX;
}

// False if execution does not continue after them.
static bool emit_moved(const struct emitter *out, struct stretch stretch)
{
	uint64_t body = code_here(out->code), bias = out->place.bias;
	struct instruction instruction = { 0 };
	const uint8_t *bytes;
	for (uint64_t at = stretch.start; (bytes = instruction_at(out, stretch, at, &instruction));
	     at += instruction.length) {
		uint64_t target = branch_target(&instruction, at);
		bool calls = flow_is_call(instruction.flow);
		size_t within = flow_is_direct(instruction.flow) && !calls && target < stretch.end
					? moved_size(out, stretch, target)
					: SIZE_MAX;
		if (stretch.probes_exits && instruction.flow == FLOW_RETURN)
			emit_end_call(out, GATE_EXIT, at);
		map_here(out, PROGRAM, at);
		if (calls) // Once the return address is pushed, the stack is as at any function's entry.
			map_ahead(out, RELOCATED_PUSH_SIZE, PROGRAM, out->patch->function);
		x86_relocate(out->code, bytes, &instruction, at + bias,
			     within == SIZE_MAX ? target + bias : body + within);
	}
	return instruction.flow <= FLOW_BRANCH;
}

static void emit_body(const struct emitter *out, struct stretch stretch)
{
	if (emit_moved(out, stretch)) {
		map_here(out, PROGRAM, stretch.end);
		emit_jump(out->code, out->patch->socket ? out->place.area + out->patch->socket + LONG_JUMP
							: stretch.end + out->place.bias);
	}
}

static struct stretch stretch_of(const struct patch *patch, bool probes_exits)
{
	return (struct stretch){ patch->site.address, patch->site.address + patch->site.moved, probes_exits };
}

static void emit_entry(const struct emitter *out)
{
	const struct probe *probe = &out->plan->probes.items[out->patch->probe];
	uint32_t slot = out->place.first_slot + out->patch->probe;
	struct stretch plain = stretch_of(out->patch, false), timed = stretch_of(out->patch, true);
	bool keeps_flags = out->patch->site.keeps_flags;
	if (keeps_flags)
		emit_save_flags(out->code);
	emit(out->code, 0x65, 0x48, 0xff, 0x04, 0x25); // incq %gs:CELL
	emit_u32(out->code, GS_BLOCK + offsetof(struct thread_block, cells) + slot * sizeof(struct cell));
	emit(out->code, 0x0f, 0x89, 0, 0, 0, 0); // jns
	uint64_t counted = code_here(out->code);
	if (keeps_flags)
		emit_restore_flags(out->code);
	uint64_t body = code_here(out->code);
	emit_body(out, plain);
	set_relative(out->code, counted - 4, counted, code_here(out->code));

	bool is_untimed = !out->plan->times || probe->untimed;
	bool has_copy = !is_untimed && !probe->by_return_point &&
			moved_size(out, timed, timed.end) != moved_size(out, plain, plain.end);
	map_here(out, PROBE, plain.start);
	if (!keeps_flags)
		emit_save_rax(out->code);
	emit_entry_call(out, GATE_ENTER,
			slot | (is_untimed               ? SLOT_UNTIMED
				: probe->by_return_point ? SLOT_BY_RETURN_POINT
							 : 0),
			body, has_copy ? code_here(out->code) + ENTRY_CALL_SIZE : body);
	if (has_copy)
		emit_body(out, timed);
}

static void emit_unwinder_hook(const struct emitter *out)
{
	const struct patch *patch = out->patch;
	emit_save_flags(out->code);
	emit_entry_call(out, GATE_HOOK, patch->hook, code_here(out->code) + ENTRY_CALL_SIZE,
			patch->helper + out->place.bias);
	emit_body(out, stretch_of(patch, false));
}

static void emit_address(struct code *code, enum x86_register reg, uint64_t address)
{
	emit(code, 0x48 | (reg >> 3) << 2, 0x8d, 0x05 | (reg & 7) << 3); // lea ADDRESS(%rip),%REG
	emit_relative(code, address);
}

// The calls that pass its filter go on after it. The rest go to the gate from after all that follows.
static void emit_intercepts(const struct emitter *out, const struct intercept *intercept)
{
	struct code *code = out->code;
	const intercepts_t *all = &out->plan->intercepts;
	uint64_t function = out->patch->function;
	if (intercept == all->items + all->count || intercept->function.start != function) {
		emit_body(out, stretch_of(out->patch, false));
		return;
	}
	struct filter filter = { code, out->place.area + ANNEX_AT };
	if (intercept->emit_filter) {
		intercept->emit_filter(&filter, intercept->detail);
	} else {
		emit_jump(code, code_here(code));
		vec_push(&filter.branches, code_here(code));
	}
	uint64_t resume = code_here(code);
	emit_intercepts(out, intercept + 1);
	map_here(out, PROBE, function);
	vec_each (end, &filter.branches)
		set_relative(code, *end - 4, *end, code_here(code));
	vec_free(&filter.branches);
	emit(code, 0x4c, 0x89, 0x5c, 0x24, 0x100 - 8); // mov %r11,-8(%rsp)
	uint64_t here = code_here(code) + 7 + 6;
	emit_address(code, R11, here);
	emit_to_gate(out, JUMP, GATE_INTERCEPT);
	struct intercept_arguments arguments = { intercept->handler,
						 MIN(intercept->stack_words, CALL_STACK_WORDS),
						 intercept->detail, (int32_t)(resume - here),
						 (int32_t)(function + out->place.bias - here) };
	emit_bytes(code, &arguments, sizeof(arguments));
}

// See syscall_gate in target/agent/gates.S for r11 and rcx.
static void emit_syscall_hook(const struct emitter *out)
{
	enum { TO_GATE_SIZE = 7 + 7 + 6, CLONE_SIZE = SYSCALL_SIZE + 7 + 6 };
	struct code *code = out->code;
	uint64_t syscall = out->patch->syscall, end = stretch_of(out->patch, false).end;
	emit_moved(out, (struct stretch){ out->patch->site.address, syscall });
	map_here(out, PROGRAM, syscall);
	uint64_t clone = code_here(code) + TO_GATE_SIZE;
	uint64_t usual = end > syscall ? clone + CLONE_SIZE : syscall + out->place.bias;
	emit_address(code, R11, usual);
	emit_address(code, RCX, clone);
	emit_to_gate(out, JUMP, out->patch->kind == PATCH_LOADER ? GATE_LOADER : GATE_SYSCALL);
	emit(code, 0x0f, 0x05);
	emit_address(code, R11, usual + SYSCALL_SIZE);
	emit_to_gate(out, JUMP, GATE_CLONE);
	if (end > syscall)
		emit_body(out, (struct stretch){ syscall, end });
}

static void emit_trampoline(const struct emitter *out)
{
	const struct patch *patch = out->patch;
	bool starts_with_program = patch->kind == PATCH_SYSCALL || patch->kind == PATCH_LOADER ||
				   (patch->kind == PATCH_END && !patch->site.is_call);
	if (!starts_with_program)
		map_here(out, PROBE, patch->site.address);
	if (patch->site.is_call) // The patch has pushed the return address too early.
		emit(out->code, DROP_RETURN_ADDRESS);
	switch (patch->kind) {
	case PATCH_ENTRY:
		emit_entry(out);
		break;
	case PATCH_END:
		if (patch->is_return_point)
			emit_end_call(out, GATE_RETURN, patch->site.address);
		emit_body(out, stretch_of(patch, patch->probe != NO_INDEX));
		break;
	case PATCH_UNWINDER:
		emit_unwinder_hook(out);
		break;
	case PATCH_INTERCEPT:
		emit(out->code, EMPTY_SOCKET);
		emit_intercepts(out, &out->plan->intercepts.items[patch->intercept]);
		break;
	case PATCH_WAKE:
		emit_address(out->code, R11, code_here(out->code) + 7 + 6);
		emit_to_gate(out, JUMP, GATE_WAKE);
		emit_body(out, stretch_of(patch, false));
		break;
	default:
		emit_syscall_hook(out);
	}
}

uint32_t trampoline_lay_out(struct plan *plan, struct patch *patch)
{
	// What runs on every call stays within one cache line if it can.
	size_t hot_size =
		COUNT_SIZE + patch->site.keeps_flags * FLAGS_KEEPING_SIZE + patch->site.moved + LONG_JUMP;
	patch->trampoline = roundup(plan->code_size, 16);
	if (patch->trampoline % CACHE_LINE + hot_size > CACHE_LINE && hot_size <= CACHE_LINE)
		patch->trampoline = roundup(patch->trampoline, CACHE_LINE);
	scoped(code) struct code code = { .origin = patch->trampoline };
	vec_reserve(&code.bytes, 256);
	emit_trampoline(&(struct emitter){ &code, plan, patch, .map = &plan->map });
	return code_here(&code);
}

void trampoline_emit(struct code *code, const struct plan *plan, const struct patch *patch,
		     struct place place)
{
	emit_traps_until(code, place.area + patch->trampoline);
	emit_trampoline(&(struct emitter){ code, plan, patch, place });
}

uint32_t trampoline_find(const struct plan *plan, const struct patch *patch, uint64_t original)
{
	const struct patch *next = patch + 1;
	uint32_t end = next < plan->patches.items + plan->patches.count ? next->trampoline : plan->code_size;
	uint32_t found = 0;
	for (const struct code_map_entry *entry =
		     code_map_find(plan->map.items, plan->map.count, patch->trampoline);
	     entry < plan->map.items + plan->map.count && code_map_offset(entry) < end; entry++)
		if (!code_map_is_probe(entry) && plan->scan.low + entry->original == original &&
		    (!found || original == patch->syscall))
			found = code_map_offset(entry);
	return found;
}
