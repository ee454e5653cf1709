// runtime.h: what tare knows of the runtimes that care how their stacks look.
#pragma once

#include "binary/symbols.h"
#include "wire/agent.h"

enum runtime {
	RUNTIME_NATIVE,
	RUNTIME_WALKS_STACKS, // its collector would meet a stub's address, so no call of it may be timed
	RUNTIME_GO,           // the same; and a function may start again, after its stack has grown
};

enum runtime runtime_of(struct image *image);
bool is_dynamic_loader(const struct image *image);
// The hook that the function needs for other calls to be timed safely, if any.
enum hook hook_for(const struct symbol *symbol);
// A piece of a function that the compiler moved away.
bool is_fragment(const struct symbol *symbol);
// Code that is not called as functions are, and must stay as it is.
bool is_glue(const struct symbol *symbol);
