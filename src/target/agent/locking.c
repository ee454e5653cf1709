// mlockall, for the program's memory alone: tare's is 16 MB a thread, nearly all of it never touched.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "target/agent/agent.h"

// /proc/self/maps. The buffer is small, as the stack may be a goroutine's.
struct map_reader {
	long file;
	int at, size;
	char buffer[64];
};

struct region {
	uint64_t start, size;
	bool is_own;
};

// A newline at the end.
static char next_character(struct map_reader *reader)
{
	if (reader->at >= reader->size) {
		reader->size = (int)sys(read, reader->file, reader->buffer, sizeof(reader->buffer));
		reader->at = 0;
	}
	return reader->size > 0 ? reader->buffer[reader->at++] : '\n';
}

static uint64_t read_address(struct map_reader *reader)
{
	uint64_t address = 0;
	for (char digit; (digit = next_character(reader)) >= '0';)
		address = address << 4 | (digit <= '9' ? digit - '0' : digit - 'a' + 10);
	return address;
}

static bool is_private_to_agent(uint64_t address)
{
	return (!agent->retired && address == block_address()) ||
	       (agent->has_scratch && address - (GS_BLOCK - PAGE_SIZE) <= PAGE_SIZE) ||
	       (agent->loose_scratch && address - (agent->loose_scratch - PAGE_SIZE) <= PAGE_SIZE) ||
	       address - agent_base < AGENT_SIZE || address == agent->annex ||
	       module_with_trampoline(address);
}

static bool next_region(struct map_reader *reader, struct region *region)
{
	static const char label[] = "/memfd:tare";
	region->start = read_address(reader);
	region->size = region->start ? read_address(reader) - region->start : 0;
	size_t matched = 0;
	for (char character; (character = next_character(reader)) != '\n';)
		if (label[matched])
			matched = character == label[matched] ? matched + 1 : 0;
	region->is_own = !label[matched] || is_private_to_agent(region->start);
	return region->size;
}

// As the kernel judges it, which leaves the vsyscall page out.
static bool is_within_limit(struct map_reader *reader)
{
	struct rlimit limit = { 0 };
	sys(getrlimit, RLIMIT_MEMLOCK, &limit);
	uint64_t total = 0;
	for (struct region region; next_region(reader, &region);)
		total += region.is_own || (int64_t)region.start < 0 ? 0 : region.size;
	sys(lseek, reader->file, 0, SEEK_SET);
	return total <= limit.rlim_cur;
}

static long lock_regions(struct map_reader *reader, int flags)
{
	// This touches no page, and has the kernel check the flags and the program's rights.
	long result = sys(mlockall, flags | MCL_ONFAULT);
	if (result && (result != -ENOMEM || !is_within_limit(reader)))
		return result;
	if (flags & MCL_FUTURE)
		sys(mlockall, flags & ~MCL_CURRENT);
	for (struct region region; next_region(reader, &region);)
		if (region.is_own)
			sys(munlock, region.start, region.size);
		else
			sys(mlock2, region.start, region.size, flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0);
	return 0;
}

void intercept_mlockall(struct registers *registers)
{
	int flags = (int)registers->rdi;
	agent->locks_mappings = flags & MCL_FUTURE;
	struct map_reader reader;
	reader.at = reader.size = 0;
	reader.file = flags & MCL_CURRENT && !agent->sandboxed
			      ? sys(open, "/proc/self/maps", O_RDONLY | O_CLOEXEC)
			      : -1;
	if (failed(reader.file))
		return;
	complete(registers, lock_regions(&reader, flags));
	sys(close, reader.file);
}
