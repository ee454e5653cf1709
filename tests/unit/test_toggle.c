// Switches probes in and out thousands of times while threads call them.
#include <asm/prctl.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/text.h"
#include "patch/placement.h"
#include "unit.h"

enum { THREADS = 3, TOGGLES = 4000, FUNCTIONS = 3 };

// One for each kind of site: a long first instruction, a short one, and a site further in.
#define FUNCTION(name, body)                                                                                 \
	__asm__(".pushsection .text\n.p2align 5\n.type " #name ",@function\n" #name ":\n" body               \
		"\n.size " #name ",.-" #name "\n.p2align 5\n.popsection");                                   \
	long name(long x)

FUNCTION(toggled_long, "mov $1000,%eax\n add %rdi,%rax\n ret");
FUNCTION(toggled_short, "mov %rdi,%rax\n add %rdi,%rax\n ret");
FUNCTION(toggled_within,
	 "push %rbx\n push %rbp\n mov %rdi,%rbx\n mov $7,%eax\n imul %rbx,%rax\n pop %rbp\n pop %rbx\n ret");

struct caller {
	pthread_t thread;
	struct thread_block *block;
	long calls, wrong;
	bool stop;
};

static void *call_until_stopped(void *context)
{
	struct caller *caller = context;
	syscall(SYS_arch_prctl, ARCH_SET_GS, caller->block);
	for (long x = 0; !__atomic_load_n(&caller->stop, __ATOMIC_RELAXED); x++) {
		caller->wrong += toggled_long(x) != x + 1000 || toggled_short(x) != 2 * x ||
				 toggled_within(x) != 7 * x;
		__atomic_store_n(&caller->calls, x + 1, __ATOMIC_RELAXED);
	}
	return NULL;
}

static bool is_toggled(void *context, const struct symbol *symbol)
{
	return starts_with(symbol->names[0], "toggled_");
}

static void place(int memory, struct image *image, struct plan *plan, struct area *area)
{
	plan_module(plan, image, is_toggled, NULL, false);
	plan->syscalls.count = 0;
	assert_int_equal(plan->probes.count, FUNCTIONS);
	uint64_t bias = (uintptr_t)toggled_long - image_symbol_named(image, "toggled_long")->address;
	scoped(mappings) struct mappings mappings = { 0 };
	assert_succeeds(proc_mappings(getpid(), &mappings));
	size_t size = area_layout_for(plan).size;
	void *wanted = (void *)find_room_near(&mappings, image->low + bias, image->high + bias, size);
	assert_ptr_equal(mmap(wanted, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
			 wanted);
	assert_succeeds(place_area(memory, area, plan, &(struct agent_image){ 0 },
				   (struct area_place){ (uintptr_t)wanted, bias }));
	assert_int_equal(place_patches(memory, area, PATCH_ALL), 0);
}

static void *share(size_t size)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static pid_t start_callers(struct caller *callers)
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
		for (int i = 0; i < THREADS; i++)
			pthread_join(callers[i].thread, NULL);
		_exit(0);
	}
	for (int i = 0; i < THREADS; i++)
		while (!__atomic_load_n(&callers[i].calls, __ATOMIC_RELAXED))
			sched_yield();
	return pid;
}

static void results_stay_right_while_probes_come_and_go(void **state)
{
	scoped(fd) int memory = open("/proc/self/mem", O_RDWR);
	scoped(image) struct image *image = NULL;
	assert_succeeds(image_open("/proc/self/exe", &image));
	scoped(plan) struct plan plan = { 0 };
	scoped(area) struct area area = { 0 };
	place(memory, image, &plan, &area);
	struct caller *callers = share(THREADS * sizeof(*callers));
	pid_t pid = start_callers(callers);

	struct toggle toggles[FUNCTIONS];
	size_t windows_written = 0;
	for (uint32_t i = 0; i < FUNCTIONS; i++) {
		struct toggle entry = area_toggle(&area, i, &plan.probes.items[i].entry);
		const struct site *site = plan_window_site(&plan, i);
		assert_non_null(site);
		scoped(frozen) struct frozen frozen = { 0 };
		assert_succeeds(freeze(pid, &frozen));
		assert_true(toggle_set(&frozen, &entry, false) &&
			    place_windows(frozen.memory, &area, &windows_written));
		toggles[i] = area_toggle(&area, i, site);
	}
	assert_int_equal(toggles[0].size, LONG_JUMP);
	assert_int_equal(toggles[1].size, SHORT_JUMP);
	assert_true(toggles[2].address > (uintptr_t)toggled_within);
	for (int round = 0; round < TOGGLES; round++) {
		usleep(10);
		scoped(frozen) struct frozen frozen = { 0 };
		assert_succeeds(freeze(pid, &frozen));
		for (int i = 0; i < FUNCTIONS; i++)
			assert_true(toggle_set(&frozen, &toggles[i], round % 2 == 0));
	}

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
	remove_patches(memory, &area);
	assert_memory_equal(toggled_long,
			    image_bytes_at(image, (uintptr_t)toggled_long - area.place.bias, 96), 96);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(results_stay_right_while_probes_come_and_go) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
