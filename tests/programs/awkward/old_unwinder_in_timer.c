// A timer handler looks up the interrupted address as libgcc does before glibc 2.35, and must find it.
// build: gcc -O2 -g {src} -o {out}
#define _GNU_SOURCE
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#define FN __attribute__((noipa))
FN long work(long x)
{
	return 3 * x + 1;
}
struct search {
	size_t pc;
	void *results[4];
	int check_cache;
};
static int holds(struct dl_phdr_info *info, size_t size, void *argument)
{
	const struct search *search = argument;
	for (const ElfW(Phdr) *at = info->dlpi_phdr; at < info->dlpi_phdr + info->dlpi_phnum; at++)
		if (at->p_type == PT_LOAD && search->pc - info->dlpi_addr - at->p_vaddr < at->p_memsz)
			return 1;
	return 0;
}
static volatile int samples, lost;
static void tick(int signal, siginfo_t *info, void *context)
{
	struct search search = { ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP], .check_cache = 1 };
	lost += !dl_iterate_phdr(holds, &search);
	samples++;
}
int main(void)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_sigaction = tick, .sa_flags = SA_SIGINFO }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 500 }, { 0, 500 } }, NULL);
	while (samples < 100)
		work(samples);
	signal(SIGALRM, SIG_IGN);
	printf("%d\n", lost);
	return lost != 0;
}
