// Starts itself again under ptrace, runs that to a breakpoint, and reads its registers.
// build: gcc -O2 -g -no-pie {src} -o {out}
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noipa)) static int target(int argument)
{
	return argument + 1;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return target(42);
	bool asks = !strcmp(argv[1], "asks");
	int go[2];
	char byte;
	pid_t child = pipe(go) ? -1 : fork();
	if (!child) {
		close(go[1]);
		if (asks ? ptrace(PTRACE_TRACEME, 0, 0, 0) : read(go[0], &byte, 1))
			_exit(1);
		execl(argv[0], argv[0], NULL);
		_exit(1);
	}
	if (child < 0 || (!asks && ptrace(PTRACE_SEIZE, child, 0, PTRACE_O_TRACEEXEC)))
		return 1;
	close(go[1]);
	waitpid(child, NULL, 0);
	ptrace(PTRACE_POKETEXT, child, target, 0xcc);
	ptrace(PTRACE_CONT, child, 0, 0);
	waitpid(child, NULL, 0);
	struct user_regs_struct registers = { 0 };
	ptrace(PTRACE_GETREGS, child, 0, &registers);
	printf("stopped in %s(%d)\n", registers.rip - 1 == (unsigned long)target ? "target" : "other code",
	       (int)registers.rdi);
	kill(child, SIGKILL);
	return waitpid(child, NULL, 0) != child;
}
