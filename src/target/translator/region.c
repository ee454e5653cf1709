#include "target/translator/region.h"

#include "target/translator/image.h"
#include "target/translator/mappings.h"

#include <sys/param.h>

enum {
	MAX_REGIONS = 4096,
	ALIAS_BITS = 1 << 16,
	// A JIT compiler that flips the protection of a page should not lose all of its code each time.
	GENERATED_CODE_WINDOW = 64 << 10,
};

#define VSYSCALL_PAGE 0xffffffffff600000 // The kernel emulates it, and it cannot be read.

static struct region regions[MAX_REGIONS];
static uint32_t region_count, last_found;
static uint8_t
	aliased_files[ALIAS_BITS / NBBY]; // By the low bits of the inode. A collision costs only speed.

// Gives the first mapping that ends above `address`, or the last one. False if the list cannot be read.
static bool read_mapping(uint64_t address, struct mapping *mapping)
{
	static struct mappings list;
	*mapping = (struct mapping){ 0 };
	if (!mappings_open(&list))
		return false;
	while (mapping->end <= address && mappings_next(&list, mapping))
		;
	mappings_close(&list);
	return mapping->end != 0;
}

// Without /proc, or with no descriptor to spare, a readable page passes for code that may change.
static struct mapping guess_mapping(uint64_t address)
{
	char byte;
	bool readable = guest_copy(&byte, as_pointer(address), 1);
	return (struct mapping){ .start = page_floor(address),
				 .end = page_floor(address) + PAGE_BYTES,
				 .permissions = readable ? "rwxp" : "---p",
				 .path = "" };
}

static bool is_unlinked(const char *path)
{
	static const char suffix[] = " (deleted)";
	size_t length = text_length(path);
	return length >= sizeof(suffix) && same_text(path + length - (sizeof(suffix) - 1), suffix);
}

// A program may move its code to other memory in the same place, as for huge pages.
static bool may_have_names(const struct mapping *mapping, uint64_t address)
{
	if (mapping->path[0] == '/' && !(is_unlinked(mapping->path) && mapping->permissions[3] == 's'))
		return true;
	return same_text(mapping->path, "[vdso]") || image_had_file_at(address);
}

static void narrow_to_window(struct region *region, uint64_t address)
{
	uint64_t window = address & -(uint64_t)GENERATED_CODE_WINDOW;
	if (region->start < window)
		region->start = window;
	if (region->end > window + GENERATED_CODE_WINDOW)
		region->end = window + GENERATED_CODE_WINDOW;
}

static struct region *add_region(struct thread *thread, uint64_t address, bool *full)
{
	struct mapping mapping;
	if (!read_mapping(address, &mapping))
		mapping = guess_mapping(address);
	const char *may = mapping.permissions;
	if (address < mapping.start || address >= mapping.end || may[2] != 'x' || address >= VSYSCALL_PAGE)
		return NULL;
	// An unlinked file is most often a memfd, which another process may have mapped to write code into.
	bool unlinked = is_unlinked(mapping.path);
	bool named = may_have_names(&mapping, address);
	struct region region = {
		.start = mapping.start,
		.end = mapping.end,
		.inode = mapping.inode,
		.is_volatile = may[1] == 'w' || may[3] == 's' || unlinked ||
			       (mapping.inode && isset(aliased_files, mapping.inode % ALIAS_BITS)),
	};
	if (!named && !region.is_volatile)
		narrow_to_window(&region, address);
	int32_t module = named ? image_add_module(&mapping, &thread->new_module) : CACHE_NO_MODULE;
	if (region_count == MAX_REGIONS || module < 0) {
		*full = true;
		return NULL;
	}
	region.module = (uint16_t)module;
	last_found = region_count++;
	regions[last_found] = region;
	return &regions[last_found];
}

static bool holds(uint32_t index, uint64_t address)
{
	return index < region_count && regions[index].start <= address && address < regions[index].end;
}

struct region *region_find(struct thread *thread, uint64_t address, bool *full)
{
	if (holds(last_found, address))
		return &regions[last_found];
	for (last_found = 0; last_found < region_count; last_found++)
		if (holds(last_found, address))
			return &regions[last_found];
	return add_region(thread, address, full);
}

const struct region *region_of_file(uint64_t inode)
{
	for (uint32_t i = 0; i < region_count; i++)
		if (regions[i].inode == inode)
			return &regions[i];
	return NULL;
}

void region_note_alias(uint64_t inode)
{
	setbit(aliased_files, inode % ALIAS_BITS);
}

bool region_forget_one(uint64_t start, uint64_t end, uint32_t *traces)
{
	for (uint32_t i = 0; i < region_count; i++) {
		if (regions[i].start < end && start < regions[i].end + regions[i].overhangs) {
			*traces = regions[i].traces;
			regions[i] = regions[--region_count];
			return true;
		}
	}
	return false;
}

void region_forget_all(void)
{
	region_count = 0;
}
