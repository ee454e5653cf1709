// Hand-written code passes every combination of flags into, through and out of functions, and a system call.
// build: gcc -O2 -g {src} -o {out}
// calls: passes_on 12800
// calls: reads_late 6400
// calls: sets_carry 6400
// calls: jumps_on 6400
#include <stdio.h>
#define FUNCTION(name, body)                                                                                 \
	".p2align 4\n.type " #name ",@function\n" #name ":\n" body "\n.size " #name ",.-" #name "\n"
// Calls a function with the flags in rdi and a mark in rax. Gives rax, with the flags in its upper half.
// clang-format off
__asm__(".text\n"
	FUNCTION(with_flags, "push %rdi\n popf\n mov $0x1234,%eax\n call *%rsi\n mov %eax,%edx\n pushf\n pop %rax\n cld\n"
			     "and $0xcd5,%eax\n shl $32,%rax\n or %rdx,%rax\n ret")
	FUNCTION(passes_on, "lea 1000(%rax),%eax\n ret")
	FUNCTION(reads_late, "mov $7,%ecx\n mov $9,%edx\n cmovle %ecx,%eax\n cmovp %edx,%eax\n adc $0,%eax\n ret")
	FUNCTION(sets_carry, "mov %edi,%ecx\n shr $6,%ecx\n cmp $1,%ecx\n lea 1000(%rax),%eax\n ret")
	FUNCTION(jumps_on, "lea 2000(%rax),%eax\n jmp passes_on")
	FUNCTION(asks_kernel, "mov $0,%edi\n mov $0,%esi\n mov $0,%edx\n mov $10,%eax\n syscall\n ret")
	".p2align 4\n");
// clang-format on
extern char passes_on[], reads_late[], sets_carry[], jumps_on[], asks_kernel[];
unsigned long with_flags(unsigned long flags, const void *function);
int main(void)
{
	const void *functions[] = { passes_on, reads_late, sets_carry, jumps_on, asks_kernel };
	for (int i = 0; i < 5; i++) {
		unsigned long digest = 0;
		for (int round = 0; round < 50; round++)
			for (unsigned flags = 0; flags <= 0xcd5; flags++)
				if (!(flags & ~0xcd5))
					digest = digest * 1000003 + with_flags(flags, functions[i]);
		printf("%lx\n", digest);
	}
}
