// memory.h: allocation that cannot fail, and variables that their scope releases.
//
// Out of memory, tare aborts: the program runs on, and the profile is at most two seconds old.
// Sizes that come from input are bounded by their readers before they get here.
#pragma once

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define NEVER_NULL __attribute__((returns_nonnull))
void *ecalloc(size_t count, size_t size) NEVER_NULL;
void *erealloc(void *memory, size_t count, size_t size) NEVER_NULL;
char *estrdup(const char *text) NEVER_NULL;
char *estrndup(const char *text, size_t length) NEVER_NULL;
char *eformat(const char *format, ...) PRINTF_LIKE(1) NEVER_NULL;
char *evformat(const char *format, va_list arguments) NEVER_NULL;

// `scoped(fd) int fd = open(...)` calls drop_fd(&fd) when the scope ends. Initialise it where it is declared.
#define scoped(kind) __attribute__((cleanup(drop_##kind)))

// Moves a pointer out of a scoped variable.
#define take(pointer)                                                                                        \
	({                                                                                                   \
		__typeof__(pointer) taken_ = (pointer);                                                      \
		(pointer) = NULL;                                                                            \
		taken_;                                                                                      \
	})

static inline int take_fd(int *fd)
{
	int taken = *fd;
	*fd = -1;
	return taken;
}

static inline void drop_mem(void *slot)
{
	free(*(void **)slot);
}

static inline void drop_fd(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline void drop_file(FILE **file)
{
	if (*file)
		fclose(*file);
}

static inline void drop_error(struct error **error)
{
	error_free(*error);
}
