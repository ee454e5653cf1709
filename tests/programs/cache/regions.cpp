// regions MODE: spins for known lengths inside and outside of regions. A round of spin() is 2 instructions.
// build: g++ -O2 -g -pthread {src} -o {out}
#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <valgrind/callgrind.h>

#define FN __attribute__((noipa))
#define CACHEGRIND(number)                                                                                   \
	VALGRIND_DO_CLIENT_REQUEST_STMT(VG_USERREQ_TOOL_BASE('C', 'G') + (number), 0, 0, 0, 0, 0)

extern "C" FN void spin(long rounds)
{
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds));
}

static jmp_buf escape;

namespace bench
{
FN void excluded()
{
	spin(7000000);
	__asm__ volatile("");
}

FN void measured(int depth, int ending)
{
	spin(1000);
	if (depth)
		measured(depth - 1, ending);
	else if (ending == 1)
		throw 1;
	else if (ending == 2)
		longjmp(escape, 1);
	else
		excluded();
	spin(1000);
}
} // namespace bench

static void toggles()
{
	bench::measured(4, 0); // 10,000 rounds
	spin(5000000);
	try {
		bench::measured(4, 1); // 5,000
	} catch (int) {
		spin(5000000);
	}
	if (!setjmp(escape))
		bench::measured(4, 2); // 5,000
	spin(5000000);
	std::thread([] { spin(5000000), bench::measured(0, 0); }).join(); // 2,000
}

static void requests()
{
	spin(5000000);
	CALLGRIND_START_INSTRUMENTATION;
	spin(1000);
	CALLGRIND_TOGGLE_COLLECT;
	spin(5000000);
	CALLGRIND_TOGGLE_COLLECT;
	std::thread(spin, 20000).join();
	CALLGRIND_STOP_INSTRUMENTATION;
	spin(5000000);
	CACHEGRIND(0);
	if (!fork())
		spin(300000), _exit(0);
	wait(nullptr);
	CACHEGRIND(1);
	spin(5000000);
}

static void dumps()
{
	spin(5000000);
	CALLGRIND_ZERO_STATS;
	spin(100000);
	CALLGRIND_DUMP_STATS_AT("first");
	spin(5000000);
	CALLGRIND_ZERO_STATS;
	spin(200000);
	CALLGRIND_DUMP_STATS;
	spin(400000);
}

int main(int argc, char **argv)
{
	(!strcmp(argv[1], "toggles") ? toggles : !strcmp(argv[1], "requests") ? requests : dumps)();
	printf("%d %lu\n", (int)RUNNING_ON_VALGRIND,
	       (unsigned long)VALGRIND_DO_CLIENT_REQUEST_EXPR(77, 0x12345678, 0, 0, 0, 0, 0));
}
