// build: g++ -O2 -g -std=c++17 {src} -o {out}
#include <cstdint>
#include <cstdio>
#include <new>
#include <vector>

#define FN extern "C" __attribute__((noipa))

struct alignas(128) wide {
	char bytes[256];
};

static void *volatile kept;
static volatile size_t too_much = SIZE_MAX / 4;

FN void with_new()
{
	kept = new char[1000];
	kept = new wide;
	kept = new (std::nothrow) long;
}

FN void with_delete()
{
	kept = new long;
	delete static_cast<long *>(kept);
	kept = new wide[2];
	delete[] static_cast<wide *>(kept);
	kept = nullptr;
}

FN void with_vector()
{
	static auto *numbers = new std::vector<int>;
	for (int i = 0; i < 1024; i++)
		numbers->push_back(i);
}

int main()
{
	for (int i = 0; i < 3; i++)
		try {
			kept = new char[too_much];
		} catch (const std::bad_alloc &) {
			puts("caught");
		}
	with_new();
	with_delete();
	with_vector();
}
