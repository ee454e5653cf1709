// methods.h: Java methods, by the address of their Method.
#pragma once

#include "unwind/code.h"
#include "unwind/hotspot/freshness.h"

struct java_method {
	int64_t function;
	char *path;
	uint64_t bytecodes;
	uint32_t code_size, line_table_size; // the table follows the bytecodes

	// To tell that its class is still loaded.
	uint64_t class, class_name;
	struct freshness freshness;
};

// Start with the first three set.
struct java_methods {
	const struct vm *vm;
	const struct vm_moment *moment;
	struct codebook *book;
	struct map by_address;
};

// NULL if there is no method there, or the sample may have seen another. It lasts until the next call.
const struct java_method *java_method_at(struct java_methods *methods, uint64_t address);
// NULL if its class has no line numbers.
struct sampled_site *java_method_line(const struct java_methods *methods, const struct java_method *method,
				      uint32_t bytecode_index);
void drop_java_methods(struct java_methods *methods);
