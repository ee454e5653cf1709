// moved_code copy|file|drop: replaces the pages of its own code halfway through its calls: by a copy, as for
// huge pages; by the file's; or by giving them back to the kernel.
// build: gcc -O2 -shared -fPIC -DLIBRARY {src} -o {out}.so
// build: gcc -O2 -g {src} {out}.so -o {out}
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

void replace_code(char *how);

#ifdef LIBRARY
static int replace(struct dl_phdr_info *program, size_t unused, void *how)
{
	const Elf64_Phdr *segment = program->dlpi_phdr;
	while (!(segment->p_flags & PF_X))
		segment++;
	char *code = (char *)(program->dlpi_addr + segment->p_vaddr);
	size_t size = segment->p_memsz;
	if (!strcmp(how, "drop"))
		return madvise(code, size, MADV_DONTNEED) ? -1 : 1;
	if (!strcmp(how, "file"))
		return mmap(code, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED,
			    open("/proc/self/exe", O_RDONLY), (off_t)segment->p_offset) == code;
	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(copy, code, size);
	if (mmap(code, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != code)
		return -1;
	memcpy(code, copy, size);
	return mprotect(code, size, PROT_READ | PROT_EXEC) ? -1 : 1;
}

void replace_code(char *how)
{
	printf("%d\n", dl_iterate_phdr(replace, how));
}
#else
__attribute__((noipa)) unsigned long grind(unsigned long x)
{
	for (long i = 0; i < 1000000; i++)
		x = (x ^ x >> 29) * 0x9e3779b97f4a7c15UL + i;
	return x;
}

int main(int count, char **arguments)
{
	unsigned long x = 1;
	for (int i = 0; i < 200; i++) {
		if (i == 100)
			replace_code(arguments[1]);
		x = grind(x);
	}
	printf("%lx\n", x);
}
#endif
