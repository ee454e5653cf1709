// layout.h: where each version of CPython keeps what a stack is read from.
#pragma once

#include "binary/image.h"

// Offsets in bytes, but for the last. 0 where a version has no such field.
enum python_field {
	RUNTIME_INTERPRETERS,
	INTERPRETER_NEXT,
	INTERPRETER_THREADS,
	THREAD_NEXT,
	THREAD_PTHREAD,
	THREAD_FRAME, // in 3.11 and 3.12 a C frame, which points to that
	C_FRAME_FRAME,
	C_FRAME_PREVIOUS,
	FRAME_PREVIOUS,
	FRAME_CODE,
	FRAME_INSTRUCTION,
	FRAME_OWNER,     // in 3.11, whether C code called it
	FRAME_CODE_COPY, // without the GIL each thread runs its own copy of the instructions
	CODE_PATH,
	CODE_NAME,
	CODE_FIRST_LINE,
	CODE_LINE_TABLE,
	CODE_INSTRUCTIONS,
	CODE_COPIES,
	OBJECT_TYPE,
	ASCII_HEADER_SIZE,
	PYTHON_FIELDS
};

// The interpreter in one process.
struct python_runtime {
	uint64_t address; // of _PyRuntime
	int minor;        // as in 3.12
	uint16_t at[PYTHON_FIELDS];
};

bool image_is_python(const struct image *image);
// False for a version that cannot be read.
bool python_runtime_find(struct image *image, uint64_t bias, struct python_runtime *runtime);
