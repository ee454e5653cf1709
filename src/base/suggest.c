#include "base/suggest.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum { LONGEST = sizeof(((struct suggestion *)0)->name) - 1 };

// Edits from one to the other, ignoring case; swapping neighbours is one edit.
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t rows[3][LONGEST + 1] = { 0 };
	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		size_t *row = rows[i % 3], *above = rows[(i - 1) % 3], *two_above = rows[(i + 1) % 3];
		row[0] = i;
		for (size_t j = 1; j <= b_length; j++) {
			size_t differs = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
			row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + differs);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				row[j] = MIN(row[j], two_above[j - 2] + 1);
		}
	}
	return rows[a_length % 3][b_length];
}

void suggester_offer(struct suggester *suggester, const char *candidate)
{
	size_t wanted_length = strlen(suggester->wanted), length = strlen(candidate);
	if (wanted_length > LONGEST || length > LONGEST)
		return;
	size_t limit = MIN(1 + wanted_length / 4, 4), distance = limit + 1;
	if (MAX(length, wanted_length) - MIN(length, wanted_length) <= limit)
		distance = edit_distance(suggester->wanted, wanted_length, candidate, length);
	if (distance > limit) {
		// A name that contains the wanted one ranks behind every near miss.
		if (wanted_length < 3 || !strcasestr(candidate, suggester->wanted))
			return;
		distance = limit + length - wanted_length;
	}
	size_t at = 0;
	for (; at < suggester->count && suggester->nearest[at].distance <= distance; at++)
		if (!strcmp(suggester->nearest[at].name, candidate))
			return;
	if (at == SUGGESTIONS)
		return;
	suggester->count = MIN(suggester->count + 1, SUGGESTIONS);
	struct suggestion *place = &suggester->nearest[at];
	memmove(place + 1, place, (suggester->count - 1 - at) * sizeof(*place));
	memcpy(place->name, candidate, length + 1);
	place->distance = distance;
}

const char *suggester_text(struct suggester *suggester)
{
	char *out = suggester->text;
	*out = '\0';
	for (size_t i = 0; i < suggester->count; i++) {
		const char *before = i == 0 ? "; did you mean " : i + 1 < suggester->count ? ", " : " or ";
		out += sprintf(out, "%s%s%s", before, suggester->nearest[i].name,
			       i + 1 == suggester->count ? "?" : "");
	}
	return suggester->text;
}
