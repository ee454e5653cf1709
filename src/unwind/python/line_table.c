#include "unwind/python/line_table.h"

struct cursor {
	const uint8_t *at, *end;
};

// 3.9: each pair tells where the next line starts.
static int by_line_starts(struct cursor cursor, int64_t offset)
{
	int line = 0;
	for (; cursor.end - cursor.at >= 2 && (offset -= cursor.at[0]) >= 0; cursor.at += 2)
		line += (int8_t)cursor.at[1];
	return line;
}

// 3.10: each pair tells the length and the line of a range.
static int by_ranges(struct cursor cursor, int64_t offset)
{
	enum { NO_LINE = -128 };
	int line = 0;
	for (; cursor.end - cursor.at >= 2 && offset >= 0; cursor.at += 2) {
		line += (int8_t)cursor.at[1] == NO_LINE ? 0 : (int8_t)cursor.at[1];
		offset -= cursor.at[0];
	}
	return line;
}

// Six bits a byte, the lowest first; the sign is the lowest of all.
static int take_signed(struct cursor *cursor)
{
	enum { MORE = 0x40, MOST_BITS = 30 };
	uint32_t value = 0;
	for (unsigned shift = 0, byte = MORE; byte & MORE && cursor->at < cursor->end && shift < MOST_BITS;
	     shift += 6) {
		byte = *cursor->at++;
		value |= (byte & (MORE - 1)) << shift;
	}
	return value & 1 ? -(int)(value >> 1) : (int)(value >> 1);
}

// From 3.11: a byte with the top bit set starts a range, and tells its form and its number of instructions.
static int by_locations(struct cursor cursor, int64_t offset)
{
	enum { SAME_LINE = 10, TWO_LINES_ON = 12, NO_COLUMNS = 13, LONG_FORM = 14, INSTRUCTION_SIZE = 2 };
	unsigned line = 0;
	while (cursor.at < cursor.end && offset >= 0) {
		uint8_t byte = *cursor.at++, form = byte >> 3 & 0xf;
		if (!(byte & 0x80))
			continue;
		offset -= (int64_t)INSTRUCTION_SIZE * ((byte & 7) + 1);
		if (form == NO_COLUMNS || form == LONG_FORM)
			line += take_signed(&cursor);
		else if (form > SAME_LINE && form <= TWO_LINES_ON)
			line += form - SAME_LINE;
	}
	return (int)line;
}

int line_table_lookup(int minor, const uint8_t *table, size_t size, int64_t offset)
{
	struct cursor cursor = { table, table + size };
	return (minor == 9 ? by_line_starts : minor == 10 ? by_ranges : by_locations)(cursor, offset);
}
