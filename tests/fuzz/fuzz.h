// fuzz.h: targets/NAME.c defines NAME_target, which feeds any bytes to one of tare's readers and aborts if a
// property fails.
//
// A target for text takes its input as it is, and starts from seeds/NAME/. The others spend theirs on
// choices, so that random bytes get past the first check.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/memory.h"
#include "base/scope.h"
#include "profile/profile.h"

struct input {
	const uint8_t *bytes;
	size_t size;
};

struct fuzz_target {
	void (*run)(struct input *input);
	unsigned rounds; // of the seeded test
};

// Exits, with the list of names, if there is none of this name.
const struct fuzz_target *fuzz_target_named(const char *name);

// Each consumes a few bytes, and gives 0 once there are none.
uint32_t take_below(struct input *input, uint32_t limit);
// Most often small, or at the edge of some type's range.
uint64_t take_number(struct input *input);
// Overwrites one aligned field of the region with such a number.
void scribble(struct input *input, void *region, size_t size);

// The rest of the input in a file with no name.
int take_file(struct input *input);
// The caller frees it.
char *path_of_descriptor(int fd);

_Noreturn void fuzz_fail(const char *file, int line, const char *what);

#define expect(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
#define expect_success(call)                                                                                 \
	do {                                                                                                 \
		struct error *error_ = (call);                                                               \
		if (error_)                                                                                  \
			fuzz_fail(__FILE__, __LINE__, error_message(error_));                                \
	} while (0)

static inline void ignore_notice(const char *message)
{
}
