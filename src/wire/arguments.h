// arguments.h: calls, counted by the values of their arguments. One table serves all processes of a
// recording.
//
// Rows are only ever added. The program can scribble on it, so both ends bound every index.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	MOST_ARGUMENT_ROWS = 1 << 14,
	ARGUMENT_SLOTS = 2 * MOST_ARGUMENT_ROWS,
	MOST_SUBJECTS = 1 << 11,
	EXACT_ROWS = 1000, // of one subject; then new values are grouped
	ARGUMENT_TEXT_SIZE = 56,
	PLAN_SLOTS = 1 << 12,
	OPERANDS = 4,
	SIZES = 3,             // the first operands
	LEAST_LARGE = 1 << 17, // a call of this volume or more is never thinned
	PACES = 3 * MOST_SUBJECTS,
};

// What counting costs, in nanoseconds; from bench/arguments.py.
enum { VALUE_NS = 50, SHAPE_NS = 100, CHECK_NS = 180, PASS_NS = 25, FILTER_NS = 2 };

enum argument_place { IN_REGISTER, IN_VECTOR_REGISTER, ON_STACK };

// The intercept's detail for HANDLER_ARGUMENT.
union argument_recipe {
	uint32_t bits;
	struct {
		uint32_t subject : 11;
		uint32_t place : 2, index : 7;
		uint32_t size : 4;    // in bytes
		uint32_t follows : 2; // so many pointers lead to the value
		uint32_t is_text : 1, is_signed : 1;
	};
};

// A routine of BLAS or LAPACK has operands. One of FFTW makes or executes a plan.
enum shape_form { BY_VALUE, BY_REFERENCE, BY_WIDE_REFERENCE, OF_PLAN };
enum plan_step { EXECUTES, EXECUTES_FROM_FORTRAN, PLANS_MANY, PLANS_GURU, PLANS_GURU64, OF_REAL_DATA = 16 };

// The intercept's detail for HANDLER_SHAPE.
union shape_recipe {
	uint32_t bits;
	struct {
		uint32_t subject : 11; // the same for a routine's C and Fortran interfaces
		uint32_t form : 2;
		// Four bits for each of m, n, k and a fourth: which argument it is, counting from 1; or 0.
		// For a plan, its enum plan_step.
		uint32_t operands : 16;
		uint32_t fourth_is_side : 1; // else it is the size of a workspace
	};
};

// 0 if the routine has no such operand.
static inline unsigned operand_position(union shape_recipe recipe, unsigned operand)
{
	return recipe.operands >> 4 * operand & 15;
}

// The product of a call's sizes.
static inline uint64_t shape_volume(union shape_recipe recipe, const uint64_t *values)
{
	uint64_t volume = recipe.form == OF_PLAN ? values[SIZES] / 2 : 1;
	for (unsigned i = 0; i < SIZES; i++)
		if (recipe.form == OF_PLAN ? values[i] : operand_position(recipe, i))
			volume *= values[i];
	return volume;
}

// Parameters, routines in C, and other routines are each thinned on their own.
static inline uint32_t pace_number(bool is_shape, uint32_t recipe)
{
	union shape_recipe shape = { recipe };
	return shape.subject + MOST_SUBJECTS * (!is_shape ? 0 : shape.form == BY_VALUE ? 1 : 2);
}

// A shape's fourth value. That of a plan is twice the number of transforms, plus 1 if they are real.
enum { SHAPE_PLAIN, SHAPE_ON_THE_RIGHT, SHAPE_ONLY_A_QUERY };

enum row_kind {
	ROW_EXACT,
	ROW_NEAR, // sizes that agree in their first three bits
	ROW_FAR,  // or in their first
	ROW_OTHERS,
	ROW_UNREADABLE,
};

struct argument_key {
	uint32_t recipe;
	uint8_t is_shape, kind, is_nested;
	uint8_t shard; // threads count in rows of their own while there is room
	union {
		uint64_t values[ARGUMENT_TEXT_SIZE / 8];
		char text[ARGUMENT_TEXT_SIZE];
	};
};

struct argument_row {
	struct argument_key key;
	uint64_t calls, cost_ns; // with those that the counted ones stand for
	uint64_t timed, ticks;
	uint64_t sums[OPERANDS]; // of the sizes, where they are grouped
};

struct plan_note {
	uint64_t plan, pid;
	uint64_t values[OPERANDS];
};

struct argument_table {
	uint32_t is_on, is_untimed;
	uint32_t row_count;  // may pass the limit
	uint32_t rest_ticks; // that are to pass for each nanosecond of counting; 0 if none are
	uint64_t lost;
	uint8_t was_thinned[PACES];
	uint32_t rows_of[2][MOST_SUBJECTS];
	uint32_t slots[ARGUMENT_SLOTS]; // a row's index plus one
	struct plan_note plans[PLAN_SLOTS];
	_Alignas(64) struct argument_row rows[MOST_ARGUMENT_ROWS];
};

// The rest is in a thread's block.

// One call is counted for itself and the `gap` before it.
struct pace {
	int64_t left;          // of the gap. The trampoline counts it down.
	uint64_t filter_limit; // it does so for volumes below this,
	uint64_t pages[SIZES]; // if each size that is passed by reference lies in its page here
	uint64_t counted_at;
	uint32_t gap, passes; // those of the gap that came to the handler
	uint32_t calls;       // up to a limit
	uint32_t limit : 31;  // calls of less volume are brief
	uint32_t nests : 1;   // it calls other routines, which must know
};

struct shape_thread {
	uint64_t outer_call; // the frame of the intercepted routine that is under way, or 0
	uint64_t outer_recipe;
	uint64_t readable_pages[4];
	int64_t debt_ns; // of counting, that the budget has not paid for
	uint64_t paid_until;
};
