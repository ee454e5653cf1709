#include "unwind/python/layout.h"

#include <string.h>

#include "binary/data_symbols.h"
#include "binary/loaded.h"

enum { OLDEST = 9, FIRST_TO_DESCRIBE_ITSELF = 13, NEWEST = 14, RELEASE_CANDIDATE = 0xc };

// Up to 3.12 these are offsetof() in CPython's headers. From 3.13 _PyRuntime starts with a table of offsets,
// _Py_DebugOffsets, and these are the places in that.
// clang-format off
static const uint16_t fields[PYTHON_FIELDS][NEWEST + 1 - OLDEST] = {
	//                         3.9  3.10  3.11  3.12  3.13  3.14
	[RUNTIME_INTERPRETERS] = {  32,   32,   40,   40,    5,    5 },
	[INTERPRETER_NEXT]     = {   0,    0,    0,    0,    8,    8 },
	[INTERPRETER_THREADS]  = {   8,    8,   16,   72,    9,    9 },
	[THREAD_NEXT]          = {   8,    8,    8,    8,   21,   24 },
	[THREAD_PTHREAD]       = { 176,  176,  152,  136,   24,   27 },
	[THREAD_FRAME]         = {  24,   24,   56,   56,   23,   26 },
	[C_FRAME_FRAME]        = {   0,    0,    8,    0,    0,    0 },
	[C_FRAME_PREVIOUS]     = {   0,    0,   16,    8,    0,    0 },
	[FRAME_PREVIOUS]       = {  24,   24,   48,    8,   29,   32 },
	[FRAME_CODE]           = {  32,   32,   32,    0,   30,   33 },
	[FRAME_INSTRUCTION]    = { 104,   96,   56,   56,   31,   34 },
	[FRAME_OWNER]          = {   0,    0,   68,   70,   33,   36 },
	[FRAME_CODE_COPY]      = {   0,    0,    0,    0,    0,   38 },
	[CODE_PATH]            = { 104,  104,  112,  112,   35,   40 },
	[CODE_NAME]            = { 112,  112,  128,  128,   37,   42 },
	[CODE_FIRST_LINE]      = {  40,   40,   72,   68,   39,   44 },
	[CODE_LINE_TABLE]      = { 120,  120,  136,  136,   38,   43 },
	[CODE_INSTRUCTIONS]    = {   0,    0,  184,  192,   43,   48 },
	[CODE_COPIES]          = {   0,    0,    0,    0,    0,   49 },
	[OBJECT_TYPE]          = {   8,    8,    8,    8,   45,   51 },
	[ASCII_HEADER_SIZE]    = {  48,   48,   48,   40,   70,   80 },
};
// clang-format on

static bool exports(const struct image *image, const char *function)
{
	uint64_t size;
	return image_export_named(image, function, &size);
}

bool image_is_python(const struct image *image)
{
	return exports(image, "PyEval_EvalFrameEx");
}

static uint64_t word_at(const struct image *image, uint64_t address)
{
	uint64_t word = 0;
	const uint8_t *bytes = image_bytes_at(image, address, sizeof(word));
	if (bytes)
		memcpy(&word, bytes, sizeof(word));
	return word;
}

// Before 3.11 only the functions that were new in it tell a version. Layouts change until the last beta.
static int minor_version(struct image *image)
{
	uint64_t address = image_data_symbol(image, "Py_Version");
	if (!address)
		return exports(image, "PyIter_Send") ? 10 : exports(image, "PyFrame_GetBack") ? 9 : 0;
	uint64_t version = word_at(image, address);
	return version >> 24 == 3 && (version >> 4 & 0xf) >= RELEASE_CANDIDATE ? (uint8_t)(version >> 16) : 0;
}

bool python_runtime_find(struct image *image, uint64_t bias, struct python_runtime *runtime)
{
	int minor = minor_version(image);
	uint64_t address = image_data_symbol(image, "_PyRuntime");
	bool describes_itself = minor >= FIRST_TO_DESCRIBE_ITSELF;
	// --with-trace-refs made every object longer.
	if (minor < OLDEST || minor > NEWEST || !address ||
	    (!describes_itself && exports(image, "PyModule_Create2TraceRefs")))
		return false;
	*runtime = (struct python_runtime){ bias + address, minor };
	for (size_t field = 0; field < PYTHON_FIELDS; field++) {
		uint16_t value = fields[field][minor - OLDEST];
		runtime->at[field] = describes_itself && value
					     ? word_at(image, address + value * sizeof(uint64_t))
					     : value;
	}
	return true;
}
