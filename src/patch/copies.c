#include "patch/copies.h"

#include <string.h>
#include <sys/mman.h>

#include "base/text.h"
#include "patch/runtime.h"

enum { MOV_TO_EDX = 0xba, LARGEST_GROUP = 64 };

static const char *const mapper_names[] = { "mmap", "mmap64", "mprotect", "pkey_mprotect", NULL };

// Those functions in a static program; else their words in the global offset table.
typedef VEC(uint64_t) mappers_t;

static void add_imports(Elf *elf, const char *section, mappers_t *mappers)
{
	Elf_Scn *table = elf_section_named(elf, ".dynsym");
	Elf_Data *relocations = elf_getdata(elf_section_named(elf, section), NULL),
		 *symbols = elf_getdata(table, NULL);
	GElf_Shdr header;
	GElf_Rela relocation;
	GElf_Sym symbol;
	if (!gelf_getshdr(table, &header))
		return;
	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++)
		if (GELF_R_SYM(relocation.r_info) &&
		    gelf_getsym(symbols, GELF_R_SYM(relocation.r_info), &symbol) &&
		    matches_any(elf_strptr(elf, header.sh_link, symbol.st_name) ?: "", mapper_names))
			vec_push(mappers, relocation.r_offset);
}

static mappers_t find_mappers(struct image *image)
{
	mappers_t mappers = { 0 };
	add_imports(image->elf, ".rela.plt", &mappers);
	add_imports(image->elf, ".rela.dyn", &mappers);
	GElf_Phdr loader;
	bool is_static = image->entry && !image_program_header(image, PT_INTERP, &loader);
	for (const char *const *name = mapper_names; is_static && *name; name++) {
		const struct symbol *symbol = image_symbol_named(image, *name);
		if (symbol)
			vec_push(&mappers, symbol->address);
	}
	return mappers;
}

// Its word in the offset table, if there is a stub of the linker's at `address`.
static uint64_t through_stub(const struct code_scan *scan, uint64_t address)
{
	struct instruction instruction;
	uint64_t at = address;
	if (scan_instruction(scan, at, scan->high, &instruction) && instruction.opcode == OPCODE_ENDBR)
		at += instruction.length;
	bool is_stub = scan_instruction(scan, at, scan->high, &instruction) &&
		       instruction.flow == FLOW_INDIRECT_JUMP && instruction.rip_relative_at;
	return is_stub ? operand_address(&instruction, at) : address;
}

static bool uses_mapper(const struct code_scan *scan, const struct symbol *symbol, const mappers_t *mappers)
{
	struct instruction instruction;
	for (uint64_t at = symbol->address;
	     scan_instruction(scan, at, symbol->address + symbol->size, &instruction);
	     at += instruction.length) {
		uint64_t used = flow_is_direct(instruction.flow)
					? through_stub(scan, branch_target(&instruction, at))
				: instruction.rip_relative_at ? operand_address(&instruction, at)
							      : 0;
		vec_each (mapper, mappers)
			if (*mapper == used)
				return true;
	}
	return false;
}

// As a third argument.
static bool passes_prot_exec(const struct code_scan *scan, const struct symbol *symbol)
{
	const uint8_t *code = image_bytes_at(scan->image, symbol->address, symbol->size);
	for (uint32_t at = 0, protection; code && at + 1 + sizeof(protection) <= symbol->size; at++) {
		memcpy(&protection, code + at + 1, sizeof(protection));
		if (code[at] == MOV_TO_EDX && (protection & ~(PROT_READ | PROT_WRITE)) == PROT_EXEC)
			return true;
	}
	return false;
}

// A static program's C library does so too, for stacks and libraries.
static bool makes_code(const struct code_scan *scan)
{
	scoped(vec) mappers_t mappers = find_mappers(scan->image);
	vec_each (symbol, &image_symbols(scan->image)->functions)
		if (mappers.count && passes_prot_exec(scan, symbol) && !has_reserved_name(symbol) &&
		    uses_mapper(scan, symbol, &mappers))
			return true;
	return false;
}

// In relocations, tables of pointers and exported symbols alike.
static void mark_addresses_in_data(struct code_scan *scan)
{
	const struct image *image = scan->image;
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; gelf_getshdr(section = elf_nextscn(image->elf, section), &header);) {
		const uint8_t *data = (header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC
					      ? image_bytes_at(image, header.sh_addr, header.sh_size)
					      : NULL;
		for (uint64_t word, at = 0; data && at + sizeof(word) <= header.sh_size; at += sizeof(word)) {
			memcpy(&word, data + at, sizeof(word));
			set_mark(scan, MARK_TAKEN, word);
		}
	}
}

// A function, and all that it calls or jumps to.
struct group {
	const struct symbol *members[LARGEST_GROUP];
	size_t count;
};

static bool join(struct group *group, const struct symbol *symbol)
{
	for (size_t i = 0; i < group->count; i++)
		if (group->members[i] == symbol)
			return true;
	if (!symbol || group->count == LARGEST_GROUP)
		return false;
	group->members[group->count++] = symbol;
	return true;
}

// Grows the group. False if it refers to data, or to another module.
static bool is_self_contained(const struct code_scan *scan, struct group *group)
{
	for (size_t i = 0; i < group->count; i++) {
		const struct symbol *member = group->members[i];
		struct instruction instruction;
		for (uint64_t at = member->address;
		     scan_instruction(scan, at, member->address + member->size, &instruction);
		     at += instruction.length) {
			uint64_t operand = operand_address(&instruction, at);
			if (instruction.rip_relative_at && (operand < scan->low || operand > scan->high))
				return false;
			if (flow_is_direct(instruction.flow) &&
			    !join(group, image_symbol_at(scan->image, branch_target(&instruction, at))))
				return false;
		}
	}
	return true;
}

void find_copied_functions(struct code_scan *scan)
{
	const struct symbols *symbols = image_symbols(scan->image);
	bool may_copy = makes_code(scan);
	if (may_copy)
		mark_addresses_in_data(scan);
	vec_each (symbol, &symbols->functions) {
		if (is_copied_by_runtime(symbol))
			scan->traits[symbol - symbols->functions.items] |= TRAIT_MAY_BE_COPIED;
		if (!may_copy || !has_mark(scan, MARK_TAKEN, symbol->address))
			continue;
		struct group group = { { symbol }, 1 };
		for (size_t i = is_self_contained(scan, &group) ? group.count : 0; i--;)
			scan->traits[group.members[i] - symbols->functions.items] |= TRAIT_MAY_BE_COPIED;
	}
}
