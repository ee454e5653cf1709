#include "binary/inlines.h"

#include <dwarf.h>
#include <sys/param.h>

#include "binary/lines.h"

enum { DEEPEST_SCOPE = 256 };

static int index_function(Dwarf_Die *function, void *context)
{
	struct inline_finder *finder = context;
	Dwarf_Addr base, low, high;
	for (ptrdiff_t next = 0; (next = dwarf_ranges(function, next, &base, &low, &high)) > 0;)
		if (low) // The linker leaves discarded functions at 0.
			vec_push(&finder->functions, { low, high, *function });
	return DWARF_CB_OK;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number = 0;
	dwarf_formudata(dwarf_attr(die, name, &attribute), &number);
	return number;
}

static struct inlined_call describe_call(Dwarf_Die *call, Dwarf_Die *unit)
{
	Dwarf_Files *files = NULL;
	dwarf_getsrcfiles(unit, &files, NULL);
	Dwarf_Attribute symbol;
	return (struct inlined_call){
		.name = dwarf_diename(call) ?: "?",
		.symbol = dwarf_formstring(dwarf_attr_integrate(call, DW_AT_linkage_name, &symbol)),
		.file = dwarf_filesrc(files, number_of(call, DW_AT_call_file), NULL, NULL),
		.line = (int)number_of(call, DW_AT_call_line)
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

void inline_finder_seek(struct inline_finder *finder, uint64_t address)
{
	if (finder->from <= address && address < finder->until)
		return;
	finder->calls.count = finder->until = 0;
	Dwarf_Die unit;
	if (!image_unit_at(finder->image, address, &unit))
		return;
	if (unit.addr != finder->unit) {
		finder->unit = unit.addr;
		finder->functions.count = 0;
		Dwarf_Die split; // With -gsplit-dwarf, the functions are in a .dwo file.
		bool is_split = image_split_unit(finder->image, &unit, &split);
		dwarf_getfuncs(is_split ? &split : &unit, index_function, finder, 0);
	}
	vec_each (range, &finder->functions) {
		if (address < range->low || address >= range->high)
			continue;
		finder->from = range->low;
		finder->until = range->high;
		Dwarf_Die scope = range->function;
		for (int depth = 0; depth < DEEPEST_SCOPE && descend(finder, &scope, address); depth++)
			if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
				vec_push(&finder->calls, describe_call(&scope, &unit));
		return;
	}
}

void drop_inline_finder(struct inline_finder *finder)
{
	vec_free(&finder->calls);
	vec_free(&finder->functions);
}
