// Runs code whose file is gone or changed a moment later. With -DWORK=NAME it is one of the plug-ins.
// build: gcc -O2 -g -shared -fPIC -DWORK=first {src} -o first.so
// build: gcc -O2 -g -shared -fPIC -DWORK=second {src} -o second.so
// build: gcc -O2 -g -D_GNU_SOURCE {src} -o {out} -ldl
// lint: -D_GNU_SOURCE
#ifdef WORK

void WORK(long rounds)
{
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds));
}

#else

#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

static void *load_copy(const char *source)
{
	int to = creat("live.so", 0755);
	sendfile(to, open(source, O_RDONLY), NULL, 1 << 20);
	close(to);
	return dlopen("./live.so", RTLD_NOW);
}

static void use(void *library, const char *name, long rounds)
{
	((void (*)(long))dlsym(library, name))(rounds);
	dlclose(library);
}

// As a runtime does to get its code onto huge pages.
static void move_code(const void *function)
{
	void *page = (void *)((uintptr_t)function & -4096UL);
	void *copy = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	mprotect(memcpy(copy, page, 4096), 4096, PROT_READ | PROT_EXEC);
	mremap(copy, 4096, 4096, MREMAP_MAYMOVE | MREMAP_FIXED, page);
}

int main(void)
{
	use(load_copy("first.so"), "first", 1000);
	void *library = load_copy("second.so");
	unlink("live.so");
	use(library, "second", 2000);
	library = dlopen("./first.so", RTLD_NOW);
	move_code(dlsym(library, "first"));
	use(library, "first", 4000);
}

#endif
