// runtime.h: what tare knows of particular runtimes, and of code that is not as functions are.
#pragma once

#include "binary/symbols.h"
#include "wire/agent.h"

enum runtime {
	RUNTIME_NATIVE,
	RUNTIME_GO, // it moves stacks, and a function may start again after its stack has grown
};

enum runtime runtime_of(struct image *image);
bool is_dynamic_loader(const struct image *image);
// Its C library and loader in one.
bool is_musl(const struct image *image);
// Whether a signal handler of its may switch to another stack, and leave the interrupted one anywhere.
bool may_park_threads(struct image *image);
// The same, by way of the C library. This one is quick.
bool imports_context_switch(const struct image *image);
// Whether it has a `wrgsbase`, judging by its bytes alone.
bool seems_to_write_gs(const struct image *image);
// The functions that get a hook, so that unwinders find their way through a trampoline.
extern const char *const hook_names[];
bool is_hooked(const struct symbol *symbol);
// It is in every module, runs once and ends in a jump: timing it would cost a stop of the program.
bool is_startup_helper(const struct symbol *symbol);
// V8 moves its built-in functions, as one block, next to the code that it compiles.
bool is_copied_by_runtime(const struct symbol *symbol);
// One that C keeps for the compiler and its library.
bool has_reserved_name(const struct symbol *symbol);
// A piece of a function that the compiler moved away.
bool is_fragment(const struct symbol *symbol);
// Code that is not called as functions are, and must stay as it is.
bool is_glue(const struct symbol *symbol);
