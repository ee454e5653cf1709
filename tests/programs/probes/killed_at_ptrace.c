// Preloaded into tare, kills it just after its call of ptrace() number $LAST_PTRACE.
// build: gcc -O2 -shared -fPIC {src} -o {out}
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static pid_t tare; // Its tracer may be another process.

__attribute__((constructor)) static void note_tare(void)
{
	tare = getpid();
}

long ptrace(int request, pid_t tid, void *address, void *data)
{
	enum { POKETEXT = 4 }; // comes in dozens
	static int calls;
	long result = syscall(SYS_ptrace, request, tid, address, data);
	if (request != POKETEXT && ++calls == atoi(getenv("LAST_PTRACE")))
		kill(tare, SIGKILL);
	return result;
}
