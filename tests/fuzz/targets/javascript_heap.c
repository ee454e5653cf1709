// Objects of V8's types that point at each other at random give some function or none, in bounded time.
#include "recording.h"
#include "unwind/v8/functions.h"

enum { OBJECTS = 32, FIELDS = 8, MAPS = 14 };

// Node 20's, but for the numbers of the types.
static const struct v8_layout layout = { 31, -8, -16, -32, 12,  24,  16,  32,  16,  8,   2,  3,
					 12, 16, 128, 200, 130, 131, 132, 133, 134, 135, 136 };
static const uint64_t types[MAPS] = { 999, 0, 8, 9, 10, 11, 13, 200, 130, 131, 132, 133, 134, 135 };

static uint64_t take_object(struct input *input, uint32_t first, uint32_t count)
{
	return 8ULL * FIELDS * (first + take_below(input, count)) + 1;
}

static void run(struct input *input)
{
	uint64_t heap[2 * OBJECTS][FIELDS] = { 0 };
	for (int i = 0; i < MAPS; i++)
		memcpy(heap[i], (uint64_t[]){ 1, types[i] << 32 }, 16);
	for (int i = MAPS; i < OBJECTS; i++)
		for (int field = 0; field < FIELDS; field++)
			heap[i][field] = !field                 ? take_object(input, 0, MAPS)
					 : take_below(input, 3) ? take_object(input, MAPS, OBJECTS - MAPS)
								: take_number(input) << 32;
	scoped(recording) struct session session;
	recording_open(&session);
	scoped(v8_functions) struct v8_functions functions = {
		{ layout, take_file(&(struct input){ (const uint8_t *)heap, sizeof(heap) }) },
		&session.unwinder.book
	};
	for (uint64_t object = 8ULL * FIELDS * MAPS + 1; object < sizeof(heap) / 2; object += 8ULL * FIELDS) {
		expect(v8_function_of_frame(&functions, object, object + 8ULL * FIELDS) >= 0);
		expect(v8_optimised_at(&functions, object + 20).frameless <= 16);
		free(v8_text(&functions.heap, object));
	}
}

const struct fuzz_target javascript_heap_target = { run, .rounds = 300 };
