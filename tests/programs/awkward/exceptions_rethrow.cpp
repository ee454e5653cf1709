// C++ exceptions cross several frames with destructors, are caught, rethrown and replaced.
// build: g++ -O2 -g {src} -o {out}
// calls: thrower 3000
// calls: descend 15000
// calls: relay 3000
// calls: release 15000
#include <cstdio>
#include <stdexcept>
#define FN extern "C" __attribute__((noipa))
static long released;
FN void release(int weight)
{
	released += weight;
}
struct Guard {
	int weight;
	~Guard()
	{
		release(weight);
	}
};
FN int thrower(int i)
{
	if (i % 3 == 1)
		throw std::runtime_error("one");
	if (i % 3 == 2)
		throw i;
	return i;
}
FN int descend(int depth, int i)
{
	Guard g{ depth + 1 };
	return 1 + (depth ? descend(depth - 1, i) : thrower(i));
}
FN int relay(int i)
{
	try {
		return descend(4, i);
	} catch (int v) {
		throw long(v) * 2;
	} catch (...) {
		throw;
	}
}
int main()
{
	long plain = 0, errors = 0, replaced = 0;
	for (int i = 0; i < 3000; i++) {
		try {
			plain += relay(i);
		} catch (const std::runtime_error &e) {
			errors += e.what()[0] == 'o';
		} catch (long v) {
			replaced += v;
		}
	}
	std::printf("plain %ld errors %ld replaced %ld released %ld\n", plain, errors, replaced, released);
	return !(plain == 1503500 && errors == 1000 && replaced == 3001000 && released == 45000);
}
