// Generated code is rewritten at the same address, first by toggling page protection and then in a
// page that stays writable and executable.
// build: gcc -O2 -g {src} -o {out}
// calls: emit 200
// calls: invoke 10000
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#define FN __attribute__((noipa))
FN void emit(unsigned char *at, int k)
{
	static const unsigned char add[] = { 0x8d, 0x87 },
				   mul[] = { 0x69, 0xc7 }; // lea k(%rdi),%eax / imul $k,%edi,%eax
	memcpy(at, k & 1 ? mul : add, 2);
	memcpy(at + 2, &k, 4);
	at[6] = 0xc3;
}
FN int invoke(void *code, int x)
{
	return ((int (*)(int))code)(x) + 1;
}
int main(void)
{
	unsigned char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int good[2] = { 0, 0 };
	for (int k = 0; k < 200; k++) {
		if (k <= 100 && mprotect(page, 4096, PROT_READ | PROT_WRITE | (k == 100 ? PROT_EXEC : 0)))
			return 2;
		emit(page, k);
		if (k < 100 && mprotect(page, 4096, PROT_READ | PROT_EXEC))
			return 2;
		for (int x = 0; x < 50; x++)
			good[k / 100] += invoke(page, x) == (k & 1 ? x * k : x + k) + 1;
	}
	printf("toggled %d writable %d\n", good[0], good[1]);
	return !(good[0] == 5000 && good[1] == 5000);
}
