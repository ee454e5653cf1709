#include "simulate/locator.h"

#include <inttypes.h>
#include <sys/param.h>

#include "binary/frame_table.h"
#include "binary/lines.h"
#include "profile/names.h"
#include "profile/sources.h"

#define UNKNOWN "[unknown]"
#define GENERATED "[jit]"

struct loaded_module {
	struct module *module; // NULL if its file cannot be read.
	uint64_t bias;
	int64_t unknown; // The function that stands for all code without a name.
};

typedef VEC(struct loaded_module) loaded_modules_t;

static struct loaded_module load(struct locator *locator, const struct cache_module *shared)
{
	struct profile *profile = locator->modules.profile;
	scoped(mem) char *path = estrndup(shared->path, sizeof(shared->path));
	struct mapping mapping = {
		.start = shared->start, .offset = shared->file_offset, .inode = shared->inode, .path = path
	};
	struct loaded_module loaded = { .module = modules_find(&locator->modules, shared->pid, &mapping) };
	if (loaded.module && !image_bias(loaded.module->image, mapping.start, mapping.offset, &loaded.bias))
		loaded.module = NULL;
	int64_t row = loaded.module ? module_id(loaded.module)
				    : profile_module(profile, *path ? path : GENERATED, "");
	loaded.unknown = profile_function(profile, row, 0, UNKNOWN);
	return loaded;
}

// Modules are loaded in order, up to `wanted` and then for as long as they are complete.
static loaded_modules_t *load_modules(struct locator *locator, const struct traced_code *code,
				      uint32_t wanted)
{
	struct map_entry *entry = map_insert(&locator->images, code->id);
	loaded_modules_t *loaded = entry->pointer = entry->pointer ?: ecalloc(1, sizeof(*loaded));
	const struct cache_module *shared = code->image->modules;
	while (loaded->count < CACHE_MAX_MODULES &&
	       (loaded->count <= wanted || atomic_load(&shared[loaded->count].pid)))
		vec_push(loaded, load(locator, &shared[loaded->count]));
	return loaded;
}

void locator_update(struct locator *locator, const struct traced_code *code)
{
	load_modules(locator, code, CACHE_NO_MODULE);
}

static void free_loaded(loaded_modules_t *loaded)
{
	if (loaded)
		vec_free(loaded);
	free(loaded);
}

void locator_forget(struct locator *locator, const struct traced_code *code)
{
	free_loaded(map_pointer(&locator->images, code->id));
	map_remove(&locator->images, code->id);
}

// A stripped file still tells its functions apart, by their unwind entries.
static int64_t find_function(struct locator *locator, const struct loaded_module *loaded, uint64_t address)
{
	struct module *module = loaded->module;
	if (module == locator->module && address >= locator->start && address < locator->end)
		return locator->function;
	const struct symbol *symbol = image_symbol_at(module->image, address);
	struct address_range range;
	if (symbol) {
		range = (struct address_range){ symbol->address, symbol->address + symbol->size };
		locator->function = module_function_id(module, symbol);
	} else {
		struct frame_table table = image_frame_table(module->image);
		if (!frame_table_find(&table, address, &range))
			return loaded->unknown;
		scoped(mem) char *name = eformat("%s+0x%" PRIx64, module->image->name, range.start);
		locator->function = profile_function(module->profile, module_id(module), range.start, name);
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
		entry->number = profile_source_file(locator->modules.profile, path);
	}
	return (int64_t)entry->number;
}

static const struct loaded_module *find_module(struct locator *locator, const struct traced_code *code,
					       uint16_t module)
{
	module %= CACHE_MAX_MODULES;
	const loaded_modules_t *loaded = map_pointer(&locator->images, code->id);
	return &(loaded && module < loaded->count ? loaded : load_modules(locator, code, module))
			->items[module];
}

struct source_place locator_find(struct locator *locator, const struct traced_code *code, uint16_t module,
				 uint64_t address)
{
	const struct loaded_module *loaded = find_module(locator, code, module);
	if (!loaded->module)
		return (struct source_place){ .function = loaded->unknown };
	struct source_place place = { .function = find_function(locator, loaded, address - loaded->bias) };
	struct source_line line;
	if (image_line_at(loaded->module->image, address - loaded->bias, &line)) {
		place.file = find_file(locator, &line);
		place.line = line.line;
	}
	return place;
}

char *locator_describe(struct locator *locator, const struct traced_code *code, uint16_t module,
		       uint64_t address)
{
	const struct loaded_module *loaded = find_module(locator, code, module);
	if (!loaded->module)
		return estrdup("code that comes from no file");
	struct image *image = loaded->module->image;
	const struct symbol *symbol = image_symbol_at(image, address - loaded->bias);
	scoped(mem) char *name = symbol ? symbol_display_name(symbol) : estrdup("a function without a name");
	return eformat("%s (%s+0x%" PRIx64 ")", name, image->name, address - loaded->bias);
}

void drop_locator(struct locator *locator)
{
	map_each (entry, &locator->images)
		free_loaded(entry->pointer);
	drop_map(&locator->images);
	drop_map(&locator->files);
	drop_modules(&locator->modules);
}
