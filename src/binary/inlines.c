#include "binary/inlines.h"

#include <dwarf.h>
#include <sys/param.h>

#include "binary/die.h"
#include "binary/go_table.h"
#include "binary/lines.h"

enum { DEEPEST_SCOPE = 256 };

struct function_range {
	struct address_range range;
	Dwarf_Die function;
};

struct unit_functions {
	const char *name;
	VEC(struct function_range) ranges;
};

static int index_function(Dwarf_Die *function, void *context)
{
	struct unit_functions *functions = context;
	Dwarf_Addr base, low, high;
	for (ptrdiff_t next = 0; (next = dwarf_ranges(function, next, &base, &low, &high)) > 0;)
		if (low) // The linker leaves discarded functions at 0.
			vec_push(&functions->ranges, { { low, high }, *function });
	return DWARF_CB_OK;
}

static const struct unit_functions *functions_of(struct inline_finder *finder, Dwarf_Die *unit)
{
	struct map_entry *entry = map_insert(&finder->units, (uintptr_t)unit->addr);
	if (entry->pointer)
		return entry->pointer;
	struct unit_functions *functions = entry->pointer = ecalloc(1, sizeof(*functions));
	Dwarf_Die split; // With -gsplit-dwarf, the functions are in a .dwo file.
	if (image_split_unit(finder->image, unit, &split))
		unit = &split;
	functions->name = dwarf_diename(unit);
	dwarf_getfuncs(unit, index_function, functions, 0);
	vec_sort(&functions->ranges, by_range_start);
	return functions;
}

static struct inlined_call describe_call(Dwarf_Die *call, Dwarf_Files *files, const char *unit)
{
	Dwarf_Attribute symbol;
	return (struct inlined_call){
		.name = dwarf_diename(call) ?: "?",
		.symbol = dwarf_formstring(dwarf_attr_integrate(call, DW_AT_linkage_name, &symbol)),
		.file = dwarf_filesrc(files, die_number(call, DW_AT_call_file), NULL, NULL),
		.line = (int)die_number(call, DW_AT_call_line),
		.unit = unit
	};
}

// Also narrows the addresses for which the answer holds to one side of each of the scope's edges.
static bool holds(struct inline_finder *finder, Dwarf_Die *scope, uint64_t address)
{
	Dwarf_Addr base, low, high;
	for (ptrdiff_t next = 0; (next = dwarf_ranges(scope, next, &base, &low, &high)) > 0;) {
		if (low <= address)
			finder->from = MAX(finder->from, high <= address ? high : low);
		if (high > address)
			finder->until = MIN(finder->until, low > address ? low : high);
		if (low <= address && address < high)
			return true;
	}
	return false;
}

// Moves to the block or inlined call within `scope` that holds the address.
static bool descend(struct inline_finder *finder, Dwarf_Die *scope, uint64_t address)
{
	for (int missing = dwarf_child(scope, scope); !missing; missing = dwarf_siblingof(scope, scope)) {
		int tag = dwarf_tag(scope);
		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    holds(finder, scope, address))
			return true;
	}
	return false;
}

bool inline_finder_function(struct inline_finder *finder, uint64_t address, Dwarf_Die *function)
{
	Dwarf_Die unit;
	if (!image_unit_at(finder->image, address, &unit))
		return false;
	const struct unit_functions *functions = functions_of(finder, &unit);
	const struct function_range *found = ranges_find(&functions->ranges, address);
	if (found)
		*function = found->function;
	return found;
}

bool inline_finder_has_read(const struct inline_finder *finder, uint64_t address)
{
	Dwarf_Die unit;
	return !image_unit_at(finder->image, address, &unit) ||
	       map_find(&finder->units, (uintptr_t)unit.addr);
}

void inline_finder_seek(struct inline_finder *finder, uint64_t address)
{
	if (finder->from <= address && address < finder->until)
		return;
	finder->calls.count = finder->until = 0;
	Dwarf_Die unit;
	if (go_inlined_calls(image_go_table(finder->image), address, &finder->calls) ||
	    !image_unit_at(finder->image, address, &unit))
		return;
	const struct unit_functions *functions = functions_of(finder, &unit);
	const struct function_range *found = ranges_find(&functions->ranges, address);
	if (!found)
		return;
	Dwarf_Files *files = NULL;
	if (!finder->skips_files)
		dwarf_getsrcfiles(&unit, &files, NULL);
	finder->from = found->range.start;
	finder->until = found->range.end;
	Dwarf_Die scope = found->function;
	for (int depth = 0; depth < DEEPEST_SCOPE && descend(finder, &scope, address); depth++)
		if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
			vec_push(&finder->calls, describe_call(&scope, files, functions->name));
}

void drop_inline_finder(struct inline_finder *finder)
{
	vec_free(&finder->calls);
	map_each (entry, &finder->units)
		vec_free(&((struct unit_functions *)entry->pointer)->ranges);
	drop_map_and_values(&finder->units);
}
