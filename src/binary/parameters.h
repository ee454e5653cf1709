// parameters.h: a function's parameters, and where each is when the function is entered, by DWARF.
#pragma once

#include "binary/image.h"

struct parameter {
	const char *name; // lives as long as the image; may be NULL
	enum { VALUE_OTHER, VALUE_SIGNED, VALUE_UNSIGNED, VALUE_FLOATING, VALUE_TEXT, VALUE_ADDRESS } kind;
	uint8_t size;    // of the value, in bytes
	uint8_t follows; // so many pointers lead from the parameter to it
	enum { PASSED_UNKNOWN, PASSED_IN_REGISTER, PASSED_IN_VECTOR, PASSED_ON_STACK } how;
	unsigned index; // among the calling convention's registers of that kind, or the words on the stack
};

typedef VEC(struct parameter) parameters_t;

// False if there is no debug information for the function that starts at `address`. The compiler may have
// given a clone, such as f.isra.0, any convention.
bool image_parameters(struct image *image, uint64_t address, bool is_clone, parameters_t *parameters);
// By the System V convention, where `earlier` parameters use the same kind of register.
void parameter_place_plainly(struct parameter *parameter, unsigned earlier);
