// heap.h: objects in the heap of V8, read from outside by the offsets that it exports for debuggers.
//
// Any object may have moved or died, so every pointer is checked for its type, and a failed read gives zeros.
#pragma once

#include "binary/image.h"

// Each is exported as v8dbg_NAME, perhaps followed by a type that changes from release to release.
#define EACH_V8_CONSTANT(X)                                                                                  \
	X(integer_shift, "SmiShiftSize")                                                                     \
	X(frame_marker, "off_fp_context")                                                                    \
	X(frame_function, "off_fp_function")                                                                 \
	X(frame_bytecode, "off_fp_bytecode_array")                                                           \
	X(map_type, "class_Map__instance_type__")                                                            \
	X(function_shared, "class_JSFunction__shared__")                                                     \
	X(shared_name, "class_SharedFunctionInfo__name_or_scope_info__")                                     \
	X(shared_script, "class_SharedFunctionInfo__script")                                                 \
	X(script_name, "class_Script__name__")                                                               \
	X(script_source, "class_Script__source__")                                                           \
	X(scope_local_count, "scopeinfo_idx_ncontextlocals")                                                 \
	X(scope_locals, "scopeinfo_idx_first_vars")                                                          \
	X(string_length, "class_String__length__")                                                           \
	X(string_body, "class_SeqOneByteString__chars__")                                                    \
	X(first_non_string, "FirstNonstringType")                                                            \
	X(function_type, "type_JSFunction__")                                                                \
	X(shared_type, "type_SharedFunctionInfo__")                                                          \
	X(scope_type, "type_ScopeInfo__")                                                                    \
	X(script_type, "type_Script__")                                                                      \
	X(bytecode_type, "type_BytecodeArray__")                                                             \
	X(code_type, "type_Code__")

struct v8_layout {
#define FIELD(field, name) int32_t field;
	EACH_V8_CONSTANT(FIELD)
#undef FIELD
	int32_t stream_type;  // of what holds machine code
	int32_t wrapper_type; // of what holds a SharedFunctionInfo; 0 before V8 13
};

struct v8_heap {
	struct v8_layout layout;
	int memory;       // the process's /proc/PID/mem
	struct map types; // by map
};

typedef VEC(uint16_t) utf16_t;

// False if a constant is missing, or pointers are compressed, as in Chromium.
bool v8_read_layout(const struct image *image, struct v8_layout *layout);

static inline bool v8_is_pointer(uint64_t word)
{
	return word % 8 == 1;
}

void v8_read(const struct v8_heap *heap, uint64_t object, int64_t offset, void *bytes, size_t size);
uint64_t v8_field(const struct v8_heap *heap, uint64_t object, int64_t offset);
// These two give -1 for what is no object.
int v8_type_by_map(struct v8_heap *heap, uint64_t map);
int v8_type(struct v8_heap *heap, uint64_t object);
bool v8_is_string(struct v8_heap *heap, uint64_t object);
// Its start, if it is longer; empty for what is no string.
utf16_t v8_string(struct v8_heap *heap, uint64_t string, size_t longest);
// The same in UTF-8, or NULL if it is empty. The caller frees it.
char *v8_text(struct v8_heap *heap, uint64_t string);
