#include "simulate/marks.h"

#include <string.h>

#include "binary/demangle.h"
#include "binary/symbols.h"
#include "follow/allocators.h"

bool marks_pattern_matches(const char *pattern, const char *name)
{
	const char *after_star = NULL, *retry = NULL;
	while (*name) {
		if (*pattern == '*') {
			after_star = ++pattern;
			retry = name;
		} else if (*pattern == '?' || *pattern == *name) {
			pattern++, name++;
		} else if (after_star) {
			pattern = after_star;
			name = ++retry;
		} else {
			return false;
		}
	}
	return !pattern[strspn(pattern, "*")];
}

static bool toggles(const strings_t *patterns, const char *symbol, _Atomic bool *matched)
{
	// A cold part is jumped to from within the function, and is no call of it.
	if (strstr(symbol, ".cold"))
		return false;
	scoped(mem) char *full = demangle(symbol, DEMANGLE_PARAMETERS);
	scoped(mem) char *plain = demangle(symbol, DEMANGLE_NAME_ONLY);
	plain[strcspn(plain, ".")] = '\0'; // As of solve.constprop.0
	bool any = false;
	for (size_t i = 0; i < patterns->count; i++) {
		const char *pattern = patterns->items[i];
		if (marks_pattern_matches(pattern, full) || marks_pattern_matches(pattern, plain) ||
		    !strcmp(pattern, symbol)) {
			matched[i] = true;
			any = true;
		}
	}
	return any;
}

static int by_address(const void *left, const void *right)
{
	return ORDER(((const struct cache_mark *)left)->address, ((const struct cache_mark *)right)->address);
}

static void add_toggles(marks_t *marks, const strings_t *patterns, struct image *image, _Atomic bool *matched)
{
	vec_each (symbol, &image_symbols(image)->functions) {
		bool any = false;
		for (uint32_t i = 0; i < symbol->name_count && !symbol->resolver_only; i++)
			any |= toggles(patterns, symbol->names[i], matched);
		if (any)
			vec_push(marks, { .address = symbol->address, .toggles = true });
	}
}

// Mappings are seen as system calls, and a freed block keeps its name until another takes its place.
static void add_allocators(marks_t *marks, struct image *image)
{
	scoped(vec) allocator_entries_t entries = allocator_entries(image);
	vec_each (entry, &entries) {
		if (entry->call.action != ALLOCATES && entry->call.action != REALLOCATES)
			continue;
		struct cache_mark *mark = NULL;
		vec_each (toggle, marks)
			mark = toggle->address == entry->function.start ? toggle : mark;
		mark = mark ?: vec_push(marks, { .address = entry->function.start });
		mark->allocates = true;
		mark->call = entry->call;
	}
}

marks_t marks_find(const struct model *model, struct image *image, uint64_t bias, _Atomic bool *matched)
{
	marks_t marks = { 0 };
	if (model->toggles.count)
		add_toggles(&marks, &model->toggles, image, matched);
	if (model->data)
		add_allocators(&marks, image);
	vec_each (mark, &marks)
		mark->address += bias;
	vec_sort(&marks, by_address);
	return marks;
}
