// Loads ./live.so in a way that leaves no file to read, and calls its `work`.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	char path[64] = "./live.so";
	int file = open(path, O_RDONLY);
	if (!strcmp(argv[1], "memfd")) {
		int copy = memfd_create("live.so", 0);
		sendfile(copy, file, NULL, 1 << 24);
		close(file);
		file = copy;
	}
	if (!strcmp(argv[1], "memfd") || !strcmp(argv[1], "deleted first")) {
		unlink(path);
		sprintf(path, "/proc/self/fd/%d", file);
	}
	unsigned long (*work)(unsigned long, long) = dlsym(dlopen(path, RTLD_NOW), "work");
	close(file);
	if (!strcmp(argv[1], "replaced"))
		rename("other.so", "live.so");
	if (!strcmp(argv[1], "deleted"))
		unlink(path);
	for (int i = 0; i < 50; i++)
		work(1, 1000000);
}
