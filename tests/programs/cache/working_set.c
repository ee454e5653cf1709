// Goes round 1 MiB twenty times, and a skewed 4 MiB at random.
#include <stdio.h>

enum { LINE = 64, LINES = (1 << 20) / LINE };

static _Alignas(LINE) volatile char lines[4 * LINES][LINE];

__attribute__((noipa)) static void go_round(void)
{
	for (int round = 0; round < 20; round++)
		for (int i = 0; i < LINES; i++)
			lines[i][0]++; // the hot line
}

__attribute__((noipa)) static unsigned jump_about(void)
{
	unsigned state = 1, sum = 0;
	for (int i = 0; i < 300000; i++) {
		state = state * 1664525 + 1013904223;
		unsigned value;
		__builtin_memcpy(&value, (const char *)lines + (state >> 11 >> state % 8), sizeof(value));
		if (state & 1 << 20)
			__asm__ volatile("add %1, %0" : "+r"(sum) : "r"(value));
	}
	return sum;
}

int main(int argc, char **argv)
{
	go_round();
	printf("%u\n", argc > 1 ? jump_about() : 0);
}
