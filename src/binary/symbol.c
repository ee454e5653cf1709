#include "binary/symbol.h"

#include <string.h>

#include "binary/demangle.h"

// The length of `solve` in `solve_` and `solve.part.0`.
static size_t stem_length(const char *name)
{
	size_t length = strcspn(name, ".[");
	while (length && name[length - 1] == '_')
		length--;
	return length;
}

static bool has_namesake(const strings_t *names, const char *name)
{
	vec_each (other, names)
		if (stem_length(*other) == stem_length(name) && !strncasecmp(*other, name, stem_length(name)))
			return true;
	return false;
}

char *symbol_display_name(const struct symbol *symbol)
{
	enum { MOST_FOLDED_NAMES = 6 };
	scoped(strings) strings_t names = { 0 };
	vec_push(&names, demangle(symbol->names[0], DEMANGLE_PARAMETERS));
	for (uint32_t i = 1;
	     !symbol->has_aliases && i < symbol->name_count && names.count <= MOST_FOLDED_NAMES; i++) {
		scoped(mem) char *name = demangle(symbol->names[i], DEMANGLE_PARAMETERS);
		if (!has_namesake(&names, name))
			vec_push(&names, take(name));
	}
	char *shown = eformat("%s%s", names.items[0], symbol->resolver_only ? " [resolver]" : "");
	for (size_t i = 1; i < names.count; i++) {
		scoped(mem) char *before = shown;
		shown = eformat("%s | %s", before, i < MOST_FOLDED_NAMES ? names.items[i] : "...");
	}
	return shown;
}

void symbols_free(struct symbols *symbols)
{
	if (!symbols)
		return;
	vec_free(&symbols->functions);
	vec_free(&symbols->labels);
	drop_strings(&symbols->files);
	free(symbols->name_pool);
	free(symbols->text_pool);
	free(symbols);
}
