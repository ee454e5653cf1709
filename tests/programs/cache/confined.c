// confined [deny | deny-once] PROGRAM...: forbids writable code, for good or up to the exec, and runs
// PROGRAM. confined fill: takes all the memory that it may, then runs code that is new, and execs.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1, NO_INHERIT = 2, NOT_SUPPORTED = 77, FUNCTIONS = 20000 };

static int fill(void)
{
	unsigned char *code =
		mmap(NULL, FUNCTIONS, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memset(code, 0xc3, FUNCTIONS);
	size_t taken = 0;
	for (size_t piece = 1 << 20; piece >= 4096; piece /= 2)
		while (taken < 1UL << 32 && mmap(NULL, piece, PROT_READ | PROT_WRITE,
						 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED)
			taken += piece;
	for (int i = 0; i < FUNCTIONS; i++)
		((void (*)(void))(code + i))();
	char mebibytes[32];
	snprintf(mebibytes, sizeof(mebibytes), "%zu", taken >> 20);
	execlp("echo", "echo", mebibytes, NULL);
	return 1;
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "fill"))
		return fill();
	if (prctl(SET_MDWE, REFUSE_EXEC_GAIN | (strcmp(argv[1], "deny") ? NO_INHERIT : 0), 0, 0, 0))
		return NOT_SUPPORTED;
	execvp(argv[2], argv + 2);
	return 1;
}
