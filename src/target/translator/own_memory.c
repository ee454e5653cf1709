#include "target/translator/own_memory.h"

#include <link.h>
#include <sys/resource.h>

enum { MAX_SPANS = 4096 }; // Most are threads. Any beyond pass for the program's.

// A place is free while its start is 0, and is changed only by the owner of the mapping.
static struct {
	_Atomic uint64_t start, end;
} spans[MAX_SPANS];

static void note(uint64_t start, uint64_t end)
{
	for (uint32_t i = 0; i < MAX_SPANS; i++) {
		uint64_t unused = 0;
		if (atomic_load(&spans[i].start) ||
		    !atomic_compare_exchange_strong(&spans[i].start, &unused, start))
			continue;
		spans[i].end = page_ceiling(end);
		return;
	}
}

static int note_object(struct dl_phdr_info *object, size_t size, void *unused)
{
	for (const Elf64_Phdr *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
	     part++)
		if (part->p_type == PT_LOAD)
			note(page_floor(object->dlpi_addr + part->p_vaddr),
			     object->dlpi_addr + part->p_vaddr + part->p_memsz);
	return 0;
}

void own_memory_init(void)
{
	dl_iterate_phdr(note_object, NULL);
}

static void *give_up(long seed)
{
	sys(SYS_munmap, seed, PAGE_BYTES);
	return NULL;
}

// Under MCL_FUTURE a new mapping is locked, but one that grows from a page stays as it is.
static void *grow(long seed, size_t bytes)
{
	sys(SYS_munlock, seed, PAGE_BYTES);
	long address = sys(SYS_mremap, seed, PAGE_BYTES, bytes, MREMAP_MAYMOVE);
	if (sys_failed(address))
		return give_up(seed);
	note(address, address + bytes);
	return as_pointer(address);
}

void *own_map(size_t bytes, int protection, int flags, long fd)
{
	long seed = system_call(SYS_mmap, 0, PAGE_BYTES, protection, flags | MAP_NORESERVE, fd,
				fd < 0 ? (long)own_call_mark : 0);
	return sys_failed(seed) ? NULL : grow(seed, bytes);
}

// A copy of the first page grows and sheds its front. Under a limit on address space no stride is longer than
// the result, since the program's other threads may need the rest.
void *own_map_further(const void *shared, uint64_t offset, size_t bytes)
{
	struct rlimit limit = { 0 };
	sys(SYS_getrlimit, RLIMIT_AS, &limit);
	uint64_t longest = limit.rlim_cur == RLIM_INFINITY ? offset : page_ceiling(bytes);
	long seed = sys(SYS_mremap, shared, 0, PAGE_BYTES, MREMAP_MAYMOVE);
	if (sys_failed(seed))
		return NULL;
	for (uint64_t stride; (stride = longest < offset ? longest : offset); offset -= stride) {
		long grown = sys(SYS_mremap, seed, PAGE_BYTES, stride + PAGE_BYTES, MREMAP_MAYMOVE);
		if (sys_failed(grown))
			return give_up(seed);
		sys(SYS_munmap, grown, stride);
		seed = grown + (long)stride;
	}
	return grow(seed, bytes);
}

void own_unmap(void *start, size_t bytes)
{
	struct span gone = { (uint64_t)start, page_ceiling((uint64_t)start + bytes) };
	for (uint32_t i = 0; bytes && i < MAX_SPANS; i++) {
		bool is_head = spans[i].start == gone.start, is_tail = spans[i].end == gone.end;
		if (is_tail)
			spans[i].end = is_head ? 0 : gone.start;
		if (is_head)
			spans[i].start = is_tail ? 0 : gone.end;
		if (is_head || is_tail)
			break;
	}
	sys(SYS_munmap, start, bytes);
}

struct span own_span_from(uint64_t address)
{
	struct span lowest = { UINT64_MAX, UINT64_MAX };
	for (uint32_t i = 0; i < MAX_SPANS; i++)
		if (spans[i].end > address && spans[i].start < lowest.start)
			lowest = (struct span){ spans[i].start, spans[i].end };
	return lowest;
}
