// methods.h: Java methods, by the address of their Method.
#pragma once

#include "unwind/code.h"
#include "unwind/hotspot/vm.h"

// What was in use this recently has not been freed and replaced since: that takes a collection and more.
#define TRUSTED_FOR_S 0.25

struct java_method {
	int64_t function;
	char *path;
	uint64_t bytecodes;
	uint32_t code_size, line_table_size; // the table follows the bytecodes

	// To tell that its class is still loaded.
	uint64_t class, class_name;
	double checked_at;
};

// Start with the first two set.
struct java_methods {
	const struct vm *vm;
	struct codebook *book;
	struct map by_address;
};

// NULL if there is no method there. It lasts until the next call. `time` is the sample's.
const struct java_method *java_method_at(struct java_methods *methods, uint64_t address, double time);
// NULL if its class has no line numbers.
struct sampled_site *java_method_line(const struct java_methods *methods, const struct java_method *method,
				      uint32_t bytecode_index);
void drop_java_methods(struct java_methods *methods);
