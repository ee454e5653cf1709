// Answers the system calls that do not come from the C library itself, as Wine does.
// If "long" it goes on until its input ends; if "filtered" it has a seccomp filter too. Prints how many calls
// went astray.
// build: gcc -O2 -g -pthread {src} -o {out}
#define _GNU_SOURCE
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum { SET_DISPATCH = 59, OWN_CALL = 12345, NO_SUPPORT = 77 };

static volatile int astray;
static int is_filtered; // Then the agent may make no call to take its stand-in for the handler back.

static void answer(int signal, siginfo_t *info, void *context)
{
	astray += info->si_syscall != OWN_CALL;
	((ucontext_t *)context)->uc_mcontext.gregs[REG_RAX] = 42;
}

static int dispatch_outside_libc(struct dl_phdr_info *object, size_t size, void *unused)
{
	static const char blocks = 1;
	for (int i = 0; strstr(object->dlpi_name, "/libc.so") && i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_flags & PF_X)
			return !prctl(SET_DISPATCH, 1, object->dlpi_addr + object->dlpi_phdr[i].p_vaddr,
				      object->dlpi_phdr[i].p_memsz, &blocks);
	return 0;
}

__attribute__((noipa)) static void *call_own(void *unused)
{
	long result = OWN_CALL;
	__asm__ volatile("syscall" : "+a"(result) : : "rcx", "r11", "memory");
	return (void *)result;
}

static void use_libc(void)
{
	struct sigaction action = { .sa_sigaction = answer, .sa_flags = SA_SIGINFO }, old;
	struct rlimit limit;
	pthread_t thread;
	astray += sigaction(SIGSYS, &action, &old) || (old.sa_sigaction != answer && !is_filtered);
	astray += getrlimit(RLIMIT_AS, &limit) || setrlimit(RLIMIT_AS, &limit);
	astray += syscall(SYS_getppid) != getppid() || call_own(NULL) != (void *)42;
	void *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	astray += mprotect(page, 4096, PROT_NONE) || madvise(page, 4096, MADV_DONTNEED) || munmap(page, 4096);
	astray += pthread_create(&thread, NULL, call_own, NULL) || pthread_join(thread, NULL);
	pid_t child = fork();
	if (!child)
		_exit(0);
	astray += waitpid(child, NULL, 0) != child;
}

static int forbid_gettid(void)
{
	struct sock_filter rules[] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
				       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_gettid, 0, 1),
				       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
				       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW) };
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, rules });
}

int main(int argc, char **argv)
{
	int is_long = !strcmp(argv[argc - 1], "long");
	sigaction(SIGSYS, &(struct sigaction){ .sa_sigaction = answer, .sa_flags = SA_SIGINFO }, NULL);
	is_filtered = !strcmp(argv[argc - 1], "filtered");
	if (is_filtered && forbid_gettid())
		return 1;
	if (!dl_iterate_phdr(dispatch_outside_libc, NULL))
		return NO_SUPPORT;
	if (is_long && (puts("ready") < 0 || fflush(stdout)))
		return 1;
	do
		use_libc();
	while (is_long && !poll(&(struct pollfd){ 0, POLLIN }, 1, 0));
	return printf("%d\n", astray) < 0;
}
