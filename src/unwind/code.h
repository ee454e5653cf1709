// code.h: what is known of each address that a sample has touched: its function and how to unwind from it.
//
// Each address is worked out once for all processes, so memory follows the size of the program.
#pragma once

#include "binary/frame_table.h"
#include "binary/unwind.h"
#include "follow/modules.h"
#include "unwind/roles.h"
#include "unwind/spans.h"

struct sampled_site {
	struct frame_rule rule;
	int64_t function; // its row; for an outlined piece, that of the function that it came from
	struct module *module;
	const struct symbol *symbol; // likewise; NULL if it has none that could be probed
	bool is_piece;
	enum role role;
	int64_t file; // these two only if a language gave them; else the debug information has them
	int line;
	uint32_t samples; // that ended here
	double self_s;
	uint32_t calling_samples; // that ended in native code which this line had called
	double calling_s;

	struct image_code *code; // NULL for a language's
	uint64_t address;
	enum { INLINING_UNASKED, INLINING_ASKED, INLINING_KNOWN } inlining; // see inlining.h
	uint32_t inlined_count;
	int64_t *inlined; // outermost first
};

struct image_code {
	struct image *image;
	struct module *module; // NULL for tare's own code, which is unwound but never named
	bool has_no_language;  // none knows it for its runtime
	struct unwind_tables tables;
	struct frame_table extents;
	spans_t scanned_extents; // if that is empty
	struct map sites;        // by address
	struct map functions;    // by address: what all sites in each have in common
};

struct code_address {
	bool is_mapped;
	struct image_code *code; // NULL for code that is not from an ELF file
	uint64_t address;        // in that file
};

// Functions that stand for something else.
enum pseudo {
	PSEUDO_KERNEL,
	PSEUDO_TRUNCATED,
	PSEUDO_UNKNOWN,
	PSEUDO_UNSAMPLED,
	PSEUDO_UNNAMED_JIT,
	PSEUDO_COUNT
};

// Start with { .profile = profile }.
struct codebook {
	struct profile *profile;
	struct map by_image;
	int64_t pseudo[PSEUDO_COUNT];
	struct map source_modules; // by the hash of a path: the row
	struct map source_lines;   // by function, file and line: struct sampled_site
	struct map pollers;        // the rows of a runtime's functions that were seen to call one that waits
};

struct image_code *codebook_module(struct codebook *book, struct module *module);
struct image_code *codebook_own_image(struct codebook *book, struct image *image);
int64_t codebook_pseudo(struct codebook *book, enum pseudo which);
int64_t codebook_jit_function(struct codebook *book, const char *name);
// A function of an interpreter's or a virtual machine's; see the table module_language.
int64_t codebook_source_function(struct codebook *book, const char *language, const char *path,
				 int first_line, const char *name);
// For call_stack.leaf.
struct sampled_site *codebook_source_line(struct codebook *book, int64_t function, const char *path,
					  int line);
void drop_codebook(struct codebook *book);

// `address` is the file's own.
struct sampled_site *code_site(struct image_code *code, uint64_t address);
// Whether the instruction before the file's own `address` is a call, and to where; 0 for an indirect one.
bool code_follows_call(const struct image_code *code, uint64_t address, uint64_t *target);
