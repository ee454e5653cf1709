// Forbids itself some of the calls that the translator answers, and prints what each then gives.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FORBID(number)                                                                                       \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),                                                   \
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)
#define SHOW(call) printf("%d\n", (call) < 0 ? errno : 0)

int main(void)
{
	struct sock_filter rules[] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), FORBID(SYS_rt_sigaction),
				       FORBID(SYS_prlimit64), FORBID(SYS_readlink),
				       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW) };
	struct rlimit limit;
	char path[256];
	getrlimit(RLIMIT_AS, &limit);
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
	      &(struct sock_fprog){ sizeof(rules) / sizeof(*rules), rules });
	SHOW(sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = SIG_IGN }, NULL));
	SHOW(setrlimit(RLIMIT_AS, &limit));
	SHOW(readlink("/proc/self/exe", path, sizeof(path)));
	SHOW(sigaltstack(NULL, &(stack_t){ 0 }));
}
