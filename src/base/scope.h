// scope.h: variables that their scope releases.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"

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
