// listing.h: what a recording would probe, found from the program's files without running it.
#pragma once

#include "collect/options.h"

struct listed_function {
	const char *name, *module;
	const char *probe;  // "timed", "counted" or "no"
	const char *reason; // why not more, or NULL
	size_t size;
};

typedef void function_visitor(void *context, const struct listed_function *function);

// Covers the executable and the libraries that it links to. Adds what the user should be told to `notices`.
struct error *list_functions(const char *executable, const struct record_options *options,
			     function_visitor *visit, void *context, strings_t *notices);
