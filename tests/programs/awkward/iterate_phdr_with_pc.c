// dl_iterate_phdr fills a struct that starts uninitialised.
// build: gcc -O2 -g -pthread {src} -o {out}
// calls: list 100
#define _GNU_SOURCE
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define FN __attribute__((noipa))
struct listing {
	const char *names[3];
	int count;
};
static int each(struct dl_phdr_info *i, size_t size, void *p)
{
	struct listing *l = p;
	if (l->count < 3)
		l->names[l->count] = i->dlpi_name;
	l->count++;
	return 0;
}
FN int deep(int n)
{
	volatile int r = n ? deep(n - 1) : 0;
	return r;
}
FN int list(void)
{
	struct listing l;
	l.count = 0;
	dl_iterate_phdr(each, &l);
	return l.count;
}
int main(void)
{
	int sum = 0;
	for (int i = 0; i < 100; i++) {
		deep(8);
		sum += list();
	}
	printf("%d\n", sum);
	return sum % 100;
}
