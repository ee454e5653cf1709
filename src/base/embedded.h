// embedded.h: files that the build puts into the executable. See tare_embed() in cmake/Embed.cmake.
#pragma once

#include <stddef.h>

// A table of these ends with a NULL name.
struct embedded_file {
	const char *name; // without folder or extension
	const char *text; // followed by a NUL, 16-byte aligned
	size_t size;
};
