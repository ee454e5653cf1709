#include "collect/sde/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/memory.h"

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define REFUSE RETURN(SECCOMP_RET_ERRNO | EPERM)
#define UNLESS_CALL_IS(name, skipped) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, skipped)

#define ALLOW(name) UNLESS_CALL_IS(name, 1), RETURN(SECCOMP_RET_ALLOW)
// Allows the call if an argument has none of the bits.
#define ALLOW_WITHOUT(name, argument, bits)                                                                  \
	UNLESS_CALL_IS(name, 4), LOAD(args[argument]), BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, bits, 0, 1),     \
		REFUSE, RETURN(SECCOMP_RET_ALLOW)

#define WRITING (O_ACCMODE | O_CREAT | O_TRUNC)

// clang-format off
static const struct sock_filter rules[] = {
	LOAD(arch), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 1, 0), REFUSE, LOAD(nr),

	// Files, for reading.
	ALLOW_WITHOUT(open, 1, WRITING), ALLOW_WITHOUT(openat, 2, WRITING),
	ALLOW(stat), ALLOW(lstat), ALLOW(fstat), ALLOW(newfstatat), ALLOW(statx), ALLOW(statfs), ALLOW(fstatfs),
	ALLOW(access), ALLOW(faccessat), ALLOW(faccessat2), ALLOW(readlink), ALLOW(readlinkat),
	ALLOW(getdents64), ALLOW(getcwd), ALLOW(chdir),

	// Descriptors. Those that can be written lead to /dev/null, to the process's own pipes, or to tare.
	ALLOW(read), ALLOW(readv), ALLOW(pread64), ALLOW(write), ALLOW(writev), ALLOW(lseek), ALLOW(close),
	ALLOW(dup), ALLOW(dup2), ALLOW(dup3), ALLOW(fcntl), ALLOW(pipe), ALLOW(pipe2), ALLOW(eventfd2),
	ALLOW(poll), ALLOW(ppoll), ALLOW(select), ALLOW(pselect6),
	ALLOW(epoll_create1), ALLOW(epoll_ctl), ALLOW(epoll_wait), ALLOW(epoll_pwait),

	// Memory.
	ALLOW(brk), ALLOW(mmap), ALLOW(mremap), ALLOW(munmap), ALLOW(mprotect), ALLOW(madvise), ALLOW(membarrier),

	// Threads and processes, which cannot leave their process group.
	ALLOW(clone), ALLOW(clone3), ALLOW(fork), ALLOW(vfork), ALLOW(execve), ALLOW(wait4), ALLOW(waitid),
	ALLOW(exit), ALLOW(exit_group), ALLOW(futex), ALLOW(arch_prctl), ALLOW(set_tid_address),
	ALLOW(set_robust_list), ALLOW(rseq), ALLOW(sched_yield), ALLOW(sched_getaffinity),
	ALLOW_WITHOUT(prlimit64, 0, ~0u), ALLOW(getrlimit),
	ALLOW(rt_sigaction), ALLOW(rt_sigprocmask), ALLOW(rt_sigreturn), ALLOW(sigaltstack),

	// Time, and questions.
	ALLOW(clock_gettime), ALLOW(clock_getres), ALLOW(gettimeofday), ALLOW(time), ALLOW(times),
	ALLOW(nanosleep), ALLOW(clock_nanosleep), ALLOW(pause), ALLOW(getrusage), ALLOW(getrandom),
	ALLOW(getpid), ALLOW(getppid), ALLOW(gettid), ALLOW(getuid), ALLOW(geteuid), ALLOW(getgid),
	ALLOW(getegid), ALLOW(getcpu), ALLOW(uname), ALLOW(sysinfo),

	REFUSE,
};
// clang-format on

bool confine_self(void)
{
	struct sock_fprog program = { COUNT_OF(rules), (struct sock_filter *)rules };
	return !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	       !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}
