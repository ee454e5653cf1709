// error.h: failures as values. NULL is success; each layer adds what it knows, and only cli/ prints.
#pragma once

#include "base/memory.h"

struct error;

struct error *error_new(const char *format, ...) PRINTF_LIKE(1);
// "what: strerror(errnum)"
struct error *error_os(int errnum, const char *format, ...) PRINTF_LIKE(2);
// For a message that says more than strerror(errnum) would.
struct error *error_explained(int errnum, const char *format, ...) PRINTF_LIKE(2);
// "what: cause". Takes over `cause`, and passes success through.
struct error *error_wrap(struct error *cause, const char *format, ...) PRINTF_LIKE(2);

const char *error_message(const struct error *error);
// The errno at the root of the error, or 0.
int error_errno(const struct error *error);
void error_free(struct error *error);

// Returns from the calling function if `call` fails.
#define TRY(call)                                                                                            \
	do {                                                                                                 \
		struct error *tried_ = (call);                                                               \
		if (tried_)                                                                                  \
			return tried_;                                                                       \
	} while (0)
