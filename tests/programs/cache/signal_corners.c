// What signal handlers can see and do.
// build: gcc -O2 -g -D_GNU_SOURCE -mno-red-zone -pthread {src} -o {out}
// lint: -D_GNU_SOURCE
#include <errno.h>
#include <setjmp.h>
#include <sys/time.h>

#include "corners.h"

static volatile long seen, good;
static uint8_t *volatile page;
static sigjmp_buf escape;

static void count(int signal, siginfo_t *info, void *context)
{
	seen++;
	__asm__ volatile("pcmpeqd %%xmm7, %%xmm7; xor %%r11d, %%r11d" : : : "xmm7", "r11");
}

static void tick_every(long microseconds)
{
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, microseconds }, { 0, microseconds } }, NULL);
}

// The storm ends by itself: where a signal takes longer than a period, nothing else would run.
static void count_storm(int signal, siginfo_t *info, void *context)
{
	if (seen == 99)
		tick_every(0);
	count(signal, info, context);
}

// The carry flag, r11, a vector register and the red zone stay live across every branch.
static bool state_survives_a_storm(void)
{
	handle(SIGALRM, count_storm, 0);
	tick_every(300);
	long wrong = 0;
	while (seen < 100)
		__asm__ volatile("mov $20000, %%ecx; xor %%r11d, %%r11d; movq %%rcx, %%xmm7; mov %%rcx, "
				 "-64(%%rsp); stc\n"
				 "1: adc $0, %%r11; stc; lea 2f(%%rip), %%rax; jmp *%%rax\n"
				 "2: loop 1b\n"
				 "movq %%xmm7, %%rax; xor %%r11, %%rax; or %%rax, %0; xor -64(%%rsp), %%r11; "
				 "or %%r11, %0"
				 : "+r"(wrong)
				 :
				 : "rax", "rcx", "r11", "xmm7");
	return !wrong;
}

static void open_page(int signal, siginfo_t *info, void *context)
{
	const greg_t *registers = REGISTERS(context);
	good = registers[REG_R11] == (greg_t)page && registers[REG_R15] == 15 && registers[REG_RAX] == 7 &&
	       registers[REG_EFL] & 1 && info->si_addr == page;
	mprotect(page, 4096, PROT_READ | PROT_WRITE);
}

static bool a_fault_shows_the_program_s_registers(void)
{
	page = map_pages(NULL, 1, PROT_NONE);
	handle(SIGSEGV, open_page, 0);
	__asm__ volatile("mov %0, %%r11; mov $15, %%r15d; mov $7, %%eax; stc; adc %%rax, (%%r11)"
			 :
			 : "r"(page)
			 : "rax", "r11", "r15", "memory");
	return good && *page == 8;
}

static void check_carry(int signal, siginfo_t *info, void *context)
{
	const greg_t *registers = REGISTERS(context);
	if (registers[REG_RIP] == registers[REG_RSI] && !(registers[REG_EFL] & 1) != !registers[REG_RDX])
		good = false;
	if (signal == SIGSEGV)
		REGISTERS(context)[REG_RDI] = (greg_t)&seen;
	else
		count_storm(signal, info, context);
}

// The carry is edx where rsi points, though the instruction there overwrites it.
static bool handlers_see_flags_that_are_about_to_die(void)
{
	good = true;
	handle(SIGSEGV, check_carry, 0);
	handle(SIGALRM, check_carry, 0);
	tick_every(300);
	for (long round = 0; round < 2 || seen < 100; round++) {
		const volatile long *operand = round < 2 ? NULL : &seen;
		__asm__ volatile("lea 1f(%%rip), %%rsi; bt $0, %%edx; jmp *%%rsi; 1: cmpq $0, (%0)"
				 : "+D"(operand)
				 : "d"(round % 2)
				 : "rsi", "memory");
	}
	return good;
}

static void fix_pointer(int signal, siginfo_t *info, void *context)
{
	good = REGISTERS(context)[REG_RAX] == 8;
	REGISTERS(context)[REG_RAX] = (greg_t)&page;
}

static bool an_indirect_call_can_fault(void)
{
	page = (uint8_t *)getpid;
	handle(SIGSEGV, fix_pointer, 0);
	long result = 8;
	__asm__ volatile("call *(%%rax)" : "+a"(result) : : "rcx", "r11", "memory");
	return good && (pid_t)result == getpid();
}

static void open_second_page(int signal, siginfo_t *info, void *context)
{
	good = REGISTERS(context)[REG_RCX] <= 8192;
	mprotect(page + 4096, 4096, PROT_READ | PROT_WRITE);
}

static bool a_repeated_store_resumes(void)
{
	uint8_t *to = page = map_pages(NULL, 2, PROT_READ | PROT_WRITE);
	size_t left = 8192;
	mprotect(page + 4096, 4096, PROT_NONE);
	handle(SIGSEGV, open_second_page, 0);
	__asm__ volatile("rep stosb" : "+D"(to), "+c"(left) : "a"(9) : "memory");
	return good && page[8191] == 9 && to == page + 8192;
}

static void note_place(int signal, siginfo_t *info, void *context)
{
	greg_t *registers = REGISTERS(context);
	good += registers[REG_RIP] == registers[REG_RSI] &&
		(signal == SIGTRAP || info->si_addr == (void *)registers[REG_RIP]);
	registers[REG_RIP] = registers[REG_RDI];
}

static bool traps_and_faults_give_their_place(void)
{
	handle(SIGTRAP, note_place, 0);
	handle(SIGILL, note_place, 0);
	handle(SIGFPE, note_place, 0);
	handle(SIGSEGV, note_place, 0);
	__asm__ volatile("lea 1f(%%rip), %%rsi; mov %%rsi, %%rdi; int3; 1:\n"
			 "lea 2f(%%rip), %%rsi; lea 3f(%%rip), %%rdi; 2: ud2; 3:\n"
			 "lea 4f(%%rip), %%rsi; lea 5f(%%rip), %%rdi; xor %%ecx, %%ecx; 4: div %%ecx; 5:\n"
			 "mov %0, %%rsi; lea 6f(%%rip), %%rdi; jmp *%%rsi; 6:\n"
			 "xor %%esi, %%esi; lea 7f(%%rip), %%rdi; jmp *%%rsi; 7:"
			 :
			 : "r"(&seen)
			 : "rax", "rcx", "rdx", "rsi", "rdi", "memory");
	return good == 5;
}

static bool the_trap_flag_steps(void)
{
	handle(SIGTRAP, count, 0);
	__asm__ volatile("pushf; orw $0x100, (%%rsp); popf; nop; nop; pushf; andw $~0x100, (%%rsp); popf"
			 :
			 :
			 : "memory");
	return seen == 5;
}

static void leave(int signal, siginfo_t *info, void *context)
{
	stack_t stack;
	sigaltstack(NULL, &stack);
	siglongjmp(escape, stack.ss_flags == SS_ONSTACK ? 1 : 2);
}

static bool a_stack_overflow_reaches_the_alternate_stack(void)
{
	sigaltstack(&(stack_t){ .ss_sp = map_pages(NULL, 16, PROT_READ | PROT_WRITE), .ss_size = 65536 },
		    NULL);
	handle(SIGSEGV, leave, SA_ONSTACK);
	page = map_pages(NULL, 2, PROT_NONE);
	mprotect(page + 4096, 4096, PROT_READ | PROT_WRITE);
	int how = sigsetjmp(escape, 1);
	if (!how)
		__asm__ volatile("mov %0, %%rsp; 1: call 1b" : : "r"(page + 8192));
	return how == 1;
}

static bool a_frame_that_does_not_fit_is_fatal(void)
{
	pid_t child = fork();
	if (!child) {
		handle(SIGILL, count, 0);
		__asm__ volatile("mov $4096, %esp; ud2");
	}
	return WTERMSIG(status_of(child)) == SIGSEGV;
}

static void note_mask(int signal, siginfo_t *info, void *context)
{
	sigset_t now;
	sigprocmask(SIG_SETMASK, NULL, &now);
	good = sigismember(&now, SIGHUP) && sigismember(&now, SIGUSR1) && !sigismember(&now, SIGUSR2) &&
	       sigismember(&((ucontext_t *)context)->uc_sigmask, SIGUSR2);
}

static bool sigsuspend_lends_its_mask(void)
{
	sigset_t outside, inside;
	sigfillset(&outside);
	sigemptyset(&inside);
	sigaddset(&inside, SIGHUP);
	handle(SIGUSR1, note_mask, SA_RESETHAND);
	sigprocmask(SIG_SETMASK, &outside, NULL);
	raise(SIGUSR1);
	bool interrupted = sigsuspend(&inside) < 0 && errno == EINTR;
	sigprocmask(SIG_SETMASK, NULL, &outside);
	return interrupted && good && sigismember(&outside, SIGUSR2) && signal(SIGUSR1, SIG_IGN) == SIG_DFL;
}

static void feed_pipe(int signal, siginfo_t *info, void *context)
{
	if (++seen == 5)
		good = write((int)good, "x", 1);
}

static bool calls_restart_only_if_asked(void)
{
	int ends[2];
	char byte;
	if (pipe(ends))
		return false;
	good = ends[1];
	handle(SIGALRM, feed_pipe, SA_RESTART);
	tick_every(2000);
	bool restarted = read(ends[0], &byte, 1) == 1;
	handle(SIGALRM, feed_pipe, 0);
	return restarted && read(ends[0], &byte, 1) < 0 && errno == EINTR;
}

static void add_value(int signal, siginfo_t *info, void *context)
{
	seen = seen * 10 + info->si_value.sival_int;
}

static bool queued_signals_keep_their_order(void)
{
	sigset_t all, before;
	sigfillset(&all);
	handle(SIGRTMIN, add_value, 0);
	handle(SIGRTMIN + 1, add_value, 0);
	sigprocmask(SIG_SETMASK, &all, &before);
	for (int i = 1; i <= 4; i++)
		sigqueue(getpid(), SIGRTMIN + i % 2, (union sigval){ .sival_int = i });
	sigprocmask(SIG_SETMASK, &before, NULL);
	return seen == 1324;
}

static void edit_vector(int signal, siginfo_t *info, void *context)
{
	((ucontext_t *)context)->uc_mcontext.fpregs->_xmm[3].element[0] += 1;
	good = __builtin_ia32_stmxcsr() == 0x1f80;
}

static bool a_handler_can_edit_vector_registers(void)
{
	int value = 41;
	handle(SIGTRAP, edit_vector, 0);
	__builtin_ia32_ldmxcsr(0x7f80);
	__asm__ volatile("movd %0, %%xmm3; int3; movd %%xmm3, %0" : "+r"(value) : : "xmm3", "memory");
	return good && value == 42 && __builtin_ia32_stmxcsr() == 0x7f80;
}

static bool bad_arguments_are_refused(void)
{
	return syscall(SYS_rt_sigaction, SIGUSR1, 8, 0, 8) < 0 && errno == EFAULT &&
	       syscall(SYS_sigaltstack, 8, 0) < 0 && errno == EFAULT && signal(SIGKILL, SIG_IGN) == SIG_ERR &&
	       signal(SIGSEGV, SIG_IGN) == SIG_DFL && raise(SIGSEGV) == 0;
}

int main(void)
{
	return run_corners((const struct corner[]){
		CORNER(state_survives_a_storm),
		CORNER(a_fault_shows_the_program_s_registers),
		CORNER(handlers_see_flags_that_are_about_to_die),
		CORNER(an_indirect_call_can_fault),
		CORNER(a_repeated_store_resumes),
		CORNER(traps_and_faults_give_their_place),
		CORNER(the_trap_flag_steps),
		CORNER(a_stack_overflow_reaches_the_alternate_stack),
		CORNER(a_frame_that_does_not_fit_is_fatal),
		CORNER(sigsuspend_lends_its_mask),
		CORNER(calls_restart_only_if_asked),
		CORNER(queued_signals_keep_their_order),
		CORNER(a_handler_can_edit_vector_registers),
		CORNER(bad_arguments_are_refused),
		{ 0 },
	});
}
