#include "patch/area.h"

#include <sys/param.h>

#include "patch/unwind_info.h"
#include "x86/relocate.h"

enum {
	GATES_AT = UNWIND_INFO_SIZE,
	CODE_AT = GATES_AT + 8 * GATE_KINDS,
	CACHE_LINE = 64,
	GATE_CALL_SIZE = 6 + GATE_ARGUMENTS_AT + sizeof(struct gate_arguments),
	// Upper bounds on what a trampoline takes beyond its moved instructions.
	WINDOW_BYTES = 64,
	SYSCALL_BYTES = 64,
	EXTRA_ENTRIES = 4,
};

static size_t probe_bytes(const struct probe *probe)
{
	size_t hot = COUNT_SIZE + probe->entry.code_size + LONG_JUMP + (probe->hook ? GATE_CALL_SIZE : 0);
	return hot + GATE_CALL_SIZE +
	       MAX(MIN(hot, CACHE_LINE), 16); // with the most that aligning it can skip
}

struct area_layout area_layout_for(const struct plan *plan)
{
	size_t windows = MIN(plan->counting, MOST_WINDOW_SITES);
	size_t bytes = CODE_AT + windows * WINDOW_BYTES, entries = 1 + windows * 3;
	vec_each (probe, &plan->probes) {
		bytes += probe_bytes(probe);
		entries += probe->entry.instructions + EXTRA_ENTRIES;
	}
	vec_each (hook, &plan->syscalls) {
		bytes += hook->site.code_size + SYSCALL_BYTES;
		entries += hook->site.instructions + EXTRA_ENTRIES;
	}
	bytes = roundup(bytes, 8);
	return (struct area_layout){ bytes, roundup(bytes + entries * sizeof(struct code_map_entry), 4096),
				     entries };
}

enum owner { PROGRAM, PROBE };

// The code from here on stands for `original`, a file address.
static void map_here(struct area *area, const struct code *code, enum owner owner, uint64_t original)
{
	vec_push(&area->map, { 2 * (code_here(code) - area->place.address) + owner,
			       (int32_t)(original + area->place.bias - area->place.address) });
}

static void emit_gate_operand(struct area *area, struct code *code, enum gate gate)
{
	emit_relative(code, area->place.address + GATES_AT + 8 * gate);
}

static void emit_gate_call(struct area *area, struct code *code, enum gate gate, uint32_t subject,
			   uint64_t resume, uint64_t helper)
{
	emit(code, 0xff, 0x15); // call *GATE(%rip)
	emit_gate_operand(area, code, gate);
	emit(code, 0xff, 0x64, 0x24, 0x100 - 16); // jmp *-16(%rsp)
	uint64_t here = code_here(code);
	emit_bytes(code,
		   &(struct gate_arguments){ subject, (int32_t)(resume - here), (int32_t)(helper - here) },
		   sizeof(struct gate_arguments));
}

static void emit_increment(struct code *code, uint32_t slot)
{
	emit(code, 0x65, 0x48, 0xff, 0x04, 0x25); // incq %gs:CELL
	emit_u32(code, offsetof(struct thread_block, cells) + slot * sizeof(struct cell));
}

// Where a branch among the moved instructions now leads, given where the first of them lies.
static uint64_t moved_target(const struct area *area, const struct site *site, uint64_t body, uint64_t target)
{
	struct instruction instruction;
	uint64_t at = site->address, end = site->address + site->moved;
	for (; at < target && target < end && survey_instruction(&area->plan->survey, at, end, &instruction);
	     at += instruction.length)
		body += x86_relocated_size(&instruction);
	return at == target ? body : target + area->place.bias;
}

// Moves the site's instructions up to `end`. False if execution does not continue after them.
static bool emit_moved(struct area *area, struct code *code, const struct site *site, uint64_t end,
		       uint64_t function)
{
	uint64_t body = code_here(code), bias = area->place.bias;
	struct instruction instruction = { 0 };
	for (uint64_t at = site->address; at < end; at += instruction.length) {
		const uint8_t *bytes = survey_instruction(&area->plan->survey, at, end, &instruction);
		bool calls = flow_is_call(instruction.flow);
		uint64_t target = branch_target(&instruction, at);
		target = flow_is_direct(instruction.flow) && !calls ? moved_target(area, site, body, target)
								    : target + bias;
		map_here(area, code, PROGRAM, at);
		if (calls) { // Once the return address is pushed, the stack is as at any function's entry.
			map_here(area, code, PROGRAM, function);
			area->map.items[area->map.count - 1].key += 2 * RELOCATED_PUSH_SIZE;
		}
		x86_relocate(code, bytes, &instruction, at + bias, target);
	}
	return instruction.flow <= FLOW_BRANCH;
}

static void emit_body(struct area *area, struct code *code, const struct site *site, uint64_t function)
{
	uint64_t end = site->address + site->moved;
	if (emit_moved(area, code, site, end, function)) {
		map_here(area, code, PROGRAM, end);
		emit_jump(code, end + area->place.bias);
	}
}

// Keeps what runs on every call within one cache line if it can. Gives the trampoline's offset.
static uint32_t begin_trampoline(struct area *area, struct code *code, size_t hot_size)
{
	emit_alignment(code, 16);
	if (code_here(code) % CACHE_LINE + hot_size > CACHE_LINE && hot_size <= CACHE_LINE)
		emit_alignment(code, CACHE_LINE);
	return code_here(code) - area->place.address;
}

static void emit_probe(struct area *area, struct code *code, const struct probe *probe, uint32_t slot)
{
	const struct site *site = &probe->entry;
	vec_push(&area->probe_code, begin_trampoline(area, code, COUNT_SIZE + site->code_size + LONG_JUMP));
	map_here(area, code, PROBE, site->address);
	if (probe->hook) {
		const struct symbol *helper = probe->hook == HOOK_BACKTRACE
						      ? image_symbol_named(area->plan->image, "_Unwind_GetIP")
						      : probe->symbol;
		emit_gate_call(area, code, GATE_HOOK, probe->hook, code_here(code) + GATE_CALL_SIZE,
			       helper->address + area->place.bias);
	}
	if (probe->counts) {
		emit_increment(code, slot);
		emit(code, 0x0f, 0x89, 0, 0, 0, 0); // jns
	}
	uint64_t body = code_here(code);
	emit_body(area, code, site, probe->symbol->address);
	if (probe->counts) {
		set_relative(code, body - 4, body, code_here(code));
		map_here(area, code, PROBE, site->address);
		emit_gate_call(area, code, GATE_ENTER,
			       slot | (probe->untimed || !area->plan->times ? SLOT_UNTIMED : 0), body, body);
	}
}

static void emit_address(struct code *code, enum x86_register reg, uint64_t address)
{
	emit(code, 0x48 | (reg >> 3) << 2, 0x8d, 0x05 | (reg & 7) << 3); // lea ADDRESS(%rip),%REG
	emit_relative(code, address);
}

static void emit_gate_jump(struct area *area, struct code *code, enum gate gate)
{
	emit(code, 0xff, 0x25); // jmp *GATE(%rip)
	emit_gate_operand(area, code, gate);
}

// See syscall_gate in target/agent/gates.S for r11 and rcx.
static void emit_syscall_hook(struct area *area, struct code *code, const struct syscall_site *hook)
{
	enum { TO_GATE_SIZE = 7 + 7 + 6, CLONE_SIZE = SYSCALL_SIZE + 7 + 6 };
	uint64_t end = hook->site.address + hook->site.moved;
	vec_push(&area->syscall_code, begin_trampoline(area, code, 0));
	emit_moved(area, code, &hook->site, hook->syscall, hook->syscall);
	map_here(area, code, PROGRAM, hook->syscall);
	uint64_t clone = code_here(code) + TO_GATE_SIZE;
	uint64_t usual = end > hook->syscall ? clone + CLONE_SIZE : hook->syscall + area->place.bias;
	emit_address(code, R11, usual);
	emit_address(code, RCX, clone);
	emit_gate_jump(area, code, hook->for_loader ? GATE_LOADER : GATE_SYSCALL);
	emit(code, 0x0f, 0x05);
	emit_address(code, R11, usual + SYSCALL_SIZE);
	emit_gate_jump(area, code, GATE_CLONE);
	if (end > hook->syscall)
		emit_body(area, code,
			  &(struct site){ .address = hook->syscall, .moved = end - hook->syscall },
			  hook->syscall);
}

static struct error *finish(struct area *area, const struct code *code)
{
	area->code_end = code_here(code) - area->place.address;
	if (code->out_of_reach || area->code_end > area->layout.map_at ||
	    area->map.count > area->layout.map_count)
		return error_new("its code and data span more than a jump can reach");
	return NULL;
}

struct error *area_build(struct area *area, struct plan *plan, const struct agent_image *agent,
			 struct area_place place, struct code *code)
{
	*area = (struct area){ .plan = plan, .place = place, .layout = area_layout_for(plan) };
	*code = (struct code){ .origin = place.address };
	vec_reserve(&code->bytes, area->layout.map_at);
	vec_reserve(&area->map, area->layout.map_count);
	map_here(area, code, PROBE, plan->survey.low);
	emit_area_unwind_info(code, place.address + area->layout.map_at, area->layout.map_count);
	emit_traps_until(code, place.address + GATES_AT);
	for (int gate = 0; gate < GATE_KINDS; gate++)
		emit_u64(code, place.agent + agent->gates[gate]);
	vec_each (hook, &plan->syscalls)
		emit_syscall_hook(area, code, hook);
	for (uint32_t i = 0; i < plan->probes.count; i++)
		emit_probe(area, code, &plan->probes.items[i], place.first_slot + i);
	return finish(area, code);
}

struct error *area_extend(struct area *area, struct code *code)
{
	const struct plan *plan = area->plan;
	*code = (struct code){ .origin = area->place.address + area->code_end };
	while (area->window_code.count < plan->windows.count) {
		const struct window_site *window = &plan->windows.items[area->window_code.count];
		vec_push(&area->window_code,
			 begin_trampoline(area, code, INCREMENT_SIZE + window->site.code_size + LONG_JUMP));
		map_here(area, code, PROBE, window->site.address);
		emit_increment(code, area->place.first_slot + window->probe);
		emit_body(area, code, &window->site, window->site.address);
	}
	return finish(area, code);
}

uint64_t area_count_address(const struct area *area, uint32_t probe)
{
	return area->place.address + area->probe_code.items[probe] +
	       (area->plan->probes.items[probe].hook ? GATE_CALL_SIZE : 0);
}

void drop_area(struct area *area)
{
	vec_free(&area->map);
	vec_free(&area->probe_code);
	vec_free(&area->window_code);
	vec_free(&area->syscall_code);
}
