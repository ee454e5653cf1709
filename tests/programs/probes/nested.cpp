// Sleeps in a recursion, on two threads, and prints the seconds that each function took by its own clock.
// build: g++ -O2 -g -pthread {src} -o {out}
#include <chrono>
#include <cstdio>
#include <thread>
#include <unistd.h>

#define FN __attribute__((noipa))

namespace work
{
FN int nap(int microseconds)
{
	return usleep(microseconds) + 1;
}

template <typename T> FN T recurse(T depth)
{
	T below = depth > 1 ? recurse(depth - 1) : 0;
	return below + nap(depth == 1 ? 30000 : 2000);
}

FN void never_called()
{
}
} // namespace work

int main()
{
	auto start = std::chrono::steady_clock::now();
	work::recurse(10);
	std::printf("%f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
	std::thread(work::nap, 1000).join();
}
