// The program names its own callers with __builtin_return_address and backtrace(), and reaches
// dlsym(RTLD_NEXT), which depends on its return address, through a tail call.
// build: gcc -O2 -g -rdynamic {src} -o {out}
// calls: who_called 100
// calls: walk 100
// calls: inner 100
// calls: outer 100
// calls: find_next 100
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
#define FN __attribute__((noipa))
static int callers, traces, wrapped;
static int named(void *pc, const char *name)
{
	Dl_info d;
	return dladdr((char *)pc - 1, &d) && d.dli_sname && !strcmp(d.dli_sname, name);
}
FN void *who_called(void)
{
	return __builtin_return_address(0);
}
FN int walk(void)
{
	void *pc[16];
	return backtrace(pc, 16) >= 4 && named(pc[0], "walk") && named(pc[1], "inner") &&
	       named(pc[2], "outer") && named(pc[3], "main");
}
FN int inner(void)
{
	callers += named(who_called(), "inner");
	return walk() * 2;
}
FN int outer(void)
{
	return inner() / 2;
}
FN void *find_next(const char *name)
{
	return dlsym(RTLD_NEXT, name);
}
FN pid_t getppid(void)
{
	pid_t (*real)(void) = find_next("getppid");
	wrapped += real && real != getppid && real() == syscall(SYS_getppid);
	return 0;
}
int main(void)
{
	for (int i = 0; i < 100; i++)
		traces += outer(), getppid();
	printf("callers %d traces %d wrapped %d\n", callers, traces, wrapped);
	return !(callers == 100 && traces == 100 && wrapped == 100);
}
