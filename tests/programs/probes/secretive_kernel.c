// Preloaded into tare, keeps from it who uses Syscall User Dispatch, as Linux does before 6.4.
// build: gcc -O2 -shared -fPIC {src} -o {out}
#include <sys/syscall.h>
#include <unistd.h>

long ptrace(int request, pid_t tid, void *address, void *data)
{
	enum { GET_DISPATCH_CONFIG = 0x4211, NO_SUCH_REQUEST = 0x42ff };
	return syscall(SYS_ptrace, request == GET_DISPATCH_CONFIG ? NO_SUCH_REQUEST : request, tid, address,
		       data);
}
