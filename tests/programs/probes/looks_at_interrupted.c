// A timer's handler asks in every way where it has interrupted the program. Prints the failures.
// build: gcc -O2 -g -rdynamic {src} -o {out} -lunwind
#define _GNU_SOURCE
#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <libunwind.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

enum { SIGNALS = 1500 };

static volatile int signals, in_no_file, in_no_object, in_no_segment, not_unwound, not_traced;
static uintptr_t pc;
static void *in_main;

__attribute__((noipa)) long work(long x)
{
	return (x ^ x >> 3) + 12345;
}

__attribute__((noipa)) void run(void)
{
	in_main = __builtin_return_address(0);
	while (signals < SIGNALS)
		work(signals);
}

static int holds_pc(struct dl_phdr_info *object, size_t size, void *unused)
{
	for (const Elf64_Phdr *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum;
	     segment++)
		if (segment->p_type == PT_LOAD &&
		    pc - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
			return 1;
	return 0;
}

static int steps_to_main(void)
{
	unw_context_t context;
	unw_cursor_t cursor;
	unw_word_t address = 0;
	unw_getcontext(&context);
	unw_init_local(&cursor, &context);
	for (int depth = 0; depth < 20 && address != (uintptr_t)in_main && unw_step(&cursor) > 0; depth++)
		unw_get_reg(&cursor, UNW_REG_IP, &address);
	return address == (uintptr_t)in_main;
}

static int traces_to_main(void)
{
	void *addresses[20];
	int depth = unw_backtrace(addresses, 20);
	while (depth && addresses[depth - 1] != in_main)
		depth--;
	return depth;
}

// One shot at a time: where the handler takes longer than a period, main would never run again.
static void arm(void)
{
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 100 }, NULL);
}

static void look(int signal, siginfo_t *info, void *context)
{
	Dl_info file;
	struct dl_find_object object;
	pc = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
	in_no_file += !dladdr((void *)pc, &file) || !file.dli_fname;
	in_no_object += _dl_find_object((void *)pc, &object) || !object.dlfo_link_map->l_name;
	in_no_segment += !dl_iterate_phdr(holds_pc, NULL);
	not_unwound += in_main && !steps_to_main();
	not_traced += in_main && !traces_to_main();
	if (++signals < SIGNALS)
		arm();
}

int main(void)
{
	struct sigaction action = { .sa_sigaction = look, .sa_flags = SA_SIGINFO };
	sigaction(SIGALRM, &action, NULL);
	arm();
	run();
	sigaction(SIGALRM, NULL, &action);
	printf("%d %d %d %d %d %d\n", in_no_file, in_no_object, in_no_segment, not_unwound, not_traced,
	       action.sa_sigaction != look);
}
