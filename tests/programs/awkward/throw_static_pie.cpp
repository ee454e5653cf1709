// Exceptions on a thread, in an unusual build.
// build: g++ -O2 -g -static-pie -pthread {src} -o {out}
// calls: middle 200
#include <stdexcept>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <thread>
#include <unistd.h>
#define FN __attribute__((noipa))
static int cleaned;
struct Guard {
	~Guard()
	{
		cleaned++;
	}
};
extern "C" FN int thrower(int i)
{
	if (i & 1)
		throw std::runtime_error("odd");
	return i;
}
int (*volatile pointer)(int) = thrower;
extern "C" FN int middle(int i)
{
	Guard g;
	return pointer(i) + 1;
}
int main()
{
	int caught = 0;
	std::thread([&] {
		for (int i = 0; i < 200; i++)
			try {
				middle(i);
			} catch (std::exception &) {
				caught++;
			}
	}).join();
	printf("%d %d\n", caught, cleaned);
	return caught != 100 || cleaned != 200;
}
