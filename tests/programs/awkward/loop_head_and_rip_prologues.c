// Functions whose first five bytes hold a loop head, a rip-relative operand or a short branch.
// build: gcc -O2 -g {src} -o {out}
// calls: sum_down 1000
// calls: load_global 1000
// calls: bump_global 1000
// calls: is_limit 1000
// calls: or_default 1000
#include <stdio.h>
#define FUNC(name, body)                                                                                     \
	__asm__(".pushsection .text\n.p2align 4\n.globl " #name "\n.type " #name ",@function\n" #name        \
		":\n.cfi_startproc\n" body "\n.cfi_endproc\n.size " #name ",.-" #name "\n.popsection")
long counter;
long sum_down(long n), load_global(void), is_limit(void), or_default(long x);
void bump_global(void);
FUNC(sum_down, "xor %eax,%eax\n1: add %rdi,%rax\n dec %rdi\n jnz 1b\n ret");
FUNC(load_global, "mov counter(%rip),%rax\n ret");
FUNC(bump_global, "addq $3,counter(%rip)\n ret");
FUNC(is_limit, "cmpq $1500,counter(%rip)\n sete %al\n movzbl %al,%eax\n ret");
FUNC(or_default, "test %edi,%edi\n jz 1f\n mov %rdi,%rax\n ret\n1: mov $77,%eax\n ret");
int main(void)
{
	long sums = 0, loads = 0, limits = 0, defaults = 0;
	for (int i = 0; i < 1000; i++) {
		sums += sum_down(10);
		bump_global();
		loads += load_global();
		limits += is_limit();
		defaults += or_default(i & 1);
	}
	printf("sums %ld loads %ld limits %ld defaults %ld\n", sums, loads, limits, defaults);
	return !(sums == 55000 && loads == 1501500 && limits == 1 && defaults == 39000);
}
