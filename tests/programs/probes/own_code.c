// own_code [change]: forks in a storm, and prints how many kB of libc's code are its own copy. With `change`
// it first changes a byte of that code as a debugger would, and fails if the change is lost.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static long private_code_kb(void)
{
	FILE *list = fopen("/proc/self/smaps", "r");
	char line[4096];
	long kb = -1;
	for (int in_code = 0; kb < 0 && fgets(line, sizeof(line), list);)
		if (in_code && !strncmp(line, "Anonymous:", 10))
			kb = strtol(line + 10, NULL, 10);
		else if (strstr(line, " r-xp ") && strstr(line, "libc.so"))
			in_code = 1;
	fclose(list);
	return kb;
}

int main(int count, char **words)
{
	const volatile char *unused = (const char *)strverscmp;
	char expected = (char)(*unused + (count > 1));
	if (count > 1 && pwrite(open("/proc/self/mem", O_RDWR), &expected, 1, (off_t)unused) != 1)
		return 2;
	for (int i = 0; i < 1500; i++) {
		if (!fork())
			_exit(0);
		wait(NULL);
	}
	printf("%ld\n", private_code_kb());
	return *unused != expected;
}
