#include "binary/frame_table.h"

#include <dwarf.h>
#include <string.h>

#include "base/search.h"

enum { HEADER_SIZE = 12, ENTRY_SIZE = 8 };

static int32_t read_i32(const uint8_t *bytes)
{
	int32_t value;
	memcpy(&value, bytes, sizeof(value));
	return value;
}

struct frame_table image_frame_table(const struct image *image)
{
	// Every x86-64 linker writes .eh_frame_hdr in these encodings.
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	struct frame_table table = { .image = image };
	GElf_Phdr segment;
	if (!image_program_header(image, PT_GNU_EH_FRAME, &segment))
		return table;
	const uint8_t *header = image_bytes_at(image, segment.p_vaddr, HEADER_SIZE);
	if (!header || memcmp(header, usual, sizeof(usual)) != 0)
		return table;
	size_t count = (uint32_t)read_i32(header + 8);
	table.base = segment.p_vaddr;
	table.entries = image_bytes_at(image, table.base + HEADER_SIZE, count * ENTRY_SIZE);
	table.count = table.entries ? count : 0;
	return table;
}

static uint64_t start_of(const struct frame_table *table, size_t index)
{
	return table->base + read_i32(table->entries + index * ENTRY_SIZE);
}

// Its entry starts a byte before its code, in the middle of another instruction, since unwinders look up a
// return address less one.
static bool is_signal_trampoline(const struct image *image, uint64_t common_entry)
{
	enum { AUGMENTATION_AT = 9, LONGEST_AUGMENTATION = 6 }; // after the length, id and version
	const char *augmentation =
		(const char *)image_bytes_at(image, common_entry + AUGMENTATION_AT, LONGEST_AUGMENTATION);
	return augmentation && memchr(augmentation, 'S', strnlen(augmentation, LONGEST_AUGMENTATION));
}

static uint64_t entry_of(const struct frame_table *table, size_t index)
{
	return table->base + read_i32(table->entries + index * ENTRY_SIZE + 4);
}

struct address_range frame_table_range(const struct frame_table *table, size_t index)
{
	uint64_t start = start_of(table, index);
	uint64_t entry = entry_of(table, index);
	// Length, CIE, start and size. The start must agree, or the entry has another encoding.
	const uint8_t *fields = image_bytes_at(table->image, entry, 16);
	bool usual = fields && entry + 8 + read_i32(fields + 8) == start &&
		     !is_signal_trampoline(table->image, entry + 4 - read_i32(fields + 4));
	return (struct address_range){ start, usual ? start + (uint32_t)read_i32(fields + 12) : start };
}

// Then its first rule changes the frame, where a function's passes an instruction first.
bool frame_table_starts_in_frame(const struct frame_table *table, size_t index)
{
	enum { AUGMENTATION_AT = 16, LONGEST_RULE = 3, DWARF_RSP = 7 };
	uint64_t entry = entry_of(table, index);
	const uint8_t *fields = image_bytes_at(table->image, entry, AUGMENTATION_AT + 1);
	uint32_t rule_at = fields ? AUGMENTATION_AT + 1 + fields[AUGMENTATION_AT] : 0;
	const uint8_t *rule = image_bytes_at(table->image, entry + rule_at, LONGEST_RULE);
	if (!fields || !rule || rule_at + LONGEST_RULE > 4 + (uint32_t)read_i32(fields))
		return false;
	return (rule[0] == DW_CFA_def_cfa_offset && rule[1] != 8) ||
	       (rule[0] == DW_CFA_def_cfa && (rule[1] != DWARF_RSP || rule[2] != 8)) ||
	       (rule[0] == DW_CFA_def_cfa_register && rule[1] != DWARF_RSP) ||
	       rule[0] == DW_CFA_def_cfa_expression;
}

bool frame_table_find(const struct frame_table *table, uint64_t address, struct address_range *range)
{
	size_t begun = COUNT_LEADING(i, table->count, start_of(table, i) <= address);
	if (!begun)
		return false;
	*range = frame_table_range(table, begun - 1);
	return address < range->end;
}
