#include "base/error.h"

#include <stdarg.h>
#include <string.h>

struct error {
	int errnum;
	char *message;
};

static struct error *create(int errnum, const char *cause, const char *format, va_list arguments)
{
	char *what = evformat(format, arguments);
	struct error *error = ecalloc(1, sizeof(*error));
	error->errnum = errnum;
	error->message = cause ? eformat("%s: %s", what, cause) : estrdup(what);
	free(what);
	return error;
}

struct error *error_new(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	struct error *error = create(0, NULL, format, arguments);
	va_end(arguments);
	return error;
}

struct error *error_os(int errnum, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	struct error *error = create(errnum, strerror(errnum), format, arguments);
	va_end(arguments);
	return error;
}

struct error *error_explained(int errnum, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	struct error *error = create(errnum, NULL, format, arguments);
	va_end(arguments);
	return error;
}

struct error *error_wrap(struct error *cause, const char *format, ...)
{
	if (!cause)
		return NULL;
	va_list arguments;
	va_start(arguments, format);
	struct error *error = create(cause->errnum, cause->message, format, arguments);
	va_end(arguments);
	error_free(cause);
	return error;
}

const char *error_message(const struct error *error)
{
	return error->message;
}

int error_errno(const struct error *error)
{
	return error->errnum;
}

void error_free(struct error *error)
{
	if (error)
		free(error->message);
	free(error);
}
