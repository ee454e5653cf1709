#include "base/stacks.h"

#include <pthread.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <ucontext.h>

enum { SMALLEST_STACK = 512 << 10, LARGEST_STACK = 8 << 20, MEMORY_SHARE = 64 };

static struct {
	int (*run)(int argc, char **argv);
	int argc, status;
	char **argv;
} call;

static rlim_t limit_of(int resource)
{
	struct rlimit limit = { RLIM_INFINITY };
	getrlimit(resource, &limit);
	return limit.rlim_cur;
}

static void make_call(void)
{
	call.status = call.run(call.argc, call.argv);
}

int stacks_run(int (*run)(int argc, char **argv), int argc, char **argv)
{
	rlim_t share = MIN(limit_of(RLIMIT_DATA), limit_of(RLIMIT_AS)) / MEMORY_SHARE & -4096UL;
	pthread_attr_t defaults;
	pthread_attr_init(&defaults);
	pthread_attr_setstacksize(&defaults, MIN(MAX(share, SMALLEST_STACK), LARGEST_STACK));
	pthread_setattr_default_np(&defaults);
	if (limit_of(RLIMIT_STACK) >= SMALLEST_STACK)
		return run(argc, argv);

	static char stack[SMALLEST_STACK];
	ucontext_t cramped, roomy;
	getcontext(&roomy);
	roomy.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	roomy.uc_link = &cramped;
	call = (__typeof__(call)){ run, argc, .argv = argv };
	makecontext(&roomy, make_call, 0);
	swapcontext(&cramped, &roomy);
	return call.status;
}
