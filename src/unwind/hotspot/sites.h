// sites.h: what each address in the code cache stands for and how to unwind from it, worked out once.
#pragma once

#include "unwind/hotspot/code_cache.h"
#include "unwind/hotspot/methods.h"

enum site_kind {
	SITE_COMPILED,
	SITE_DEOPTIMISED, // the return address was replaced, and the true one is in the frame
	SITE_STUB,
	SITE_BARRIER, // a virtual thread returns here to have more of its frames fetched from the heap
	SITE_ADAPTER, // moves arguments between compiled code and the interpreter
	// Parts of the interpreter.
	SITE_ENTRY,   // builds a method's frame; a native method runs here
	SITE_CALL,    // calls Java, or is returned to
	SITE_EXIT,    // takes the frame down
	SITE_BYTECODE // the rest
};

struct java_site {
	enum site_kind kind;
	struct frame_rule rules[2]; // to try in turn
	bool is_sure;               // HotSpot vouches for the first
	uint32_t original_pc_at;    // from rsp
	uint64_t entry;             // of a stub, if that is known
	struct sampled_site *line;

	uint64_t stamp_address; // of something that differs in any code that takes its place
	uint32_t stamp;
	struct freshness freshness;

	size_t depth;
	int64_t functions[]; // innermost first; all but the last are inlined
};

// Start with the caches' own first fields set.
struct java_sites {
	struct code_cache code;
	struct java_methods methods;
	struct map by_address;
};

// NULL if the code is gone, or the address is supposed to follow a call and does not. It lasts until the next
// call.
const struct java_site *java_site_at(struct java_sites *sites, uint64_t address, bool after_call);
void drop_java_sites(struct java_sites *sites);
