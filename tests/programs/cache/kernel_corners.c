// Services of the kernel that a translator could get in the way of.
// build: gcc -O2 -g -D_GNU_SOURCE -pthread -no-pie {src} -o {out}
// lint: -D_GNU_SOURCE
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/rseq.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <stddef.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>

#include "corners.h"

enum { SIGNATURE = 0x53053053, THREADS = 4, PROCESSES = 6, ROUNDS = 2000, NOBODY = 65534, MIB = 1 << 20 };

static __thread struct rseq area;
static long *counters; // One for each processor, and shared with children.
static volatile long seen;

// The tests turn the C library's own registration off, so that this works with any version of it.
static long register_area(int flags)
{
	return syscall(SYS_rseq, &area, 32, flags, SIGNATURE) ? errno : 0;
}

// Adds one to this processor's counter, slowly and with no lock. False if it was aborted.
static bool add_one(long delay)
{
	bool done;
	__asm__ volatile(".pushsection .data; .balign 32; 1: .long 0, 0; .quad 2f, 4f - 2f, 5f; .popsection\n"
			 "xor %0, %0; lea 1b(%%rip), %%rax; mov %%rax, 8(%2)\n"
			 "2: mov 4(%2), %%eax; mov (%3, %%rax, 8), %%rdx; inc %%rdx\n"
			 "3: dec %1; jnz 3b; mov %%rdx, (%3, %%rax, 8)\n"
			 "4: inc %0; jmp 5f; .long %c4; 5:"
			 : "=&r"(done), "+r"(delay)
			 : "r"(&area), "r"(counters), "i"(SIGNATURE)
			 : "rax", "rdx", "memory");
	return done;
}

static void *add_many(void *unused)
{
	register_area(0);
	for (int done = 0; done < ROUNDS;)
		done += add_one(5000);
	return NULL;
}

static bool rseq_is_missing(void)
{
	return syscall(SYS_rseq, NULL, 0, 0, 0) && errno != EINVAL;
}

static bool rseq_registers_and_follows_the_processor(void)
{
	if (rseq_is_missing())
		return puts("no rseq") && !fflush(stdout);
	bool good = register_area(0) == 0;
	good &= register_area(0) == EBUSY;
	cpu_set_t allowed, one;
	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (unsigned cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		if (CPU_ISSET(cpu, &allowed) && !sched_setaffinity(0, sizeof(one), &one))
			good &= area.cpu_id == cpu;
	}
	return good && register_area(RSEQ_FLAG_UNREGISTER) == 0 && area.cpu_id == UINT32_MAX;
}

static long sum_of_counters(void)
{
	long sum = 0;
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		sum += counters[cpu];
	return sum;
}

static bool critical_sections_lose_no_update(void)
{
	if (rseq_is_missing())
		return true;
	long before = sum_of_counters();
	pthread_t threads[THREADS];
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, add_many, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return sum_of_counters() - before == (long)THREADS * ROUNDS;
}

static bool nor_do_those_of_several_processes(void)
{
	if (rseq_is_missing())
		return true;
	long before = sum_of_counters();
	for (int i = 0; i < PROCESSES; i++)
		if (!fork())
			_exit(add_many(NULL) != NULL);
	while (wait(NULL) > 0)
		;
	return sum_of_counters() - before == (long)PROCESSES * ROUNDS;
}

static bool a_process_that_halts_in_a_section_holds_nobody_up(void)
{
	if (rseq_is_missing())
		return true;
	cpu_set_t one;
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	register_area(0);
	for (const int *signal = (int[]){ SIGSTOP, SIGKILL, 0 }; *signal; signal++) {
		pid_t child = fork();
		if (!child) {
			timer_t timer;
			add_one(1);
			timer_create(CLOCK_MONOTONIC, &(struct sigevent){ .sigev_signo = *signal }, &timer);
			timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 20000000 }, NULL);
			for (;;)
				add_one(5000);
		}
		waitpid(child, NULL, WUNTRACED);
		while (!add_one(1))
			;
		kill(child, SIGKILL);
	}
	return true;
}

static void note_section(int signal, siginfo_t *info, void *context)
{
	seen = area.rseq_cs ? -1 : 1;
}

static bool a_signal_aborts_a_critical_section(void)
{
	if (rseq_is_missing())
		return true;
	register_area(0);
	handle(SIGALRM, note_section, 0);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 5000 }, { 0, 5000 } }, NULL);
	while (!seen)
		if (add_one(-1))
			return false;
	return seen == 1;
}

static long locked_bytes(void)
{
	char text[8192] = "";
	const char *line = read(open("/proc/self/status", O_RDONLY), text, sizeof(text) - 1) > 0
				   ? strstr(text, "VmLck:")
				   : NULL;
	return line ? strtol(line + strlen("VmLck:"), NULL, 10) << 10 : -1;
}

static void *do_nothing(void *unused)
{
	return NULL;
}

static bool is_resident(void *page)
{
	unsigned char state = 0;
	return !mincore(page, 4096, &state) && state & 1;
}

static bool mlockall_locks_the_program_alone(void)
{
	uint8_t *before = map_pages(NULL, 1, PROT_READ | PROT_WRITE);
	if (mlockall(MCL_CURRENT | MCL_FUTURE))
		return printf("mlockall: %d\n", errno) && !fflush(stdout);
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 32768);
	pthread_t thread;
	bool good = true;
	for (int i = 0; i < 30; i++)
		good &= !pthread_create(&thread, &small, do_nothing, NULL);
	return good && is_resident(before) && is_resident(map_pages(NULL, 1, PROT_READ | PROT_WRITE)) &&
	       locked_bytes() < 6L * MIB;
}

static bool mlockall_keeps_to_the_limit(void)
{
	setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 6L * MIB, 6L * MIB });
	if (!getuid() && setuid(NOBODY))
		return true;
	bool good = mlockall_locks_the_program_alone() && !munlockall();
	map_pages(NULL, 1 << 16, PROT_READ);
	return good && mlockall(MCL_CURRENT) < 0 && locked_bytes() == 0;
}

static void *meet(void *arrived)
{
	for (++*(_Atomic int *)arrived; *(_Atomic int *)arrived < THREADS;)
		;
	return NULL;
}

// The test sees that no count is lost.
static bool threads_run_at_once_with_no_descriptor_to_spare(void)
{
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, 0 });
	_Atomic int arrived = 0;
	pthread_t threads[THREADS];
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, meet, &arrived);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return arrived == THREADS;
}

static void run_new_code(void)
{
	char text[32];
	snprintf(text, sizeof(text), "%g", 0.1);
	seen += strtod(text, NULL) > 0;
}

static void answer_call(int signal, siginfo_t *info, void *context)
{
	REGISTERS(context)[REG_RAX] = info->si_call_addr == (void *)REGISTERS(context)[REG_RIP] ? 42 : 0;
}

#define RULE(call, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, action)

static bool a_filter_applies_to_the_program_s_calls_only(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		RULE(SYS_exit_group, SECCOMP_RET_ALLOW),
		RULE(SYS_rt_sigreturn, SECCOMP_RET_ALLOW),
		RULE(SYS_getppid, SECCOMP_RET_TRAP),
		RULE(SYS_clone, SECCOMP_RET_ERRNO | EDOM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};
	handle(SIGSYS, answer_call, 0);
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		  &(struct sock_fprog){ sizeof(rules) / sizeof(*rules), rules }))
		return errno == EINVAL;
	run_new_code();
	return getppid() == 42 && syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) < 0 && errno == EDOM;
}

static bool strict_mode_allows_just_its_four_calls(void)
{
	int statuses[2];
	for (int i = 0; i < 2; i++) {
		pid_t child = fork();
		if (!child) {
			if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT)) // A container's filter rules it out.
				i ? raise(SIGKILL) : _exit(0);
			run_new_code();
			syscall(i ? SYS_exit_group : SYS_exit, 0);
		}
		statuses[i] = status_of(child);
	}
	return statuses[0] == 0 && statuses[1] == SIGKILL;
}

static volatile char selector;

static void answer_and_allow(int signal, siginfo_t *info, void *context)
{
	selector = 0;
	answer_call(signal, info, context);
}

static bool calls_can_be_dispatched_to_a_handler(void)
{
	enum { SET_DISPATCH = 59 };
	handle(SIGSYS, answer_and_allow, 0);
	if (prctl(SET_DISPATCH, 1, 0, 0, &selector))
		return puts("no dispatch") && !fflush(stdout);
	selector = 1;
	run_new_code();
	return getppid() == 42 && !selector && !prctl(SET_DISPATCH, 0, 0, 0, 0);
}

static bool low_addresses_are_the_program_s(void)
{
	char *from = (char *)0x30000000;
	bool good = mmap(from, 2UL << 30, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == from;
	run_new_code();
	return good;
}

// Both need a kernel with checkpoint and restore.
static bool the_heap_and_proc_describe_the_program(void)
{
	unsigned size;
	if (prctl(PR_SET_MM, PR_SET_MM_MAP_SIZE, &size, 0, 0))
		return true;
	Elf64_auxv_t entry = { 0 };
	for (int fd = open("/proc/self/auxv", O_RDONLY);
	     entry.a_type != AT_ENTRY && read(fd, &entry, sizeof(entry)) > 0;)
		;
	return entry.a_un.a_val == getauxval(AT_ENTRY) && (uintptr_t)sbrk(0) < UINT32_MAX;
}

int main(void)
{
	counters = mmap(NULL, CPU_SETSIZE * sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			-1, 0);
	return run_corners((const struct corner[]){
		CORNER(rseq_registers_and_follows_the_processor),
		CORNER(critical_sections_lose_no_update),
		CORNER(nor_do_those_of_several_processes),
		CORNER(a_process_that_halts_in_a_section_holds_nobody_up),
		CORNER(a_signal_aborts_a_critical_section),
		CORNER(mlockall_locks_the_program_alone),
		CORNER(mlockall_keeps_to_the_limit),
		CORNER(threads_run_at_once_with_no_descriptor_to_spare),
		CORNER(a_filter_applies_to_the_program_s_calls_only),
		CORNER(strict_mode_allows_just_its_four_calls),
		CORNER(calls_can_be_dispatched_to_a_handler),
		CORNER(low_addresses_are_the_program_s),
		CORNER(the_heap_and_proc_describe_the_program),
		{ 0 },
	});
}
