// emitter.h: what the parts of emit.h share.
//
// A trace looks like this, with the program's own instructions in the middle:
//
//	...; jrcxz poll                    is there room for a record?
//	mov [r11 + 8], rdi                 a register, just before an address first needs it
//	...
//	jne detour                         a side exit, which costs nothing unless it is taken
//	...
//	mov dword [r11], PATH              at the end, and in each detour: complete the record,
//	lea r11, [r11 + 16]
//	jmp next                           and go straight on to the next trace
//
// When only instructions are counted, r11 points to a bank of counters instead, and each of those ways out
// adds one to its path's.
//
// Nothing here touches the program's stack beyond what the program does. The flags are the program's at
// every exit and fault, even where it is about to overwrite them: a signal handler may look, or change the
// code. Every added access is aligned, since the program may have turned alignment checks on.
#pragma once

#include "target/translator/channel.h"
#include "target/translator/image.h"
#include "target/translator/plan.h"
#include "target/translator/store.h"

#define IN_CONTEXT(field) in_context(offsetof(struct context, field))

struct emitter {
	struct assembler *as;
	const struct plan *plan;
	const struct planned *planned;
	struct location *location;
	struct trace *trace;
	uint32_t next_path;
	unsigned advanced;            // Slots by which the cursor has already left the record's start.
	unsigned counts_at;           // The instruction before which a run of the whole trace is counted.
	uint8_t **detours;            // By instruction: the field of a side exit's jump, or NULL.
	struct link waiting_exits[2]; // Those that are yet to get the code that returns the cursor.
	unsigned waiting_count;
};

static inline struct asm_address in_context(size_t offset)
{
	return (struct asm_address){
		.base = NO_REG, .index = NO_REG, .segment = PREFIX_GS, .displacement = (int32_t)offset
	};
}

static inline uint32_t offset_of(const uint8_t *code)
{
	return (uint32_t)(code - store.base);
}

static inline void save_flags(struct assembler *as)
{
	asm_store(as, IN_CONTEXT(spill), RAX);
	asm_literal(as, "\x9f\x0f\x90\xc0"); // lahf; seto al
}

static inline void restore_flags(struct assembler *as)
{
	asm_literal(as, "\x04\x7f\x9e"); // add al, 127; sahf
	asm_load(as, RAX, IN_CONTEXT(spill));
}

// Compares without the flags. Given minus a limit, rcx becomes zero if the register has reached that.
static inline void emit_limit_test(struct assembler *as, unsigned reg)
{
	asm_lea(as, RCX, asm_indexed(reg, RCX, 0, 0));
	asm_literal(as, "\x48\x0f\xc9\x0f\xb6\xc9"); // bswap rcx; movzx ecx, cl
}

static inline bool is_conditional(const struct instruction *instruction)
{
	return instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_LOOP;
}

static inline bool is_indirect(const struct instruction *instruction)
{
	return instruction->flow == FLOW_INDIRECT_JUMP || instruction->flow == FLOW_INDIRECT_CALL ||
	       instruction->flow == FLOW_RETURN;
}

// Gives the id of a new path, from the trace's start through `last`.
static inline uint32_t add_path(struct emitter *emitter, const struct planned *last, bool leaves_trace)
{
	image->paths[emitter->next_path] = (struct cache_path){
		.first_step = emitter->trace->first_step,
		.module = emitter->trace->module,
		.step_count = last->step_end,
		.slot_count = last->slot_end,
		.leaves_trace = leaves_trace,
	};
	return emitter->next_path++;
}

// emit_links.c

void return_cursor(struct assembler *as, unsigned cursor);
// Adds a link whose stub is whatever was written to the cold code from `stub` on, then a call for help.
uint32_t add_link(struct link link, const uint8_t *stub);
// Makes the jump whose `field` has just been written leave the trace.
void link_exit(struct emitter *emitter, uint8_t *field, struct link link);
void emit_waiting_exits(struct emitter *emitter);
// Goes to the pc in rax, with rax and rcx spilled.
void emit_lookup(struct assembler *as);

// emit_entry.c

// Sets the trace's `code` and `entries`.
void emit_entry(struct emitter *emitter);

// emit_records.c

void emit_saves(struct emitter *emitter, bool after);
// Completes the record of the path that ends with the current instruction.
void complete_record(struct emitter *emitter, bool leaves_trace);

// emit_counts.c

// Adds the path of the whole trace, as its first.
void start_counting(struct emitter *emitter);
// These come before and after an instruction's own code.
void emit_count(struct emitter *emitter, unsigned position);
void emit_repeat_count(struct emitter *emitter);
// For a trace that ends in an indirect branch, once rcx is spilled.
void emit_indirect_count(struct emitter *emitter);
// For the path that leaves at the current instruction.
void emit_detour_count(struct emitter *emitter);
