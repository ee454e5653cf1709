// confined RULE PROGRAM...: runs PROGRAM under a rule. deny and deny-once forbid writable code, for good or
// up to the exec; no-counter forbids rdtsc; no-open kills whoever opens a file.
// confined fill: takes all the memory that it may, then runs code that is new, and execs.
// confined counter: says whether it may use rdtsc.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1, NO_INHERIT = 2, NOT_SUPPORTED = 77, FUNCTIONS = 20000 };

static int fill(void)
{
	unsigned char *code =
		mmap(NULL, FUNCTIONS, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memset(code, 0xc3, FUNCTIONS);
	size_t taken = 0;
	for (size_t piece = 1 << 20; piece >= 4096; piece /= 2)
		while (taken < 1UL << 32 && mmap(NULL, piece, PROT_READ | PROT_WRITE,
						 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED)
			taken += piece;
	for (int i = 0; i < FUNCTIONS; i++)
		((void (*)(void))(code + i))();
	char mebibytes[32];
	snprintf(mebibytes, sizeof(mebibytes), "%zu", taken >> 20);
	execlp("echo", "echo", mebibytes, NULL);
	return 1;
}

static int impose(const char *rule)
{
	struct sock_filter no_open[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	if (!strcmp(rule, "no-open"))
		return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
		       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, no_open });
	if (!strcmp(rule, "no-counter"))
		return prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
	return prctl(SET_MDWE, REFUSE_EXEC_GAIN | (strcmp(rule, "deny") ? NO_INHERIT : 0), 0, 0, 0);
}

int main(int argc, char **argv)
{
	int mode;
	if (!strcmp(argv[1], "fill"))
		return fill();
	if (!strcmp(argv[1], "counter"))
		return prctl(PR_GET_TSC, &mode) || puts(mode == PR_TSC_ENABLE ? "yes" : "no") < 0;
	if (impose(argv[1]))
		return NOT_SUPPORTED;
	execvp(argv[2], argv + 2);
	return 1;
}
