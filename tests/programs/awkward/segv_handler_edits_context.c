// A SIGSEGV handler on an alternate stack recognises a faulting load, which is the first instruction
// of its function, by address, and edits the saved registers to resume at a recovery label.
// build: gcc -O2 -g {src} -o {out}
// calls: try_load 1000
// calls: on_fault 500
// calls: fallback 500
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>
#define FN __attribute__((noipa))
long try_load(const long *p);
extern char try_load_resume[];
__asm__(".pushsection .text\n.p2align 4\n.globl try_load\n.type "
	"try_load,@function\ntry_load:\n.cfi_startproc\n"
	"mov (%rdi),%rax\n add $1000,%rax\n"
	"try_load_resume: add $1,%rax\n ret\n.cfi_endproc\n.size try_load,.-try_load\n.popsection");
static char alt[1 << 16];
static long *closed;
static volatile int on_alt;
FN long fallback(long x)
{
	return x * 1000 - 8;
}
FN void on_fault(int sig, siginfo_t *si, void *context)
{
	greg_t *reg = ((ucontext_t *)context)->uc_mcontext.gregs;
	char *frame = __builtin_frame_address(0);
	if (reg[REG_RIP] != (greg_t)try_load || si->si_addr != closed)
		_exit(3);
	on_alt += frame >= alt && frame < alt + sizeof alt;
	reg[REG_RAX] = fallback(0);
	reg[REG_RIP] = (greg_t)try_load_resume;
}
int main(void)
{
	long readable = 5, sum = 0;
	closed = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	sigaltstack(&(stack_t){ .ss_sp = alt, .ss_size = sizeof alt }, NULL);
	sigaction(SIGSEGV,
		  &(struct sigaction){ .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK }, NULL);
	for (int i = 0; i < 1000; i++)
		sum += try_load(i & 1 ? closed : &readable);
	printf("sum %ld on_alt %d\n", sum, on_alt);
	return !(sum == 499500 && on_alt == 500);
}
