// returns CALLS: ways of returning that timing must leave alone. Prints whether two of them held.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile long total;

// Reads the slot by hand, so that nothing about the function shows that it does.
int returns_into_program(void);
// Gives its result in the carry flag.
int saw_carry(void);
__asm__(".text\n"
	".type returns_into_program, @function\n"
	"returns_into_program:\n"
	"	mov %rsp, %rdx\n"
	"	lea __executable_start(%rip), %rax\n"
	"	lea etext(%rip), %rcx\n"
	"	sub %rax, %rcx\n"
	"	mov (%rdx), %rdx\n"
	"	sub %rax, %rdx\n"
	"	xor %eax, %eax\n"
	"	cmp %rcx, %rdx\n"
	"	setb %al\n"
	"	ret\n"
	".size returns_into_program, . - returns_into_program\n"
	".p2align 4\n"
	".type set_carry, @function\n"
	"set_carry:\n"
	"	mov $0, %eax\n"
	"	mov $0, %ecx\n"
	"	stc\n"
	"	ret\n"
	".size set_carry, . - set_carry\n"
	".p2align 4\n"
	".type saw_carry, @function\n"
	"saw_carry:\n"
	"	mov $0, %eax\n"
	"	call set_carry\n"
	"	setc %al\n"
	"	movzbl %al, %eax\n"
	"	ret\n"
	".size saw_carry, . - saw_carry\n");

__attribute__((noipa)) int nap_by_tail_call(int ms)
{
	return usleep(1000 * ms);
}

__attribute__((noipa)) int often(int x)
{
	return x * 3 + 12345;
}

// The one call here has a return point for the first function, which the second then passes.
__attribute__((noipa)) void dispatch(int (*function)(int), long calls)
{
	while (calls--)
		total += function(1);
}

int main(int argc, char **argv)
{
	long calls = atol(argv[1]);
	for (int i = 0; i < 3; i++)
		total += nap_by_tail_call(10);
	dispatch(nap_by_tail_call, 1);
	dispatch(often, calls);
	int is_true = returns_into_program(), has_carry = saw_carry();
	printf("%d %d\n", is_true, has_carry);
}
