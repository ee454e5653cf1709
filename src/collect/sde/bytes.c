#include "collect/sde/bytes.h"

#include <math.h>
#include <string.h>

static bool is_ordinary(const unsigned char *value, enum sde_type type)
{
	union sde_number number = sde_number_from(value, type);
	switch (type) {
	case SDE_LONG_LONG: // A larger one is as likely two ints.
		return number.integer > -(INT64_C(1) << 32) && number.integer < INT64_C(1) << 32;
	case SDE_INT:
		return number.integer > -(1 << 23) && number.integer < 1 << 27;
	case SDE_DOUBLE:
		return number.real == 0 || (fabs(number.real) > 1e-100 && fabs(number.real) < 1e100);
	default:
		return number.real == 0 || (fabs(number.real) > 1e-20 && fabs(number.real) < 1e20);
	}
}

enum sde_type sde_infer_type(const unsigned char *values, size_t count, size_t size)
{
	for (enum sde_type type = 0; count && type < SDE_OPAQUE; type++) {
		size_t fitting = 0;
		while (size == sde_type_size(type) && fitting < count &&
		       is_ordinary(values + fitting * size, type))
			fitting++;
		if (fitting == count)
			return type;
	}
	return SDE_OPAQUE;
}

struct sde_text sde_bytes_as_hex(const unsigned char *bytes, size_t size)
{
	struct sde_text hex = { 0 };
	for (size_t i = 0; i < size && i < SDE_KEPT_BYTES; i++) {
		hex.text[2 * i] = "0123456789abcdef"[bytes[i] >> 4];
		hex.text[2 * i + 1] = "0123456789abcdef"[bytes[i] & 15];
	}
	return hex;
}

struct sde_text sde_bytes_as_string(const unsigned char *bytes, size_t size)
{
	struct sde_text string = { 0 };
	size_t end = size < SDE_KEPT_BYTES ? size : SDE_KEPT_BYTES;
	while (end && !bytes[end - 1])
		end--;
	for (size_t i = 0; i < end; i++)
		if (bytes[i] < ' ' || bytes[i] > '~')
			return string;
	memcpy(string.text, bytes, end > 1 ? end : 0);
	return string;
}

bool sde_bytes_as_integer(const unsigned char *bytes, size_t size, int64_t *integer)
{
	if (size != 1 && size != 2 && size != 4 && size != 8)
		return false;
	*integer = bytes[size - 1] & 0x80 ? -1 : 0;
	memcpy(integer, bytes, size);
	return true;
}
