#include "unwind/spans.h"

#include <string.h>

#include "base/search.h"

static size_t first_ending_after(const spans_t *spans, uint64_t address)
{
	return COUNT_LEADING(i, spans->count, spans->items[i].end <= address);
}

void spans_cover(spans_t *spans, struct span span)
{
	if (span.end <= span.start)
		return;
	size_t first = first_ending_after(spans, span.start), past = first;
	while (past < spans->count && spans->items[past].start < span.end)
		past++;

	struct span pieces[3];
	size_t count = 0;
	if (first < past && spans->items[first].start < span.start) {
		pieces[count] = spans->items[first];
		pieces[count++].end = span.start;
	}
	pieces[count++] = span;
	if (first < past && spans->items[past - 1].end > span.end) {
		pieces[count] = spans->items[past - 1];
		pieces[count++].start = span.end;
	}
	vec_reserve(spans, spans->count + 2);
	memmove(spans->items + first + count, spans->items + past, (spans->count - past) * sizeof(span));
	memcpy(spans->items + first, pieces, count * sizeof(span));
	spans->count = spans->count - (past - first) + count;
}

// In order of address each goes in near the end, where that is cheap.
static void overlay(spans_t *spans, const spans_t *newer)
{
	scoped(vec) spans_t older = *spans;
	*spans = (spans_t){ 0 };
	size_t next = 0;
	vec_each (span, newer) {
		while (next < older.count && older.items[next].start < span->end)
			vec_push(spans, older.items[next++]);
		spans_cover(spans, *span);
	}
	while (next < older.count)
		vec_push(spans, older.items[next++]);
}

void spans_cover_all(spans_t *spans, const struct span *list, size_t count)
{
	enum { FEW = 8 };
	if (count <= FEW) {
		for (size_t i = 0; i < count; i++)
			spans_cover(spans, list[i]);
		return;
	}
	scoped(vec) spans_t earlier = { 0 }, later = { 0 };
	spans_cover_all(&earlier, list, count / 2);
	spans_cover_all(&later, list + count / 2, count - count / 2);
	overlay(&earlier, &later);
	overlay(spans, &earlier);
}

const struct span *spans_find(const spans_t *spans, uint64_t address)
{
	size_t at = first_ending_after(spans, address);
	return at < spans->count && spans->items[at].start <= address ? &spans->items[at] : NULL;
}
