// Does some work and then ends as its argument says.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define FN __attribute__((noipa))

FN static void work(long rounds)
{
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds));
}

FN static void invalid_opcode(void)
{
	__asm__ volatile(".byte 0x06, 0xc3");
}

// A far return to the same segment: valid, but nothing that a code cache can do.
FN static void far_return(void)
{
	__asm__ volatile(
		"sub $128, %%rsp; mov %%cs, %%eax; push %%rax; lea 1f(%%rip), %%rax; push %%rax; lretq\n"
		"1: add $128, %%rsp"
		:
		:
		: "rax");
}

int main(int argc, char **argv)
{
	const char *how = argc > 1 ? argv[1] : "";
	work(100000);
	if (!strcmp(how, "crash"))
		__asm__ volatile("movb $0, 0");
	if (!strcmp(how, "kill"))
		raise(SIGKILL);
	for (int i = 0; !strcmp(how, "kill-children") && i < 2100; i++) {
		pid_t child = fork();
		if (!child) {
			work(10);
			kill(getpid(), SIGKILL);
		}
		waitpid(child, NULL, 0);
	}
	if (!strcmp(how, "abort"))
		abort();
	if (!strcmp(how, "invalid"))
		invalid_opcode();
	if (!strcmp(how, "far"))
		far_return();
	while (!strcmp(how, "wait") && access("go", F_OK)) {
		work(1000000);
		usleep(10000);
	}
	if (!strcmp(how, "wait"))
		work(100000000);
	puts("done");
	return 3;
}
