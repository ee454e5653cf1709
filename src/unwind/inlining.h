// inlining.h: the calls that a compiler inlined at each sampled address, as rows of `inlined_copy`.
//
// A walk gives only the frames that are on the stack. These are added when the stack gets its row.
#pragma once

#include "unwind/inline_reader.h"

struct call_stack;
struct sampled_site;

// Start with the first two.
struct inlining {
	struct profile *profile;
	bool reads_system_files;      // the separate debug files of what is under /usr
	double rest;                  // see inline_reader_pace(); anybody may set it
	struct inline_reader *reader; // once a large module needs it
	struct map modules;           // by struct image_code
	struct map copies, origins;   // the rows of each by those of the other
};

// Fills in site->inlined and gives true, or has it looked up and gives false until inlining_collect() has it.
bool inlining_resolve(struct inlining *inlining, struct sampled_site *site);
// The same for all frames.
bool inlining_resolve_stack(struct inlining *inlining, const struct call_stack *stack);
// See inline_reader_answers().
void inlining_collect(struct inlining *inlining, double patience);
// The row that stands for `function` where a virtual machine has inlined it.
int64_t inlining_copy(struct inlining *inlining, int64_t function);
int64_t inlining_origin(const struct inlining *inlining, int64_t copy);
void drop_inlining(struct inlining *inlining);
