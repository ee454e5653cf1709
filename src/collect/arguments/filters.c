#include "collect/arguments/filters.h"

#include <sys/user.h>

#include "wire/thread_block.h"
#include "x86/machine.h"

#define IN_PACE(number, field)                                                                               \
	(GS_BLOCK + offsetof(struct thread_block, paces) + (number) * sizeof(struct pace) +                  \
	 offsetof(struct pace, field))

enum { SAVED_RAX = 0x100 - 8, VOLUME = 0x100 - 16 }; // in the red zone
static void emit_countdown(struct filter *filter, uint32_t pace)
{
	emit(filter->code, 0x65, 0x48, 0x83, 0x2c, 0x25); // subq $1,%gs:LEFT
	emit_u32(filter->code, IN_PACE(pace, left));
	emit(filter->code, 1);
	filter_to_handler(filter, IF_LESS);
}

void emit_value_filter(struct filter *filter, uint32_t recipe)
{
	emit_countdown(filter, pace_number(false, recipe));
}

static void emit_load(struct code *code, unsigned position)
{
	static const enum x86_register registers[] = { RDI, RSI, RDX, RCX, R8, R9 };
	if (position > COUNT_OF(registers)) {
		emit(code, 0x48, 0x8b, 0x44, 0x24, 8 * (position - COUNT_OF(registers))); // mov N(%rsp),%rax
		return;
	}
	enum x86_register from = registers[position - 1];
	emit(code, 0x48 | (from >> 3) << 2, 0x89, 0xc0 | (from & 7) << 3); // mov %FROM,%rax
}

static void emit_leave_unless_below(struct filter *filter)
{
	emit(filter->code, 0x48, 0x8b, 0x44, 0x24, SAVED_RAX); // mov SAVED_RAX(%rsp),%rax
	filter_to_handler(filter, IF_NOT_BELOW);
}

static void emit_page_check(struct filter *filter, uint32_t page, unsigned position)
{
	emit_load(filter->code, position);
	emit(filter->code, 0x65, 0x48, 0x33, 0x04, 0x25); // xor %gs:PAGE,%rax
	emit_u32(filter->code, page);
	emit(filter->code, 0x48, 0x3d); // cmp $END,%rax
	emit_u32(filter->code, PAGE_SIZE - sizeof(int32_t) + 1);
	emit_leave_unless_below(filter);
}

void emit_shape_filter(struct filter *filter, uint32_t detail)
{
	union shape_recipe recipe = { detail };
	struct code *code = filter->code;
	uint32_t pace = pace_number(true, detail);
	emit(code, 0x65, 0x83, 0x3c, 0x25); // cmpl $1,%gs:GAP: with none, the pages may be 0
	emit_u32(code, IN_PACE(pace, gap));
	emit(code, 1);
	filter_to_handler(filter, IF_BELOW);
	emit(code, 0x48, 0x89, 0x44, 0x24, SAVED_RAX); // mov %rax,SAVED_RAX(%rsp)
	bool is_first = true;
	for (unsigned i = 0; i < SIZES; i++) {
		unsigned position = operand_position(recipe, i);
		if (!position)
			continue;
		if (recipe.form != BY_VALUE)
			emit_page_check(filter, IN_PACE(pace, pages) + i * sizeof(uint64_t), position);
		emit_load(code, position);
		emit(code, 0x8b, recipe.form == BY_VALUE ? 0xc0 : 0x00); // mov %eax,%eax or mov (%rax),%eax
		if (!is_first)
			emit(code, 0x48, 0x0f, 0xaf, 0x44, 0x24, VOLUME); // imul VOLUME(%rsp),%rax
		emit(code, 0x48, 0x89, 0x44, 0x24, VOLUME);               // mov %rax,VOLUME(%rsp)
		is_first = false;
	}
	if (is_first) {
		emit(code, 0xb8); // mov $1,%eax
		emit_u32(code, 1);
	}
	emit(code, 0x65, 0x48, 0x3b, 0x04, 0x25); // cmp %gs:LIMIT,%rax
	emit_u32(code, IN_PACE(pace, filter_limit));
	emit_leave_unless_below(filter);
	emit_countdown(filter, pace);
}
