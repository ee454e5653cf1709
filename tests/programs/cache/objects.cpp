// Reads a known number of lines of each kind of object, through one function.
// build: g++ -O2 -g -pthread {src} -o {out}
#include <cstdlib>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#define FN extern "C" __attribute__((noipa))
#define KEPT(block)                                                                                          \
	({                                                                                                   \
		void *kept = (block);                                                                        \
		__asm__ volatile("" : "+r"(kept));                                                           \
		kept;                                                                                        \
	})

namespace grid
{
alignas(64) char global[64 * 1000];
}

FN void read_lines(const void *start, long lines)
{
	for (long i = 0; i < lines; i++)
		(void)((const volatile char *)start)[64 * i];
}

// After this, all lines miss.
FN void flush()
{
	alignas(64) static char filler[64 << 10];
	read_lines(filler, sizeof(filler) / 64);
}

static void visit(const void *start, long lines)
{
	flush();
	read_lines(start, lines);
}

FN void *wrapper(long lines)
{
	return KEPT(malloc(64 * lines));
}
FN void *one_caller()
{
	return KEPT(wrapper(2000));
}
FN void *other_caller()
{
	return KEPT(wrapper(3000));
}
FN void *cleared()
{
	return KEPT(calloc(64, 400));
}
FN void *reusing()
{
	return KEPT(malloc(64 * 400));
}
FN void *grown(void *block)
{
	return KEPT(realloc(block, 64 * 5000));
}
FN void *with_new()
{
	return KEPT(new char[64 * 600]);
}
FN void *mapped()
{
	return KEPT(mmap(nullptr, 64 * 7000, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}
FN void *before_fork()
{
	return KEPT(malloc(64 * 1100));
}

FN void *aligned()
{
	void *block;
	return posix_memalign(&block, 64, 64 * 800) ? nullptr : block;
}

FN void in_vector()
{
	std::vector<char> items(64 * 900);
	visit(items.data(), 900);
}

FN void on_stack(long lines)
{
	visit(__builtin_alloca(64 * lines), lines);
}

int main(int argc, char **argv)
{
	visit(grid::global, 1000);
	visit(one_caller(), 2000);
	visit(other_caller(), 3000);
	void *block = cleared();
	visit(block, 400);
	free(block);
	visit(block = reusing(), 300);
	visit(grown(block), 5000);
	visit(with_new(), 600);
	visit(mapped(), 7000);
	visit(aligned(), 800);
	in_vector();
	visit(mmap(nullptr, 64 * 1200, PROT_READ, MAP_SHARED, open(argv[1], O_RDONLY), 0), 1200);
	on_stack(1300);
	std::thread(on_stack, 1400).join();
	block = before_fork();
	if (!fork())
		visit(block, 1100), _exit(0);
	wait(nullptr);
}
