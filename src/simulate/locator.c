#include "simulate/locator.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/text.h"
#include "binary/frame_table.h"
#include "binary/go_table.h"
#include "binary/lines.h"
#include "binary/outlined.h"
#include "binary/routines.h"
#include "profile/names.h"
#include "profile/sources.h"

#define UNKNOWN "[unknown]"
#define GENERATED "[jit]"

struct loaded_module {
	struct module *module; // NULL if its file cannot be read.
	uint64_t bias;
	int64_t unknown; // The function that stands for all code without a name.
};

// Code that has run comes from a module that has been opened, so nothing is asked for too early.
static const struct loaded_module *find_module(struct locator *locator, const struct traced_code *code,
					       uint16_t module)
{
	struct map_entry *entry =
		map_insert(&locator->loaded, cache_module_key(code->id, module % CACHE_MAX_MODULES));
	if (entry->pointer)
		return entry->pointer;
	struct profile *profile = locator->opener.modules.profile;
	struct opened_module opened = opener_find(&locator->opener, cache_module_key(code->id, module));
	int64_t row = opened.module ? module_id(opened.module)
				    : profile_module(profile, opened.path ?: GENERATED, "");
	struct loaded_module *loaded = entry->pointer = ecalloc(1, sizeof(*loaded));
	*loaded = (struct loaded_module){ opened.module, opened.bias,
					  profile_function(profile, row, 0, UNKNOWN) };
	return loaded;
}

void locator_forget(struct locator *locator, const struct traced_code *code)
{
	for (uint32_t module = 0; module < MIN(code->image->module_count, CACHE_MAX_MODULES); module++) {
		uint64_t key = cache_module_key(code->id, module);
		opener_forget(&locator->opener, key);
		free(map_pointer(&locator->loaded, key));
		map_remove(&locator->loaded, key);
	}
}

// A stripped file still tells its functions apart, by their unwind entries.
static int64_t find_function(struct locator *locator, struct module *module, uint64_t address)
{
	if (module == locator->module && address >= locator->start && address < locator->end)
		return locator->function;
	struct address_range range;
	const struct symbol *symbol = image_routine_at(module->image, address, &range);
	if (symbol) {
		locator->function = module_function_id(
			module, locator->keeps_frames ? symbol : symbol_origin(module->image, symbol));
	} else {
		struct frame_table table = image_frame_table(module->image);
		if (!frame_table_find(&table, address, &range))
			return profile_function(module->profile, module_id(module), 0, UNKNOWN);
		struct map_entry *known =
			map_insert(&locator->unnamed, hash_number((uintptr_t)module) ^ range.start);
		if (!known->number) {
			scoped(mem) char *name = eformat("%s+0x%" PRIx64, module->image->name, range.start);
			known->number =
				profile_function(module->profile, module_id(module), range.start, name);
		}
		locator->function = (int64_t)known->number;
	}
	locator->module = module;
	locator->start = range.start;
	locator->end = range.end;
	return locator->function;
}

static int64_t find_file(struct locator *locator, const struct source_line *line)
{
	struct map_entry *entry = map_insert(&locator->files, (uintptr_t)line->file);
	if (!entry->number) {
		scoped(mem) char *path = source_line_path(line);
		entry->number = profile_source_file(locator->opener.modules.profile, path);
	}
	return (int64_t)entry->number;
}

// Asking about each instruction of a large stripped program would take most of the time after its end.
static bool has_lines(struct locator *locator, struct module *module)
{
	if (module != locator->lines_module)
		locator->has_lines = image_go_table(module->image) ||
				     (image_is_intact(module->image) && image_dwarf(module->image));
	locator->lines_module = module;
	return locator->has_lines;
}

struct source_place locator_place(struct locator *locator, struct module_address code)
{
	struct profile *profile = locator->opener.modules.profile;
	if (!code.module)
		return (struct source_place){ profile_function(
			profile, profile_module(profile, GENERATED, ""), 0, UNKNOWN) };
	struct source_place place = { .function = find_function(locator, code.module, code.address) };
	struct source_line line;
	if (!has_lines(locator, code.module) || !image_line_at(code.module->image, code.address, &line))
		return place;
	place.file = find_file(locator, &line);
	place.line = line.line;
	if (!locator->keeps_frames)
		place.function = inlined_function(&locator->inlined, code.module, code.address, line.file)
					 ?: place.function;
	return place;
}

struct source_place locator_find(struct locator *locator, const struct traced_code *code, uint16_t module,
				 uint64_t address)
{
	const struct loaded_module *loaded = find_module(locator, code, module);
	return loaded->module ? locator_place(locator, (struct module_address){ loaded->module,
										address - loaded->bias })
			      : (struct source_place){ .function = loaded->unknown };
}

struct source_place locator_own_place(struct locator *locator, struct module_address code)
{
	struct source_place place = locator_place(locator, code);
	struct source_line line;
	bool is_own = place.file && image_line_at(code.module->image, code.address, &line) &&
		      inlined_own_line(&locator->inlined, code.module, code.address, &line);
	return (struct source_place){ place.function, is_own ? find_file(locator, &line) : 0,
				      is_own ? line.line : 0 };
}

char *locator_spell(struct locator *locator, struct source_place place)
{
	struct profile *profile = locator->opener.modules.profile;
	if (!locator->names)
		error_free(profile_prepare(
			profile,
			"SELECT name, (SELECT path FROM source_file WHERE id = ?) FROM function WHERE id = ?",
			&locator->names));
	sqlite3_bind_int64(locator->names, 1, place.file);
	sqlite3_bind_int64(locator->names, 2, place.function);
	sqlite3_step(locator->names);
	const char *name = (const char *)sqlite3_column_text(locator->names, 0) ?: UNKNOWN;
	const char *path = (const char *)sqlite3_column_text(locator->names, 1);
	char *text = path ? eformat("%s (%s:%" PRId64 ")", name, base_name(path), place.line) : estrdup(name);
	sqlite3_reset(locator->names);
	return text;
}

char *locator_describe(struct locator *locator, const struct traced_code *code, uint16_t module,
		       uint64_t address)
{
	const struct loaded_module *loaded = find_module(locator, code, module);
	if (!loaded->module)
		return estrdup("code that comes from no file");
	struct image *image = loaded->module->image;
	struct address_range range;
	const struct symbol *symbol = image_routine_at(image, address - loaded->bias, &range);
	scoped(mem) char *name = symbol ? symbol_display_name(symbol) : estrdup("a function without a name");
	return eformat("%s (%s+0x%" PRIx64 ")", name, image->name, address - loaded->bias);
}

void drop_locator(struct locator *locator)
{
	map_each (entry, &locator->loaded)
		free(entry->pointer);
	drop_map(&locator->loaded);
	drop_map(&locator->files);
	drop_map(&locator->unnamed);
	drop_query(&locator->names);
	drop_inlined_finder(&locator->inlined);
	drop_opener(&locator->opener);
}
