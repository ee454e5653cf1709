// utf8.h: encodes a character, whatever the locale. It stands alone, so that code in the program can use it.
#pragma once

#include <stdint.h>

// Writes up to four bytes, and returns how many.
static inline int utf8_encode(uint32_t character, char *out)
{
	int length = character < 0x80 ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
	for (int i = length - 1; i > 0; i--, character >>= 6)
		out[i] = (char)(0x80 | (character & 0x3f));
	out[0] = (char)(length == 1 ? character : 0xff00U >> length | character);
	return length;
}
