// Kernels that the compiler folds into main, with a library's code and a closure folded into them.
// build: g++ -O2 -g {src} -o {out}
#include <algorithm>
#include <array>

namespace grid
{
std::array<long, 1 << 16> cells;

inline __attribute__((always_inline)) void clear()
{
	for (auto i = 0UL; i < cells.size(); i += 8)
		*static_cast<volatile long *>(&cells[i]) = 0;
}

inline __attribute__((always_inline)) long sum(unsigned long step)
{
	long total = 0;
	auto add = [&](unsigned long i) { total += std::max(cells[i], total); };
	for (auto i = 0UL; i < cells.size(); i += step)
		add(i);
	return total;
}
} // namespace grid

int main(int argc, char **)
{
	grid::clear();
	__asm__ volatile("" : : : "memory");
	return static_cast<int>(grid::sum(argc * 16UL) + grid::sum(argc * 32UL));
}
