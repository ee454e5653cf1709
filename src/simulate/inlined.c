#include "simulate/inlined.h"

#include <string.h>

#include "base/text.h"
#include "binary/demangle.h"
#include "binary/inlines.h"
#include "binary/lines.h"
#include "binary/outlined.h"
#include "profile/names.h"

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

static uint64_t key_of(const struct module *module, const char *name)
{
	return hash_number((uintptr_t)module) ^ hash_text(name);
}

// The function's own code, if it also exists uninlined.
static const struct symbol *find_original(struct inlined_finder *finder, struct module *module,
					  const struct inlined_call *call, const Dwarf_Die *unit)
{
	if (!map_insert(&finder->symbols, (uintptr_t)module)->number++)
		vec_each (symbol, &image_symbols(module->image)->functions)
			map_insert(&finder->symbols, key_of(module, symbol->names[0]))->pointer = symbol;
	const struct symbol *symbol =
		map_pointer(&finder->symbols, key_of(module, call->symbol ?: call->name));
	Dwarf_Die its_unit; // A plain name may belong to a static function elsewhere.
	bool is_same = symbol && (call->symbol || (image_unit_at(module->image, symbol->address, &its_unit) &&
						   its_unit.addr == unit->addr));
	return is_same ? symbol : NULL;
}

// All the copies share one row.
static int64_t row_of(struct inlined_finder *finder, struct module *module, const struct inlined_call *call,
		      const Dwarf_Die *unit)
{
	const struct symbol *original = find_original(finder, module, call, unit);
	if (original)
		return module_function_id(module, original);
	struct map_entry *entry = map_insert(&finder->rows, key_of(module, call->symbol ?: call->name));
	if (!entry->number) {
		scoped(mem) char *name = demangle(call->symbol ?: call->name, DEMANGLE_PARAMETERS);
		entry->number = profile_function(module->profile, module_id(module), 0, name);
	}
	return (int64_t)entry->number;
}

static int64_t search(struct inlined_finder *finder, struct module *module, uint64_t address,
		      const char *file)
{
	Dwarf_Die unit;
	if (!image_unit_at(module->image, address, &unit))
		return 0;
	struct map_entry *entry = map_insert(&finder->units, (uintptr_t)unit.addr);
	struct inline_finder *inlines = entry->pointer = entry->pointer ?: ecalloc(1, sizeof(*inlines));
	inlines->image = module->image;
	inline_finder_seek(inlines, address);
	for (size_t depth = inlines->calls.count; depth > 0; depth--) {
		const struct inlined_call *call = &inlines->calls.items[depth - 1];
		if (!is_library_source(file) && !is_closure(call) &&
		    !is_region_name(call->symbol ?: call->name))
			return row_of(finder, module, call, &unit);
		file = call->file;
	}
	return 0;
}

int64_t inlined_function(struct inlined_finder *finder, struct module *module, uint64_t address,
			 const char *file)
{
	// A system library is best known by its symbols, whether or not its debug package is installed.
	const struct image *image = module->image;
	if (image->debug_file.elf &&
	    (starts_with(image->path, "/usr/lib") || starts_with(image->path, "/lib")))
		return 0;
	struct map_entry *entry = map_insert(&finder->answers, hash_number((uintptr_t)module) ^ address);
	if (!entry->number)
		entry->number = search(finder, module, address, file) + 1;
	return (int64_t)entry->number - 1;
}

void drop_inlined_finder(struct inlined_finder *finder)
{
	map_each (entry, &finder->units) {
		drop_inline_finder(entry->pointer);
		free(entry->pointer);
	}
	drop_map(&finder->units);
	drop_map(&finder->answers);
	drop_map(&finder->symbols);
	drop_map(&finder->rows);
}
