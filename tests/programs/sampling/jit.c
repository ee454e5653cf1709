// build: gcc -O2 -g -fomit-frame-pointer {src} -o {out}
// Runs generated code with and without a frame pointer, names it only afterwards, and prints the map's path.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

// 1: dec %rdi; jnz 1b; ret
static const unsigned char leaf[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
// push %rbp; mov %rsp,%rbp; call *%rsi; pop %rbp; ret
static const unsigned char framed[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3 };

FUNCTION void helper(void)
{
	churn();
}

FUNCTION void run(void *code)
{
	for (double end = cpu_seconds() + 0.08; cpu_seconds() < end;)
		((void (*)(long, void (*)(void)))code)(200000, helper);
}

int main(void)
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(code, leaf, sizeof(leaf));
	memcpy(code + 64, framed, sizeof(framed));
	memcpy(code + 128, leaf, sizeof(leaf));
	mprotect(code, 4096, PROT_READ | PROT_EXEC);
	for (int i = 0; i < 3; i++)
		run(code + 64 * i);

	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");
	fprintf(map, "%lx 80 replaced\nnot a line\n%p 40 LFoo;::count down\r\n%lx 40 framed", (long)code,
		code, (long)code + 64);
	fclose(map);
	puts(path);
}
