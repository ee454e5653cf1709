#include "target/translator/incognito.h"

#include "target/translator/code_cache.h"
#include "target/translator/context.h"
#include "target/translator/mappings.h"
#include "target/translator/own_memory.h"

static bool is_list_of_mappings(uint64_t path)
{
	char text[64];
	long length = guest_copy_string(text, path, sizeof(text));
	return length > 0 && starts_with(text, "/proc/") &&
	       same_text(text + length - text_length("maps"), "maps");
}

// Not the translator's executable, whose data every thread may be writing to.
static bool is_of_own_library(const struct mapping *mapping)
{
	extern const char __executable_start[], _end[]; // NOLINT(bugprone-reserved-identifier)
	const char *start = as_pointer(mapping->start);
	return mapping->inode && mapping->permissions[3] == 'p' &&
	       own_span_from(mapping->start).start <= mapping->start &&
	       (start < __executable_start || start >= _end);
}

// Other threads may be running or reading it, so the copy takes its place in one step.
static void replace_with_copy(const struct mapping *mapping)
{
	const char *may = mapping->permissions;
	size_t bytes = mapping->end - mapping->start;
	long copy = sys(SYS_mmap, 0, bytes, PROT_READ | PROT_WRITE,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1);
	if (sys_failed(copy))
		return;
	sys(SYS_munlock, copy, bytes); // Under MCL_FUTURE it would count towards the program's limit.
	int protection = (may[0] == 'r' ? PROT_READ : 0) | (may[1] == 'w' ? PROT_WRITE : 0) |
			 (may[2] == 'x' ? PROT_EXEC : 0);
	if ((protection && !guest_copy(as_pointer(copy), as_pointer(mapping->start), bytes)) ||
	    sys(SYS_mprotect, copy, bytes, protection) ||
	    sys_failed(sys(SYS_mremap, copy, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, mapping->start)))
		sys(SYS_munmap, copy, bytes);
}

// The libraries' data changes only in a translation.
void incognito_before_open(uint64_t path)
{
	static bool is_done;
	static struct mappings list;
	if (!is_list_of_mappings(path))
		return;
	lock_acquire(&translation_lock);
	if (!is_done && (is_done = mappings_open(&list))) {
		for (struct mapping mapping; mappings_next(&list, &mapping);)
			if (is_of_own_library(&mapping))
				replace_with_copy(&mapping);
		mappings_close(&list);
	}
	lock_release(&translation_lock);
}
