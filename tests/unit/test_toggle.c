// Switches probes in and out thousands of times while threads call them.
#include <asm/prctl.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/text.h"
#include "patch/area.h"
#include "patch/planning.h"
#include "patch/toggle.h"
#include "unit.h"

enum { THREADS = 3, TOGGLES = 4000, FUNCTIONS = 5 };

#define FUNCTION(name, body)                                                                                 \
	__asm__(".pushsection .text\n.p2align 5\n.type " #name ",@function\n" #name ":\n" body               \
		"\n.size " #name ",.-" #name "\n.p2align 5\n.popsection");                                   \
	long name(long x)

// One for each kind of site: one instruction, several, a call, a loop, and a short jump to an island.
FUNCTION(toggled_long, "mov $1000,%eax\n add %rdi,%rax\n ret");
FUNCTION(toggled_split, "push %rbx\n push %rbp\n pause\n push %rdi\n imul $7,%rdi,%rax\n pop %rdi\n pop "
			"%rbp\n pop %rbx\n ret");
FUNCTION(
	toggled_call,
	"push %rbx\n pause\n call 2f\n1: lea 1b(%rip),%rdx\n sub %rdx,%rax\n add %rdi,%rax\n pop %rbx\n ret\n"
	"2: mov (%rsp),%rax\n ret");
FUNCTION(toggled_loop, "xor %eax,%eax\n1: add $3,%rax\n pause\n dec %rdi\n jg 1b\n ret");
FUNCTION(toggled_short, "mov %rdi,%rax\n1: add %rdi,%rax\n ret\n call 1b");

struct caller {
	pthread_t thread;
	struct thread_block *block;
	long calls, wrong;
	bool stop;
};

static void *call_until_stopped(void *context)
{
	struct caller *caller = context;
	syscall(SYS_arch_prctl, ARCH_SET_GS, (uintptr_t)caller->block - GS_BLOCK);
	for (long x = 0; !__atomic_load_n(&caller->stop, __ATOMIC_RELAXED); x++) {
		caller->wrong += toggled_long(x) != x + 1000 || toggled_split(x) != 7 * x ||
				 toggled_call(x) != x || toggled_short(x) != 2 * x || toggled_loop(4) != 12;
		__atomic_store_n(&caller->calls, x + 1, __ATOMIC_RELAXED);
	}
	return NULL;
}

static struct place place(int memory, struct image *image, struct plan *plan)
{
	const struct symbols *symbols = image_symbols(image);
	bool *chosen = ecalloc(symbols->functions.count, sizeof(*chosen));
	vec_each (symbol, &symbols->functions)
		chosen[symbol - symbols->functions.items] = starts_with(symbol->names[0], "toggled_");
	plan_module(plan, image, (struct plan_order){ chosen, .is_whole = true });
	assert_int_equal(plan->probes.count, FUNCTIONS);
	uint64_t bias =
		(uintptr_t)call_until_stopped - image_symbol_named(image, "call_until_stopped")->address;
	scoped(mappings) struct mappings mappings = { 0 };
	assert_succeeds(proc_mappings(getpid(), &mappings));
	struct place where = { area_find_room(plan, bias, &mappings), bias };
	void *area = mmap((void *)where.area, area_size(plan), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	assert_ptr_equal(area, where.area);
	assert_succeeds(area_write(memory, plan, where, 0, &(struct agent_image){ 0 }, 0));
	assert_int_equal(mprotect(area, area_size(plan), PROT_READ | PROT_EXEC), 0);
	return where;
}

// Most stops then find a thread in here, with its place in a function on the stack.
static void linger(int signal)
{
	select(0, NULL, NULL, NULL, &(struct timeval){ .tv_usec = 100 });
}

static void *share(size_t size)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static pid_t start_callers(struct caller *callers, bool has_signals)
{
	for (int i = 0; i < THREADS; i++) {
		callers[i].block = share(BLOCK_SIZE);
		for (int slot = 0; slot < FUNCTIONS; slot++)
			callers[i].block->cells[slot].ticket = INT64_MIN; // so that no call reaches the agent
	}
	pid_t pid = fork();
	if (!pid) {
		for (int i = 0; i < THREADS; i++)
			pthread_create(&callers[i].thread, NULL, call_until_stopped, &callers[i]);
		sigset_t alarm_only = { 0 };
		sigaddset(&alarm_only, SIGALRM);
		pthread_sigmask(SIG_BLOCK, &alarm_only, NULL);
		if (has_signals && signal(SIGALRM, linger) != SIG_ERR)
			ualarm(200, 200);
		for (int i = 0; i < THREADS; i++)
			pthread_join(callers[i].thread, NULL);
		_exit(0);
	}
	for (int i = 0; i < THREADS; i++)
		while (!__atomic_load_n(&callers[i].calls, __ATOMIC_RELAXED))
			sched_yield();
	return pid;
}

struct switching {
	toggles_t toggles;
	long done;
	bool clears_islands;
	uint64_t start;       // not taken in C, or the functions would pass for ones that this program copies
	uint8_t code[4 * 64]; // as it was left
};

static struct error *switch_all(void *context, struct frozen *frozen)
{
	struct switching *switching = context;
	toggles_apply(&switching->toggles, frozen, false);
	vec_each (toggle, &switching->toggles)
		switching->done += toggle->is_done;
	if (switching->clears_islands)
		toggles_clear_islands(&switching->toggles, frozen);
	remote_read(frozen->memory, switching->start, switching->code, sizeof(switching->code));
	return NULL;
}

static void switch_while_called(bool has_signals)
{
	scoped(fd) int memory = open("/proc/self/mem", O_RDWR);
	scoped(image) struct image *image = NULL;
	assert_succeeds(image_open("/proc/self/exe", &image));
	scoped(plan) struct plan plan = { 0 };
	struct place where = place(memory, image, &plan);
	struct switching switching = { .start = plan.probes.items[0].symbol->address + where.bias };
	vec_each (probe, &plan.probes)
		vec_push(&switching.toggles, { &plan, where, probe->entry });
	const struct patch *patches = plan.patches.items + plan.hooks;
	assert_false(patches[0].site.is_split);
	assert_true(patches[1].site.is_split && patches[2].site.is_call && patches[3].site.is_loop &&
		    patches[4].site.island);

	struct caller *callers = share(THREADS * sizeof(*callers));
	pid_t pid = start_callers(callers, has_signals);
	for (int round = 0; round < TOGGLES; round++) {
		usleep(10);
		vec_each (toggle, &switching.toggles)
			toggle->wanted = round % 2 == 0;
		switching.clears_islands = round + 1 == TOGGLES;
		struct error *error;
		struct stop stop;
		while ((error = freeze(&(struct freeze_order){ pid, .reads_stacks = true, .work = switch_all,
							       .context = &switching },
				       &stop)) &&
		       error_errno(error) == EAGAIN)
			error_free(error);
		assert_succeeds(error);
	}
	// Only a thread within its bytes keeps a patch out.
	assert_in_range(switching.done, TOGGLES * (FUNCTIONS - 1), TOGGLES * FUNCTIONS);
	assert_memory_equal(switching.code, (void *)switching.start, sizeof(switching.code));
	vec_free(&switching.toggles);

	for (int i = 0; i < THREADS; i++)
		__atomic_store_n(&callers[i].stop, true, __ATOMIC_RELAXED);
	int status = -1;
	waitpid(pid, &status, 0);
	assert_int_equal(status, 0);
	for (struct caller *caller = callers; caller < callers + THREADS; caller++) {
		assert_int_equal(caller->wrong, 0);
		for (int slot = 0; slot < FUNCTIONS; slot++)
			assert_in_range(caller->block->cells[slot].ticket - INT64_MIN, 1, caller->calls - 1);
	}
	munmap((void *)where.area, area_size(&plan));
}

static void results_stay_right_while_probes_come_and_go(void **state)
{
	switch_while_called(false);
}

static void so_they_do_while_signals_interrupt_the_functions(void **state)
{
	switch_while_called(true);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(results_stay_right_while_probes_come_and_go),
					    cmocka_unit_test(
						    so_they_do_while_signals_interrupt_the_functions) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
