// Preloaded into tare, it stands in for a sandbox that has only a part of ptrace.
// build: gcc -O2 -shared -fPIC {src} -o {out}
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

long ptrace(int request, pid_t tid, void *address, void *data)
{
	enum { GETREGS = 12 };
	if (request != GETREGS)
		return syscall(SYS_ptrace, request, tid, address, data);
	errno = EPERM;
	return -1;
}
