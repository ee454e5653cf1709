// memory.h: allocation that cannot fail.
//
// Out of memory, tare aborts: the program runs on, and the profile is at most two seconds old.
// Sizes that come from input are bounded by their readers before they get here.
#pragma once

#include <stdarg.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define NEVER_NULL __attribute__((returns_nonnull))
void *ecalloc(size_t count, size_t size) NEVER_NULL;
void *erealloc(void *memory, size_t count, size_t size) NEVER_NULL;
char *estrdup(const char *text) NEVER_NULL;
char *estrndup(const char *text, size_t length) NEVER_NULL;
char *eformat(const char *format, ...) PRINTF_LIKE(1) NEVER_NULL;
char *evformat(const char *format, va_list arguments) NEVER_NULL;
