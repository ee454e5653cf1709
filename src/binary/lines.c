#include "binary/lines.h"

#include <dwarf.h>

struct unit_range {
	uint64_t low, high;
	Dwarf_Die unit;
};

struct unit_index {
	VEC(struct unit_range) ranges;
};

static int by_low_address(const void *a, const void *b)
{
	return ORDER(((const struct unit_range *)a)->low, ((const struct unit_range *)b)->low);
}

static int against_range(const void *key, const void *item)
{
	const struct unit_range *range = item;
	uint64_t address = *(const uint64_t *)key;
	return address < range->low ? -1 : address >= range->high;
}

static struct unit_index *index_units(Dwarf *dwarf)
{
	struct unit_index *index = ecalloc(1, sizeof(*index));
	Dwarf_Die unit;
	for (Dwarf_CU *at = NULL; dwarf && !dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL);) {
		Dwarf_Addr base, low, high;
		for (ptrdiff_t next = 0; (next = dwarf_ranges(&unit, next, &base, &low, &high)) > 0;)
			if (low && low < high) // The linker leaves discarded functions at 0.
				vec_push(&index->ranges, { low, high, unit });
	}
	vec_sort(&index->ranges, by_low_address);
	return index;
}

bool image_unit_at(struct image *image, uint64_t address, Dwarf_Die *unit)
{
	if (!image_is_intact(image))
		return false;
	if (!image->units)
		image->units = index_units(image_dwarf(image));
	const struct unit_index *index = image->units;
	const struct unit_range *range = index->ranges.count
						 ? bsearch(&address, index->ranges.items, index->ranges.count,
							   sizeof(*range), against_range)
						 : NULL;
	if (range)
		*unit = range->unit;
	return range != NULL;
}

bool image_line_at(struct image *image, uint64_t address, struct source_line *line)
{
	Dwarf_Die unit;
	Dwarf_Line *row = image_unit_at(image, address, &unit) ? dwarf_getsrc_die(&unit, address) : NULL;
	if (!row || dwarf_lineno(row, &line->line))
		return false;
	Dwarf_Attribute attribute;
	line->directory = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
	line->file = dwarf_linesrc(row, NULL, NULL);
	return line->file != NULL;
}

char *source_line_path(const struct source_line *line)
{
	bool relative = line->file[0] != '/' && line->directory && line->directory[0] == '/';
	return relative ? eformat("%s/%s", line->directory, line->file) : estrdup(line->file);
}

void unit_index_free(struct unit_index *index)
{
	if (index)
		vec_free(&index->ranges);
	free(index);
}
