// emitter.h: what the parts of emit.h share.
//
// A trace looks like this, with the program's own instructions in the middle:
//
//	...; jrcxz poll                    is there room for a record?
//	mov [r11 + 8], rdi                 a register, just before an address first needs it
//	...
//	mov dword [r11], PATH              at each exit: complete the record,
//	lea r11, [r11 + 16]
//	jne next                           and go straight on to the next trace
//
// When only instructions are counted, r11 points to a bank of counters instead, and each run of instructions
// up to an exit has one `inc qword [r11 + 8 * PATH]`, at a place where the flags are about to be set anew.
//
// Nothing here touches the program's stack beyond what the program does. The flags are the program's at
// every exit and fault, even where it is about to overwrite them: a signal handler may look, or change the
// code. Every added access is aligned, since the program may have turned alignment checks on.
#pragma once

#include "target/translator/emit.h"
#include "target/translator/recorder.h"

#define IN_CONTEXT(field) in_context(offsetof(struct context, field))

struct emitter {
	struct assembler *as;
	const struct plan *plan;
	const struct planned *planned;
	struct location *location;
	struct trace *trace;
	uint32_t next_path;
	unsigned advanced;
	unsigned path_end, counts_at; // Instructions, when only those are counted.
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

static inline bool has_side_exit(const struct planned *planned)
{
	return planned->instruction.flow == FLOW_BRANCH || planned->instruction.flow == FLOW_LOOP;
}

// emit_links.c

// Adds a link whose stub is whatever was written to the cold code from `stub` on, then a call for help.
uint32_t add_link(struct link link, const uint8_t *stub);
uint32_t jump_through(struct assembler *as, struct link link);
// Goes to the pc in rax, with rax and rcx spilled.
void emit_lookup(struct assembler *as);

// emit_entry.c

// It lies just before the entry, since jrcxz has only a short form.
const uint8_t *emit_poll_exit(struct assembler *as, uint64_t pc);
void emit_entry(struct emitter *emitter, const uint8_t *poll_exit);
void return_cursor(struct emitter *emitter);

// emit_records.c

void emit_saves(struct emitter *emitter, bool after);
// Completes the record of the path that ends with the current instruction.
void complete_record(struct emitter *emitter, bool leaves_trace);

// emit_counts.c

// These come before and after the instruction's own code.
void emit_count(struct emitter *emitter, unsigned position);
void emit_repeat_count(struct emitter *emitter);
