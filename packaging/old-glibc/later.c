// Functions that came after glibc 2.28.
#include <search.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

pid_t gettid(void)
{
	return (pid_t)syscall(SYS_gettid);
}

void closefrom(int lowest)
{
	struct rlimit limit;
	if (syscall(SYS_close_range, lowest, ~0U, 0) && !getrlimit(RLIMIT_NOFILE, &limit))
		for (rlim_t fd = lowest; fd < limit.rlim_cur; fd++)
			close((int)fd);
}

static __thread struct walk {
	void (*action)(const void *node, VISIT visit, void *context);
	void *context;
} walk;

static void visit_node(const void *node, VISIT visit, int depth)
{
	walk.action(node, visit, walk.context);
}

void twalk_r(const void *root, void (*action)(const void *node, VISIT visit, void *context), void *context)
{
	struct walk outer = walk;
	walk = (struct walk){ action, context };
	twalk(root, visit_node);
	walk = outer;
}
