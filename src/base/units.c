#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/scope.h"
#include "base/text.h"

struct unit {
	const char *name;
	double scale;
};

#define KIB 1024.0

static const struct unit percents[] = { { "", 0.01 }, { "%", 0.01 }, { 0 } };
static const struct unit durations[] = {
	{ "", 1 },         { "ns", 1e-9 },
	{ "us", 1e-6 },    { "µs", 1e-6 },
	{ "μs", 1e-6 },    { "usec", 1e-6 },
	{ "ms", 1e-3 },    { "msec", 1e-3 },
	{ "s", 1 },        { "sec", 1 },
	{ "secs", 1 },     { "second", 1 },
	{ "seconds", 1 },  { "m", 60 },
	{ "min", 60 },     { "mins", 60 },
	{ "minute", 60 },  { "minutes", 60 },
	{ "h", 3600 },     { "hour", 3600 },
	{ "hours", 3600 }, { 0 },
};
static const struct unit sizes[] = {
	{ "", 1 },       { "B", 1 },       { "K", KIB },      { "KB", KIB },
	{ "KiB", KIB },  { "M", 0x1p20 },  { "MB", 0x1p20 },  { "MiB", 0x1p20 },
	{ "G", 0x1p30 }, { "GB", 0x1p30 }, { "GiB", 0x1p30 }, { 0 },
};
static const struct unit frequencies[] = { { "", 1 }, { "Hz", 1 }, { "k", 1e3 }, { "kHz", 1e3 }, { 0 } };
static const struct unit plain[] = { { "", 1 }, { 0 } };

// "1,000" is a thousand to some and one to others.
static bool has_ambiguous_comma(const char *digits)
{
	const char *comma = strchr(digits, ',');
	return comma && comma > digits && digits[0] != '0' && strlen(comma + 1) == 3;
}

// Text that was pasted from a document has no-break spaces before its units.
static const char *skip_spaces(const char *text)
{
	for (const char *next = text; *next; text = next) {
		uint32_t code = utf8_next(&next);
		if (code != ' ' && code != '\t' && code != 0xa0 && code != 0x202f)
			break;
	}
	return text;
}

static bool parse_quantity(const char *text, const struct unit *units, double *value)
{
	text = skip_spaces(text);
	text += *text == '+';
	size_t length = strspn(text, "0123456789.,");
	scoped(mem) char *digits = estrndup(text, length);
	if (has_ambiguous_comma(digits))
		return false;
	char *comma = strchr(digits, ','), *end;
	if (comma)
		*comma = '.';
	double number = strtod(digits, &end);
	if (end == digits || *end)
		return false;
	const char *suffix = skip_spaces(text + length);
	size_t suffix_length = strlen(suffix);
	while (suffix_length && isspace((unsigned char)suffix[suffix_length - 1]))
		suffix_length--;
	for (const struct unit *unit = units; unit->name; unit++)
		if (strlen(unit->name) == suffix_length && !strncasecmp(suffix, unit->name, suffix_length)) {
			*value = number * unit->scale;
			return *value < 0x1p62;
		}
	return false;
}

struct error *parse_percent(const char *text, double *share)
{
	return parse_quantity(text, percents, share)
		       ? NULL
		       : error_new("'%s' is not a percentage such as 5%% or 0.5%%", text);
}

struct error *parse_duration(const char *text, double *seconds)
{
	return parse_quantity(text, durations, seconds)
		       ? NULL
		       : error_new("'%s' is not a time such as 200ms, 5s or 2min", text);
}

struct error *parse_frequency(const char *text, double *hertz)
{
	return parse_quantity(text, frequencies, hertz)
		       ? NULL
		       : error_new("'%s' is not a rate such as 250 or 1kHz", text);
}

struct error *parse_size(const char *text, uint64_t *bytes)
{
	double value;
	if (!parse_quantity(text, sizes, &value) || value != floor(value))
		return error_new("'%s' is not a size such as 32768, 32K or 8MiB", text);
	*bytes = (uint64_t)value;
	return NULL;
}

struct error *parse_count(const char *text, long *count)
{
	double value;
	if (!parse_quantity(text, plain, &value) || value != floor(value))
		return error_new("'%s' is not a whole number such as 10", text);
	*count = (long)value;
	return NULL;
}

static struct quantity three_digits(double value, const char *unit)
{
	struct quantity quantity;
	int decimals = fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
	snprintf(quantity.text, sizeof(quantity.text), "%.*f %s", decimals, value, unit);
	return quantity;
}

struct quantity format_duration(double seconds)
{
	static const char *const names[] = { "s", "ms", "us", "ns" };
	if (seconds == 0)
		return (struct quantity){ "0 s" };
	size_t unit = 0;
	for (; unit + 1 < COUNT_OF(names) && fabs(seconds) < 0.9995; unit++)
		seconds *= 1000;
	return three_digits(seconds, names[unit]);
}

struct quantity format_size(double bytes)
{
	static const char *const names[] = { "B", "KiB", "MiB", "GiB", "TiB" };
	size_t unit = 0;
	for (; unit + 1 < COUNT_OF(names) && fabs(bytes) >= KIB; unit++)
		bytes /= KIB;
	if (unit)
		return three_digits(bytes, names[unit]);
	struct quantity quantity;
	snprintf(quantity.text, sizeof(quantity.text), "%.0f B", bytes);
	return quantity;
}

struct quantity format_count(int64_t count)
{
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRId64, count), first = count < 0;
	struct quantity quantity = { 0 };
	char *out = quantity.text;
	for (int i = 0; i < length; i++) {
		if (i > first && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	return quantity;
}
