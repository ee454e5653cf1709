#include "patch/tracer.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "base/thread.h"

enum { WATCH_EVERY_US = 20000 };

struct bout {
	const struct tracer *tracer;
	pid_t tare, lingering; // the second is a thread that is still a tracer
	int errnum;
};

static _Thread_local const struct bout *watched;
static _Atomic long cpu_us;

// Once tare is gone, nobody will wake a futex. The registers are those that start the call again.
static void watch(int signal, siginfo_t *info, void *context)
{
	const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	const uint8_t *code = (const uint8_t *)registers[REG_RIP];
	if (getppid() == watched->tare || registers[REG_RAX] != SYS_futex || code[0] != 0x0f ||
	    code[1] != 0x05)
		return;
	watched->tracer->give_up(watched->tracer->context);
	_exit(0);
}

static int trace_apart(void *bout)
{
	watched = bout;
	// A kill of tare's group, or by its name, means tare alone.
	setpgid(0, 0);
	prctl(PR_SET_NAME, "code-changer");
	sigaction(SIGALRM, &(struct sigaction){ .sa_sigaction = watch, .sa_flags = SA_SIGINFO | SA_RESTART },
		  NULL);
	sigset_t alarm_only = { 0 };
	sigaddset(&alarm_only, SIGALRM);
	sigprocmask(SIG_UNBLOCK, &alarm_only, NULL);
	ualarm(WATCH_EVERY_US, WATCH_EVERY_US);
	watched->tracer->trace(watched->tracer->context);
	return 0;
}

// As after a vfork, the process has this thread's stack and its thread-local variables until it ends.
static void *lend_thread(void *context)
{
	enum { OWN_FRAMES = 16 << 10 };
	struct bout *bout = context;
	pid_t pid = clone(trace_apart, (char *)__builtin_frame_address(0) - OWN_FRAMES,
			  CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_FS, bout);
	int status = 0;
	struct rusage usage = { 0 };
	if (pid < 0)
		bout->errnum = errno;
	else
		wait4(pid, &status, __WCLONE, &usage);
	if (status) // It has left tare's memory in any state, as the death of a thread would.
		raise(SIGKILL);
	cpu_us += 1000000 * (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) + usage.ru_utime.tv_usec +
		  usage.ru_stime.tv_usec;
	return NULL;
}

static void *trace_within(void *context)
{
	struct bout *bout = context;
	bout->lingering = bout->tracer->trace(bout->tracer->context) ? gettid() : 0;
	return NULL;
}

struct error *tracer_run(const struct tracer *tracer)
{
	struct bout bout = { tracer, getpid() };
	// Ctrl-Z would stop tare, and with it whatever is traced.
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	pthread_t thread;
	int errnum = thread_start(&thread, tracer->give_up ? lend_thread : trace_within, &bout);
	if (!errnum)
		pthread_join(thread, NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	// The kernel wakes the joiner before it lets go of the traced.
	while (bout.lingering && !syscall(SYS_tgkill, bout.tare, bout.lingering, 0))
		sched_yield();
	return errnum || bout.errnum ? error_os(errnum ?: bout.errnum, "start a tracer") : NULL;
}

double tracer_cpu_seconds(void)
{
	return 1e-6 * (double)cpu_us;
}
