// The program rewrites a constant in functions at every alignment.
// build: gcc -O2 -g {src} -o {out}
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#define FN __attribute__((noipa))
__asm__(".text\n.p2align 6\ntable:\n.irp "
	"n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
	".type f\\n,@function\nf\\n: mov $1,%eax\nret\n.size f\\n,6\n.endr\n");
extern char table[];
int main(void)
{
	int sum = 0;
	for (int i = 0; i < 32; i++)
		sum += ((int (*)(void))(table + 6 * i))();
	if (mprotect((void *)((long)table & -4096), ((long)table & 4095) + 192,
		     PROT_READ | PROT_WRITE | PROT_EXEC))
		return 2;
	for (int i = 0; i < 32; i++)
		memcpy(table + 6 * i + 1, &(int){ 2 }, 4);
	for (int i = 0; i < 32; i++)
		sum += ((int (*)(void))(table + 6 * i))();
	printf("%d\n", sum);
	return sum != 96;
}
