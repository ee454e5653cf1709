// Prints its environment, then any libsde that is mapped.
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv, char **variables)
{
	for (; *variables; variables++)
		puts(*variables);
	FILE *maps = fopen("/proc/self/maps", "r");
	for (char line[512]; maps && fgets(line, sizeof(line), maps);)
		if (strstr(line, "/libsde"))
			printf("mapped %s", line);
	return 0;
}
