// In a fixed-address executable, errno passes unchanged into and out of calls, on new threads too.
// build: gcc -O2 -g -fno-pie -no-pie -pthread {src} -o {out}
// calls: read_errno 90000
// calls: fail_with 90000
// calls: checks 3
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
#define FN __attribute__((noipa))
static const int codes[] = { EDOM, ERANGE, EILSEQ, 0 };
FN int read_errno(void)
{
	return errno;
}
FN int fail_with(int which)
{
	if (which == 4)
		return close(-1);
	errno = codes[which];
	return -1;
}
FN void *checks(void *out)
{
	long good = 0;
	for (int i = 0; i < 30000; i++) {
		errno = 1000 + i;
		good += read_errno() == 1000 + i;
		good += fail_with(i % 5) == -1 && errno == (i % 5 == 4 ? EBADF : codes[i % 5]);
	}
	*(long *)out += good;
	return NULL;
}
int main(void)
{
	int at_start = errno, low = (unsigned long)checks < 1UL << 31;
	long good = 0;
	checks(&good);
	for (int i = 0; i < 2; i++) {
		pthread_t t;
		if (pthread_create(&t, NULL, checks, &good))
			return 2;
		pthread_join(t, NULL);
	}
	printf("at_start %d good %ld low %d\n", at_start, good, low);
	return !(at_start == 0 && good == 180000 && low);
}
