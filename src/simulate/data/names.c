#include "simulate/data/names.h"

#include "follow/allocators.h"

// A wrapper such as xmalloc is often inlined, and then has only its name to go by.
static bool is_in_allocator(struct module_address code, struct locator *locator)
{
	if (!code.module)
		return false;
	const struct symbol *symbol = image_symbol_at(code.module->image, code.address);
	scoped(mem) char *shown =
		locator_spell(locator, (struct source_place){ locator_place(locator, code).function });
	return is_allocator_frame(code.module->image->name, symbol ? symbol->names[0] : "") ||
	       is_allocator_frame("", shown);
}

// The innermost frame in the user's own source, or else the innermost outside allocators.
static unsigned asking_frame(const struct module_address *frames, unsigned count, struct locator *locator)
{
	unsigned first = 0;
	while (first + 1 < count && is_in_allocator(frames[first], locator))
		first++;
	for (unsigned i = first; i < count; i++)
		if (locator_own_place(locator, frames[i]).file)
			return i;
	return first;
}

static struct object_name name_site(const struct allocation_site *site, struct locator *locator)
{
	const struct module_address *frames = site->key.frames;
	unsigned count = OBJECT_FRAMES;
	while (count > 1 && !frames[count - 1].module)
		count--;
	unsigned asker = asking_frame(frames, count, locator);
	struct object_name name = { locator_spell(locator, locator_own_place(locator, frames[asker])),
				    .module = frames[asker].module };
	for (unsigned i = asker + 1; i < count; i++) {
		scoped(mem) char *inner = name.callers;
		scoped(mem) char *caller = locator_spell(locator, locator_own_place(locator, frames[i]));
		name.callers = eformat("%s%s%s", inner ?: "", inner ? " < " : "", caller);
	}
	return name;
}

struct object_name object_name(const struct data_objects *objects, const struct object *object,
			       struct locator *locator)
{
	if (object->kind == OBJECT_HEAP || object->kind == OBJECT_MAPPING)
		return name_site(&objects->sites.items[object->site], locator);
	return (struct object_name){ object->variable ? variable_name(object->variable)
						      : estrdup(object->name),
				     .module = object->module };
}

void object_name_add_caller(struct object_name *name)
{
	if (!name->callers)
		return;
	const char *end = strstr(name->callers, " < ") ?: strchr(name->callers, '\0');
	scoped(mem) char *plain = name->name;
	name->name = eformat("%s < %.*s", plain, (int)(end - name->callers), name->callers);
}

void drop_object_name(struct object_name *name)
{
	free(name->name);
	free(name->callers);
}
