#include "binary/lines.h"

#include <dwarf.h>

#include "binary/go_table.h"
#include "binary/line_program.h"

struct unit_range {
	struct address_range range;
	Dwarf_Die unit;
};

static void index_units(struct image *image)
{
	Dwarf *dwarf = image_dwarf(image);
	Dwarf_Die unit;
	for (Dwarf_CU *at = NULL; dwarf && !dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL);) {
		Dwarf_Addr base, low, high;
		for (ptrdiff_t next = 0; (next = dwarf_ranges(&unit, next, &base, &low, &high)) > 0;)
			if (low && low < high) // The linker leaves discarded functions at 0.
				vec_push(&image->units, { { low, high }, unit });
	}
	vec_sort(&image->units, by_range_start);
	image->sought_units = true;
}

bool image_unit_at(struct image *image, uint64_t address, Dwarf_Die *unit)
{
	if (!image_is_intact(image))
		return false;
	if (!image->sought_units)
		index_units(image);
	const struct unit_range *range = ranges_find(&image->units, address);
	if (range)
		*unit = range->unit;
	return range != NULL;
}

static const line_spans_t *lines_of(struct image *image, Dwarf_Die *unit)
{
	struct map_entry *entry = map_insert(&image->unit_lines, (uintptr_t)unit->addr);
	if (entry->pointer)
		return entry->pointer;
	line_spans_t *spans = entry->pointer = ecalloc(1, sizeof(*spans));
	// libdw has inflated it.
	Elf *elf = dwarf_getelf(image_dwarf(image));
	const Elf_Data *section = elf_getdata(
		elf_section_named(elf, ".debug_line") ?: elf_section_named(elf, ".zdebug_line"), NULL);
	Dwarf_Attribute attribute;
	Dwarf_Word offset;
	if (section && !dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) &&
	    offset < section->d_size)
		*spans = line_program_run((const uint8_t *)section->d_buf + offset, section->d_size - offset);
	vec_sort(spans, by_range_start);
	return spans;
}

bool image_line_at(struct image *image, uint64_t address, struct source_line *line)
{
	if (go_line_at(image_go_table(image), address, line))
		return true;
	Dwarf_Die unit;
	Dwarf_Files *files;
	if (!image_unit_at(image, address, &unit) || dwarf_getsrcfiles(&unit, &files, NULL))
		return false;
	const line_spans_t *spans = lines_of(image, &unit);
	const struct line_span *span = ranges_find(spans, address);
	if (!span)
		return false;
	line->line = span->line;
	Dwarf_Attribute attribute;
	line->directory = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
	line->file = dwarf_filesrc(files, span->file, NULL, NULL);
	return line->file != NULL;
}
