#include "fuzz.h"

#include <sys/mman.h>

#include "registry/fuzz_targets.h"

#define DECLARE(name) extern const struct fuzz_target name##_target;
EACH_FUZZ_TARGET(DECLARE)

const struct fuzz_target *fuzz_target_named(const char *name)
{
#define TRY_NAME(each)                                                                                       \
	if (name && !strcmp(name, #each))                                                                    \
		return &each##_target;
	EACH_FUZZ_TARGET(TRY_NAME)
#define QUOTE(each) " " #each
	fputs("fuzz: the targets are" EACH_FUZZ_TARGET(QUOTE) "\n", stderr);
	exit(2);
}

static uint64_t take_bytes(struct input *input, size_t count)
{
	uint64_t value = 0;
	for (size_t i = 0; i < count && input->size; i++, input->size--)
		value |= (uint64_t)*input->bytes++ << 8 * i;
	return value;
}

uint32_t take_below(struct input *input, uint32_t limit)
{
	return take_bytes(input, limit <= 1 << 8 ? 1 : limit <= 1 << 16 ? 2 : 4) % limit;
}

uint64_t take_number(struct input *input)
{
	uint32_t choice = take_below(input, 256);
	if (choice < 128)
		return choice % 8;
	if (choice < 176)
		return take_bytes(input, 1 << choice % 4);
	if (choice < 192)
		return -(uint64_t)(choice % 4);
	return (1ULL << choice % 64) + take_below(input, 3) - 1;
}

void scribble(struct input *input, void *region, size_t size)
{
	size_t width = 1 << take_below(input, 4);
	while (width > size)
		width /= 2;
	size_t at = take_below(input, size / width) * width;
	uint64_t value = take_number(input);
	memcpy((char *)region + at, &value, width);
}

int take_file(struct input *input)
{
	int fd = memfd_create("input", MFD_CLOEXEC);
	expect(pwrite(fd, input->bytes, input->size, 0) == (ssize_t)input->size);
	input->size = 0;
	return fd;
}

char *path_of_descriptor(int fd)
{
	return eformat("/proc/self/fd/%d", fd);
}

void fuzz_fail(const char *file, int line, const char *what)
{
	fprintf(stderr, "%s:%d: failed: %s\n", file, line, what);
	abort();
}
