#include "base/memory.h"

#include <stdio.h>
#include <string.h>

static void *or_abort(void *memory)
{
	if (!memory) {
		fputs("tare: out of memory\n", stderr);
		abort();
	}
	return memory;
}

void *ecalloc(size_t count, size_t size)
{
	return or_abort(calloc(count ? count : 1, size ? size : 1));
}

void *erealloc(void *memory, size_t count, size_t size)
{
	return or_abort(reallocarray(memory, count ? count : 1, size ? size : 1));
}

char *estrdup(const char *text)
{
	return or_abort(strdup(text));
}

char *estrndup(const char *text, size_t length)
{
	return or_abort(strndup(text, length));
}

char *evformat(const char *format, va_list arguments)
{
	char *text;
	return or_abort(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *eformat(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *text = evformat(format, arguments);
	va_end(arguments);
	return text;
}
