// An unwind callback takes a backtrace of its own, as a tracing allocator would.
// build: gcc -O2 -g -pthread -fno-optimize-sibling-calls {src} -o {out}
// calls: descend 11
#define _GNU_SOURCE
#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>
#define FN __attribute__((noipa))
FN int traced(void)
{
	void *pcs[64];
	return backtrace(pcs, 64);
}
FN _Unwind_Reason_Code visit(struct _Unwind_Context *c, void *n)
{
	*(int *)n += traced() > 0;
	return _URC_NO_REASON;
}
FN int descend(int d)
{
	int n = 0;
	if (d)
		return descend(d - 1);
	_Unwind_Backtrace(visit, &n);
	return n;
}
int main(void)
{
	int n = descend(10);
	printf("%d\n", n);
	return n < 12;
}
