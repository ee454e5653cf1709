#include "target/translator/loader.h"

#include <sys/param.h>
#include <sys/prctl.h>

enum { MAX_SEGMENTS = 128 };

struct elf {
	int fd;
	Elf64_Ehdr header;
	Elf64_Phdr segments[MAX_SEGMENTS];
	uint64_t bias;
};

static bool read_elf(struct elf *elf, int fd)
{
	Elf64_Ehdr *header = &elf->header;
	*elf = (struct elf){ .fd = fd };
	if (sys(SYS_pread64, fd, header, sizeof(*header)) != sizeof(*header) ||
	    !starts_with((const char *)header->e_ident, ELFMAG) || header->e_ident[EI_CLASS] != ELFCLASS64 ||
	    header->e_machine != EM_X86_64 || (header->e_type != ET_EXEC && header->e_type != ET_DYN) ||
	    header->e_phentsize != sizeof(Elf64_Phdr) || !header->e_phnum || header->e_phnum > MAX_SEGMENTS)
		return false;
	long bytes = header->e_phnum * (long)sizeof(Elf64_Phdr);
	return sys(SYS_pread64, fd, elf->segments, bytes, header->e_phoff) == bytes;
}

static const Elf64_Phdr *find_segment(const struct elf *elf, uint32_t type)
{
	for (unsigned i = 0; i < elf->header.e_phnum; i++)
		if (elf->segments[i].p_type == type)
			return &elf->segments[i];
	return NULL;
}

// The caller closes interpreter->fd.
static bool open_interpreter(const struct elf *program, struct elf *interpreter)
{
	const Elf64_Phdr *segment = find_segment(program, PT_INTERP);
	char path[PAGE_BYTES] = { 0 };
	if (segment->p_filesz >= sizeof(path) ||
	    sys(SYS_pread64, program->fd, path, segment->p_filesz, segment->p_offset) <= 0)
		return false;
	int fd = (int)sys(SYS_open, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd >= 0 && !read_elf(interpreter, fd)) {
		sys(SYS_close, fd);
		return false;
	}
	return fd >= 0;
}

bool loader_accepts(int fd)
{
	struct elf program, interpreter;
	if (!read_elf(&program, fd) || !find_segment(&program, PT_LOAD))
		return false;
	if (!find_segment(&program, PT_INTERP))
		return true;
	return open_interpreter(&program, &interpreter) && sys(SYS_close, interpreter.fd) == 0;
}

bool loader_needs_interpreter(int fd)
{
	struct elf program;
	return read_elf(&program, fd) && find_segment(&program, PT_INTERP);
}

static bool map_segment(const struct elf *elf, const Elf64_Phdr *segment)
{
	int protection = (segment->p_flags & PF_R ? PROT_READ : 0) |
			 (segment->p_flags & PF_W ? PROT_WRITE : 0) |
			 (segment->p_flags & PF_X ? PROT_EXEC : 0);
	uint64_t start = elf->bias + segment->p_vaddr, file_end = start + segment->p_filesz;
	uint64_t zero_start = page_floor(start), end = page_ceiling(start + segment->p_memsz);
	if (segment->p_filesz) {
		if (sys_failed(system_call(SYS_mmap, (long)zero_start, (long)(file_end - zero_start),
					   protection, MAP_PRIVATE | MAP_FIXED, elf->fd,
					   (long)page_floor(segment->p_offset))))
			return false;
		zero_start = page_ceiling(file_end);
		if (segment->p_memsz > segment->p_filesz && protection & PROT_WRITE)
			memset(as_pointer(file_end), 0, zero_start - file_end);
	}
	return zero_start >= end || !sys_failed(sys(SYS_mmap, zero_start, end - zero_start, protection,
						    MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS, -1));
}

// Claims the addresses of all the segments at once, and sets the bias.
static bool reserve_span(struct elf *elf)
{
	uint64_t low = UINT64_MAX, high = 0, alignment = PAGE_BYTES;
	for (const Elf64_Phdr *segment = elf->segments; segment < elf->segments + elf->header.e_phnum;
	     segment++) {
		if (segment->p_type != PT_LOAD)
			continue;
		uint64_t end = page_ceiling(segment->p_vaddr + segment->p_memsz);
		low = page_floor(segment->p_vaddr) < low ? page_floor(segment->p_vaddr) : low;
		high = end > high ? end : high;
		if (segment->p_align > alignment && !(segment->p_align & (segment->p_align - 1)))
			alignment = segment->p_align;
	}
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
	if (elf->header.e_type == ET_EXEC)
		return sys(SYS_mmap, low, high - low, PROT_NONE, flags | MAP_FIXED_NOREPLACE, -1) ==
		       (long)low;
	long span = sys(SYS_mmap, 0, high - low + alignment - PAGE_BYTES, PROT_NONE, flags, -1);
	elf->bias = ((span + alignment - 1) & -alignment) - low;
	return !sys_failed(span);
}

static bool map_elf(struct elf *elf)
{
	bool mapped = reserve_span(elf);
	for (unsigned i = 0; mapped && i < elf->header.e_phnum; i++)
		mapped = elf->segments[i].p_type != PT_LOAD || map_segment(elf, &elf->segments[i]);
	return mapped;
}

static uint64_t address_of_segment_table(const struct elf *elf)
{
	uint64_t offset = elf->header.e_phoff;
	for (const Elf64_Phdr *segment = elf->segments; segment < elf->segments + elf->header.e_phnum;
	     segment++)
		if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz)
			return elf->bias + segment->p_vaddr + offset - segment->p_offset;
	return elf->bias;
}

static void set_auxiliary(Elf64_auxv_t *entry, uint64_t type, uint64_t value)
{
	for (; entry->a_type != AT_NULL; entry++)
		if (entry->a_type == type)
			entry->a_un.a_val = value;
}

static uint64_t end_of_strings(char **strings, uint64_t end)
{
	for (; *strings; strings++)
		end = (uint64_t)*strings + text_length(*strings) + 1;
	return end;
}

// For /proc/self/auxv, stat and environ, and so that the heap follows a program that has fixed addresses.
static void tell_kernel(const struct elf *program, char **arguments, Elf64_auxv_t *auxiliary)
{
	struct prctl_mm_map map = {
		.start_code = UINT64_MAX,
		.start_stack = (uint64_t)(arguments - 1),
		.arg_start = (uint64_t)arguments[0],
		.auxv = (__u64 *)auxiliary,
		.exe_fd = -1, // Setting it takes privileges.
	};
	for (const Elf64_Phdr *segment = program->segments;
	     segment < program->segments + program->header.e_phnum; segment++) {
		uint64_t start = program->bias + segment->p_vaddr;
		if (segment->p_type != PT_LOAD)
			continue;
		if (segment->p_flags & PF_X) {
			map.start_code = MIN(map.start_code, start);
			map.end_code = start + segment->p_filesz;
		}
		map.start_data = start;
		map.end_data = start + segment->p_filesz;
		map.brk = page_ceiling(start + segment->p_memsz);
	}
	map.start_brk = map.brk = program->bias ? (uint64_t)sys(SYS_brk) : map.brk;
	map.env_start = map.arg_end = end_of_strings(arguments, map.arg_start);
	map.env_end = end_of_strings(arguments + (long)arguments[-1] + 1, map.env_start);
	do
		map.auxv_size += sizeof(*auxiliary);
	while (auxiliary++->a_type != AT_NULL);
	sys(SYS_prctl, PR_SET_MM, PR_SET_MM_MAP, &map, sizeof(map));
}

uint64_t loader_load(int fd, const char *name, char **arguments, Elf64_auxv_t *auxiliary)
{
	struct elf program, interpreter = { 0 };
	if (!read_elf(&program, fd) || !map_elf(&program))
		return 0;
	const struct elf *first = &program;
	if (find_segment(&program, PT_INTERP)) {
		if (!open_interpreter(&program, &interpreter) || !map_elf(&interpreter))
			return 0;
		sys(SYS_close, interpreter.fd);
		first = &interpreter;
	}
	const Elf64_Phdr *stack = find_segment(&program, PT_GNU_STACK);
	if (stack && stack->p_flags & PF_X) // The auxiliary vector lies near the top of the stack.
		sys(SYS_mprotect, page_floor((uint64_t)auxiliary), PAGE_BYTES,
		    PROT_READ | PROT_WRITE | PROT_EXEC | PROT_GROWSDOWN);
	set_auxiliary(auxiliary, AT_PHDR, address_of_segment_table(&program));
	set_auxiliary(auxiliary, AT_PHNUM, program.header.e_phnum);
	set_auxiliary(auxiliary, AT_ENTRY, program.bias + program.header.e_entry);
	set_auxiliary(auxiliary, AT_BASE, interpreter.bias);
	set_auxiliary(auxiliary, AT_EXECFN, (uint64_t)name);
	tell_kernel(&program, arguments, auxiliary);
	return first->bias + first->header.e_entry;
}
