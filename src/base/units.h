// units.h: quantities as people type and read them. A decimal comma is a decimal point.
#pragma once

#include <stdint.h>

#include "base/error.h"

// "5", "5%" or "0,5 %", as a share: 0.05.
struct error *parse_percent(const char *text, double *share);
// "200ms", "1.5 s", "2min"; a bare number is seconds.
struct error *parse_duration(const char *text, double *seconds);
// "32768", "32K", "32KiB", "8 MB"; every multiple is a power of 1024.
struct error *parse_size(const char *text, uint64_t *bytes);
// "100", "1k", "1kHz"
struct error *parse_frequency(const char *text, double *hertz);
// A whole number from 0 up.
struct error *parse_count(const char *text, long *count);

// Returned by value, so that a call can be a printf argument: format_duration(t).text
struct quantity {
	char text[32];
};

struct quantity format_duration(double seconds); // "1.25 ms"
struct quantity format_size(double bytes);       // "3.5 MiB"
struct quantity format_count(int64_t count);     // "1,234,567"
