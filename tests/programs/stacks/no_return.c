// build: gcc -O2 -fno-omit-frame-pointer -rdynamic -s {src} -o {out}
// Stripped code without tables, whose call that never returns is followed by another function. The top of its
// frame holds what looks like a return address.
#include <time.h>

void routine(long rounds, void *stale);
__asm__(".text\nroutine:\n"
	"	push %rbp\n"
	"	mov %rsp, %rbp\n"
	"	push %rsi\n"
	"	push %rsi\n"
	"1:	imul %rax, %rax\n"
	"	dec %rdi\n"
	"	jnz 1b\n"
	"	js 2f\n"
	"	leave\n"
	"	ret\n"
	"2:	call abort@PLT\n"
	"	xor %eax, %eax\n"
	"	ret");

static __attribute__((noipa)) void *return_address(void)
{
	return __builtin_return_address(0);
}

__attribute__((noipa)) void bystander(void **stale)
{
	*stale = return_address();
}

__attribute__((noipa)) void caller(void *stale)
{
	while (clock() < CLOCKS_PER_SEC / 3)
		routine(1000000, stale);
}

int main(void)
{
	void *stale;
	bystander(&stale);
	caller(stale);
	return 0;
}
