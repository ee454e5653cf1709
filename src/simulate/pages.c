#include "simulate/pages.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, LEAST_MAPPED = 128 << 10 };

static void *map(size_t bytes)
{
	return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

bool pages_would_fit(size_t bytes)
{
	void *trial = map(bytes);
	return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

void *pages_allocate(size_t bytes)
{
	void *pages =
		bytes < LEAST_MAPPED ? aligned_alloc(CACHE_LINE, (bytes | (CACHE_LINE - 1)) + 1) : map(bytes);
	if (!pages || pages == MAP_FAILED) {
		fputs("tare: out of address space for the simulation\n", stderr);
		abort();
	}
	return bytes < LEAST_MAPPED ? memset(pages, 0, bytes) : pages;
}

void pages_free(void *pages, size_t bytes)
{
	if (bytes < LEAST_MAPPED)
		free(pages);
	else if (pages)
		munmap(pages, bytes);
}
