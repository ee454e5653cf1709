#include "collect/waits/variables.h"

#include <inttypes.h>

#include "binary/variables.h"
#include "profile/names.h"

enum { LARGEST_LOCK = 64 }; // a variable that is no larger is the lock or condition itself

static const variables_t *variables_of(struct variables *variables, struct image *image)
{
	struct map_entry *entry = map_insert(&variables->by_image, (uintptr_t)image);
	if (!entry->pointer)
		*(variables_t *)(entry->pointer = ecalloc(1, sizeof(variables_t))) =
			image_read_variables(image);
	return entry->pointer;
}

// A module's data follows its code. Makes the address the file's own.
static struct image *image_holding(struct session *session, pid_t pid, uint64_t *address)
{
	struct code_map *map = unwinder_present_map(&session->unwinder, pid);
	uint64_t code = 0;
	vec_each (span, &map->mappings)
		code = span->start <= *address ? span->start : code;
	struct code_address place = code ? code_map_locate(map, code) : (struct code_address){ 0 };
	if (!place.code || *address - code + place.address >= place.code->image->high)
		return NULL;
	*address += place.address - code;
	return place.code->image;
}

static void describe_memory(struct session *session, const struct process *process, uint64_t address,
			    struct cause *cause)
{
	int64_t allocator = session_find_allocator(session, process, address);
	scoped(mem) char *name = allocator ? profile_function_name(session->profile, allocator) : NULL;
	if (name)
		snprintf(cause->object, sizeof(cause->object), "allocated in %s", name);
	else
		snprintf(cause->object, sizeof(cause->object), "0x%" PRIx64, address);
}

void variables_describe(struct variables *variables, const struct process *process, uint64_t address,
			struct cause *cause)
{
	address &= -(uint64_t)sizeof(uint64_t); // A condition's waiters use two words in turn.
	struct image *image = image_holding(variables->session, process->pid, &address);
	const struct variable *variable = image ? variable_at(variables_of(variables, image), address) : NULL;
	scoped(mem) char *name = variable ? variable_name(variable) : NULL;
	if (name && variable->size <= LARGEST_LOCK)
		snprintf(cause->object, sizeof(cause->object), "%s", name);
	else if (image)
		snprintf(cause->object, sizeof(cause->object), "%s+0x%" PRIx64, name ?: image->name,
			 address - (variable ? variable->address : 0));
	else
		describe_memory(variables->session, process, address, cause);
}

void drop_known_variables(struct variables *variables)
{
	map_each (entry, &variables->by_image)
		drop_variables(entry->pointer);
	drop_map_and_values(&variables->by_image);
}
