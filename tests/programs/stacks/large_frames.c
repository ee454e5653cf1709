// large_frames BYTES: works below a local array that it hardly touches, and then without one.
#include <stdlib.h>
#include <time.h>

static __attribute__((noipa)) void work(volatile char *buffer, clock_t until)
{
	while (clock() < until)
		for (int i = 0; i < 1000000; i++)
			++*buffer;
}

static __attribute__((noipa)) int with_array(size_t bytes)
{
	char array[bytes];
	array[0] = 0;
	work(array, CLOCKS_PER_SEC);
	return array[0];
}

static __attribute__((noipa)) int without_array(void)
{
	char one = 0;
	work(&one, 5 * CLOCKS_PER_SEC / 2);
	return one;
}

int main(int count, char **words)
{
	with_array(strtoul(words[1], NULL, 10));
	without_array();
	return 0;
}
