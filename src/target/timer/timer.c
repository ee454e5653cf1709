// The timer sampler's half in the program: each thread has a timer on its own CPU clock, whose signal copies
// the registers and the top of the stack for tare to unwind. Whatever fails, the thread runs on unsampled.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "target/timer/signal_claim.h"
#include "wire/timer_samples.h"

// The handler has its own stack, since the thread's may have no room for a signal frame. The program's
// handlers that ask for such a stack will run on it too, hence its size.
enum { SIGNAL_STACK_SIZE = 1 << 20, GUARD_SIZE = 4096 };

struct thread_start {
	void *(*routine)(void *);
	void *argument;
	pid_t creator;
};

static struct timer_channel *channel;
static pthread_key_t exit_key;

static __thread struct {
	int timer; // the kernel's id, plus 1
	pid_t tid;
	uint64_t period_ns, cpu_ns;
} self;

static uint64_t clock_ns(clockid_t clock)
{
	struct timespec time = { 0 };
	clock_gettime(clock, &time);
	return (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static struct timer_slot *claim_slot(enum timer_message message)
{
	for (size_t i = 0; i < TIMER_SLOTS; i++) {
		uint8_t state = __atomic_load_n(&channel->states[i], __ATOMIC_RELAXED);
		if (state != TIMER_SLOT_FREE ||
		    !__atomic_compare_exchange_n(&channel->states[i], &state, TIMER_SLOT_CLAIMED, false,
						 __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
			continue;
		struct timer_slot *slot = &channel->slots[i];
		slot->message = message;
		slot->pid = getpid();
		slot->tid = self.tid;
		slot->time_ns = clock_ns(CLOCK_MONOTONIC);
		return slot;
	}
	__atomic_add_fetch(&channel->lost, 1, __ATOMIC_RELAXED);
	return NULL;
}

static void publish(const struct timer_slot *slot)
{
	__atomic_store_n(&channel->states[slot - channel->slots], TIMER_SLOT_READY, __ATOMIC_RELEASE);
}

static void announce(enum timer_message message, pid_t creator)
{
	struct timer_slot *slot = claim_slot(message);
	if (!slot)
		return;
	slot->creator = creator;
	prctl(PR_GET_NAME, slot->name);
	publish(slot);
}

static void send_sample(const mcontext_t *context, uint64_t cpu_ns)
{
	static const uint8_t in_dwarf_order[TIMER_REGISTERS] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI,
								 REG_RDI, REG_RBP, REG_RSP, REG_R8,  REG_R9,
								 REG_R10, REG_R11, REG_R12, REG_R13, REG_R14,
								 REG_R15, REG_RIP };
	struct timer_slot *slot = claim_slot(TIMER_SAMPLE);
	if (!slot)
		return;
	slot->cpu_ns = cpu_ns;
	for (int i = 0; i < TIMER_REGISTERS; i++)
		slot->registers[i] = context->gregs[in_dwarf_order[i]];
	// The kernel stops at the stack's end, wherever that is; memcpy() would fault.
	struct iovec to = { slot->stack, TIMER_STACK_SIZE },
		     from = { (void *)context->gregs[REG_RSP], TIMER_STACK_SIZE };
	long copied = syscall(SYS_process_vm_readv, self.tid, &to, 1L, &from, 1L, 0L);
	slot->stack_size = copied > 0 ? copied : 0;
	publish(slot);
}

static void follow_period(void)
{
	uint64_t period = __atomic_load_n(&channel->period_ns, __ATOMIC_RELAXED);
	if (period == self.period_ns)
		return;
	self.period_ns = period;
	struct timespec interval = { (time_t)(period / 1000000000), (long)(period % 1000000000) };
	syscall(SYS_timer_settime, self.timer - 1, 0, &(struct itimerspec){ interval, interval }, NULL);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	if (info->si_code != SI_TIMER || info->si_value.sival_ptr != &channel) {
		signal_pass_on(info, context);
		return;
	}
	int saved_errno = errno;
	uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	if (self.timer && __atomic_load_n(&channel->sampling, __ATOMIC_RELAXED))
		send_sample(&((ucontext_t *)context)->uc_mcontext, cpu_ns - self.cpu_ns);
	self.cpu_ns = cpu_ns;
	if (self.timer)
		follow_period();
	errno = saved_errno;
}

// By system call, since older C libraries allocate in timer_create().
static void start_timer(enum timer_message message, pid_t creator)
{
	self.tid = (pid_t)syscall(SYS_gettid);
	self.period_ns = 0;
	self.cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	announce(message, creator);
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
				  .sigev_signo = TIMER_SIGNAL,
				  .sigev_value.sival_ptr = &channel,
				  ._sigev_un._tid = self.tid };
	int timer;
	self.timer = syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer) ? 0 : timer + 1;
	if (self.timer)
		follow_period();
}

static void *map_signal_stack(void)
{
	char *area = mmap(NULL, GUARD_SIZE + SIGNAL_STACK_SIZE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
	if (area == MAP_FAILED)
		return NULL;
	mprotect(area, GUARD_SIZE, PROT_NONE);
	return area + GUARD_SIZE;
}

static void unmap_signal_stack(void *stack)
{
	munmap((char *)stack - GUARD_SIZE, GUARD_SIZE + SIGNAL_STACK_SIZE);
}

static void begin_thread(void *stack, enum timer_message message, pid_t creator)
{
	int saved_errno = errno;
	stack_t present;
	if (!sigaltstack(NULL, &present) && present.ss_flags & SS_DISABLE)
		sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = SIGNAL_STACK_SIZE }, NULL);
	pthread_setspecific(exit_key, stack);
	// Many programs start their workers with every signal blocked.
	sigset_t tick;
	sigemptyset(&tick);
	sigaddset(&tick, TIMER_SIGNAL);
	pthread_sigmask(SIG_UNBLOCK, &tick, NULL);
	start_timer(message, creator);
	errno = saved_errno;
}

static void end_thread(void *stack)
{
	int timer = self.timer;
	self.timer = 0;
	if (timer)
		syscall(SYS_timer_delete, timer - 1);
	announce(TIMER_ENDED, 0);
	stack_t present;
	sigaltstack(NULL, &present);
	if (present.ss_sp != stack || !sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL))
		unmap_signal_stack(stack);
}

static void *run_thread(void *stack)
{
	struct thread_start start = *(struct thread_start *)stack;
	begin_thread(stack, TIMER_STARTED, start.creator);
	return start.routine(start.argument);
}

// A child inherits no timer.
static void after_fork(void)
{
	int saved_errno = errno;
	start_timer(TIMER_STARTED, self.tid);
	errno = saved_errno;
}

static struct timer_channel *map_channel(void)
{
	const char *path = getenv(TIMER_CHANNEL_VARIABLE);
	int fd = path ? open(path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK) : -1;
	if (fd < 0)
		return NULL;
	// Once tare is gone, the path can be another process's file.
	struct stat status;
	bool is_ours =
		!fstat(fd, &status) && status.st_size == sizeof(*channel) && fcntl(fd, F_GET_SEALS) > 0;
	void *base = is_ours ? mmap(NULL, sizeof(*channel), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
			     : MAP_FAILED;
	close(fd);
	return base == MAP_FAILED ? NULL : base;
}

// Another library's constructor can start a thread before this one runs.
__attribute__((constructor)) static void join_once(void)
{
	static bool tried;
	if (tried)
		return;
	tried = true;
	int saved_errno = errno;
	struct timer_channel *mapped = map_channel();
	void *stack = mapped && !pthread_key_create(&exit_key, end_thread) ? map_signal_stack() : NULL;
	if (stack) {
		channel = mapped;
		signal_claim(on_signal);
		pthread_atfork(NULL, NULL, after_fork);
		begin_thread(stack, TIMER_EXECUTED, 0);
	}
	errno = saved_errno;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved names.
EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *),
			    void *argument)
{
	static __typeof__(pthread_create) *real;
	if (!real)
		real = (__typeof__(real))dlsym(RTLD_NEXT, "pthread_create");
	join_once();
	struct thread_start *stack = channel ? map_signal_stack() : NULL;
	if (!stack)
		return real(thread, attributes, routine, argument);
	*stack = (struct thread_start){ routine, argument, self.tid };
	int failure = real(thread, attributes, run_thread, stack);
	if (failure)
		unmap_signal_stack(stack);
	return failure;
}
