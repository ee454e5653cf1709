// The program that `tare doctor` profiles. It calls one function: 100 times, or for a number of milliseconds,
// or, told to watch, until that function's code has been changed and then 100 times more.
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { CALLS = 100, WATCHED_BYTES = 16, AFTER_CHANGE_MS = 100, PATIENCE_S = 5 };

static volatile unsigned state;

__attribute__((noinline, visibility("default"))) void specimen(void)
{
	state = state * 31 + 7;
	state = state * 31 + 7;
}

static void call_often(void)
{
	for (int i = 0; i < CALLS; i++)
		specimen();
}

static bool sees_change(void)
{
	const void *volatile code = specimen;
	char before[WATCHED_BYTES];
	memcpy(before, code, sizeof(before));
	close(STDOUT_FILENO); // The end of its output says that it is ready.
	close(STDERR_FILENO);
	while (clock() < PATIENCE_S * CLOCKS_PER_SEC)
		for (int i = 0; i < CALLS; i++) {
			if (memcmp(before, code, sizeof(before)) != 0)
				return true;
			call_often();
		}
	return false;
}

int main(int argc, char **argv)
{
	const char *task = argc > 1 ? argv[1] : "";
	bool watches = !strcmp(task, "watch");
	if (watches && !sees_change())
		return 1;
	// Counting begins a moment after the code has changed.
	clock_t end =
		clock() + (watches ? AFTER_CHANGE_MS : strtol(task, NULL, 10)) * (CLOCKS_PER_SEC / 1000);
	do
		call_often();
	while (clock() < end);
	return 0;
}
