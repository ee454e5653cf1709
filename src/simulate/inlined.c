#include "simulate/inlined.h"

#include <string.h>

#include "base/text.h"
#include "binary/libraries.h"
#include "binary/outlined.h"

static bool is_library_source(const char *file)
{
	return !file || starts_with(file, "/usr/include/") || starts_with(file, "/usr/lib") ||
	       starts_with(file, "/rustc/") || strstr(file, "/include/c++/");
}

// A closure has no name of its own, and is written inside the function that it then counts for.
static bool is_closure(const struct inlined_call *call)
{
	return call->name[0] == '{' ||
	       (starts_with(call->name, "operator()") && (!call->symbol || starts_with(call->symbol, "_ZZ")));
}

static const struct inline_finder *seek(struct inlined_finder *finder, struct module *module,
					uint64_t address)
{
	struct map_entry *entry = map_insert(&finder->modules, (uintptr_t)module);
	struct inline_finder *inlines = entry->pointer = entry->pointer ?: ecalloc(1, sizeof(*inlines));
	inlines->image = module->image;
	inline_finder_seek(inlines, address);
	return inlines;
}

static bool has_system_debug_file(const struct image *image)
{
	return image->debug_file.elf && is_system_library(image->path);
}

bool inlined_own_line(struct inlined_finder *finder, struct module *module, uint64_t address,
		      struct source_line *line)
{
	if (has_system_debug_file(module->image))
		return false;
	const struct inline_finder *inlines =
		is_library_source(line->file) ? seek(finder, module, address) : NULL;
	for (size_t depth = inlines ? inlines->calls.count : 0; depth > 0 && is_library_source(line->file);
	     depth--) {
		line->file = inlines->calls.items[depth - 1].file;
		line->line = inlines->calls.items[depth - 1].line;
	}
	return !is_library_source(line->file);
}

static int64_t search(struct inlined_finder *finder, struct module *module, uint64_t address,
		      const char *file)
{
	const struct inline_finder *inlines = seek(finder, module, address);
	for (size_t depth = inlines->calls.count; depth > 0; depth--) {
		const struct inlined_call *call = &inlines->calls.items[depth - 1];
		if (!is_library_source(file) && !is_closure(call) &&
		    !is_region_name(call->symbol ?: call->name))
			return module_inlined_function_id(module, call);
		file = call->file;
	}
	return 0;
}

int64_t inlined_function(struct inlined_finder *finder, struct module *module, uint64_t address,
			 const char *file)
{
	// A system library is best known by its symbols, whether or not its debug package is installed.
	if (has_system_debug_file(module->image))
		return 0;
	struct map_entry *entry = map_insert(&finder->answers, hash_number((uintptr_t)module) ^ address);
	if (!entry->number)
		entry->number = search(finder, module, address, file) + 1;
	return (int64_t)entry->number - 1;
}

void drop_inlined_finder(struct inlined_finder *finder)
{
	map_each (entry, &finder->modules) {
		drop_inline_finder(entry->pointer);
		free(entry->pointer);
	}
	drop_map(&finder->modules);
	drop_map(&finder->answers);
}
