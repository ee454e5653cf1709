// Functions split into parts with names of their own, as BOLT leaves them. A part is entered by a jump, with
// live flags and data below the stack pointer. One has a telling name, and the other only its unwind entry.
// build: gcc -O2 {src} -o {out}
// calls: by_name 1000
// calls: by_frame 1000
#include <stdio.h>

// clang-format off
#define FUNCTION(name, body) \
	".p2align 4\n.type " name ",@function\n" name ":\n.cfi_startproc\n" body ".cfi_endproc\n.size " name ",.-" name "\n"
#define SECOND_HALF "mov $0, %ecx\nmov -8(%rsp), %rax\nadc %rcx, %rax\n"

__asm__(".text\n"
	FUNCTION("by_name", "mov %rdi, -8(%rsp)\ncmp $500, %rdi\njmp by_name.warm\n")
	FUNCTION("by_name.warm", SECOND_HALF "ret\n")
	FUNCTION("by_frame", "push %rbx\n.cfi_def_cfa_offset 16\nmov %rdi, -8(%rsp)\ncmp $500, %rdi\njmp rest\n")
	FUNCTION("rest", ".cfi_def_cfa_offset 16\n" SECOND_HALF "pop %rbx\n.cfi_def_cfa_offset 8\nret\n"));
// clang-format on

long by_name(long x);
long by_frame(long x);

int main(void)
{
	long sum = 0;
	for (long i = 0; i < 1000; i++)
		sum += by_name(i) + by_frame(i);
	printf("%ld\n", sum);
}
