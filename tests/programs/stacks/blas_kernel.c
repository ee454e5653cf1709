// As BLAS kernels are written: no unwind tables, an aligned buffer on the stack, and the old rsp in rbx.
#include <time.h>

void kernel(long rounds);
__asm__(".text\n.globl kernel\n.type kernel, @function\nkernel:\n"
	"	sub $24, %rsp\n"
	"	mov %rbx, (%rsp)\n"
	"	mov %rbp, 8(%rsp)\n"
	"	mov %rsp, %rbx\n"
	"	sub $40000, %rsp\n"
	"	and $-4096, %rsp\n"
	"	mov %rsp, %rbp\n"
	"1:	movq $0, (%rbp)\n"
	"	add $512, %rbp\n"
	"	cmp %rbx, %rbp\n"
	"	jb 1b\n"
	"2:	imul %rbp, %rbp\n"
	"	dec %rdi\n"
	"	jnz 2b\n"
	"	test %rdi, %rdi\n"
	"	jz 3f\n"
	"	.fill 5000, 1, 0x90\n"
	"3:	mov %rbx, %rsp\n"
	"	mov (%rsp), %rbx\n"
	"	mov 8(%rsp), %rbp\n"
	"	add $24, %rsp\n"
	"	ret\n"
	".size kernel, . - kernel");

// Its frame is found from rbp, which the kernel has saved.
static __attribute__((noipa, optimize("no-omit-frame-pointer"))) void multiply(void)
{
	while (clock() < CLOCKS_PER_SEC)
		kernel(1000000);
}

int main(void)
{
	multiply();
	return 0;
}
