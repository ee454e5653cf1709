// unit.h: cmocka, and assertions on tare's errors.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/memory.h"
#include "base/scope.h"

#define assert_succeeds(call)                                                                                \
	do {                                                                                                 \
		scoped(error) struct error *error_ = (call);                                                 \
		assert_string_equal(error_ ? error_message(error_) : "", "");                                \
	} while (0)

#define assert_fails_with(call, part)                                                                        \
	do {                                                                                                 \
		scoped(error) struct error *error_ = (call);                                                 \
		const char *message_ = error_ ? error_message(error_) : "(success)";                         \
		if (!strstr(message_, part))                                                                 \
			fail_msg("'%s' does not say '%s'", message_, part);                                  \
	} while (0)

#define assert_near(value, expected, tolerance)                                                              \
	do {                                                                                                 \
		double value_ = (value), expected_ = (expected);                                             \
		if (!(__builtin_fabs(value_ - expected_) <= (tolerance)))                                    \
			fail_msg("%s is %g, not %g", #value, value_, expected_);                             \
	} while (0)
