// build: gcc -O2 -rdynamic -s {src} -o {out}
// As image and video codecs are written: no unwind tables, no symbol, and the old rsp on the aligned stack.
#include <time.h>

void routine(long rounds);
__asm__(".text\nroutine:\n"
	"	push %rbp\n"
	"	mov %rsp, %rax\n"
	"	sub $8, %rsp\n"
	"	and $-256, %rsp\n"
	"	mov %rax, (%rsp)\n"
	"	mov %rsp, %rbp\n"
	"	sub $512, %rsp\n"
	"1:	imul %rax, %rax\n"
	"	dec %rdi\n"
	"	jnz 1b\n"
	"	mov %rbp, %rsp\n"
	"	pop %rsp\n"
	"	pop %rbp\n"
	"	ret");

__attribute__((noipa)) void encode(void)
{
	while (clock() < CLOCKS_PER_SEC / 3)
		routine(1000000);
}

int main(void)
{
	encode();
	return 0;
}
