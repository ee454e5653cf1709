#include "binary/debug_package.h"

#include <dwarf.h>
#include <sys/mman.h>

#include "binary/die.h"
#include "binary/reader.h"

typedef VEC(uint8_t) bytes_t;

struct section {
	const char *name;
	struct reader bytes;
};

struct packaged_unit {
	struct elf_file skeleton_file;
	Dwarf *skeleton;
	Dwarf_Die split;
};

static void append(bytes_t *bytes, const void *more, size_t size)
{
	vec_reserve(bytes, bytes->count + size);
	if (size)
		memcpy(bytes->items + bytes->count, more, size);
	bytes->count += size;
}

static struct reader reader_of(const void *bytes, size_t size)
{
	return (struct reader){ bytes, size ? (const uint8_t *)bytes + size : bytes };
}

static bytes_t make_elf(const struct section *sections, size_t count)
{
	size_t headers_size = (count + 2) * sizeof(Elf64_Shdr);
	scoped(mem) Elf64_Shdr *headers = ecalloc(headers_size, 1);
	scoped(vec) bytes_t names = { 0 }, body = { 0 };
	append(&names, "", 1);
	for (size_t i = 0; i <= count; i++) {
		struct reader bytes = i < count ? sections[i].bytes : reader_of(names.items, names.count);
		headers[i + 1] = (Elf64_Shdr){ .sh_name = i < count ? names.count : 0,
					       .sh_type = i < count ? SHT_PROGBITS : SHT_STRTAB,
					       .sh_offset = sizeof(Elf64_Ehdr) + headers_size + body.count,
					       .sh_size = reader_left(bytes) };
		append(&body, bytes.at, reader_left(bytes));
		if (i < count)
			append(&names, sections[i].name, strlen(sections[i].name) + 1);
	}
	Elf64_Ehdr header = { .e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			      .e_type = ET_REL,
			      .e_machine = EM_X86_64,
			      .e_version = EV_CURRENT,
			      .e_shoff = sizeof(header),
			      .e_ehsize = sizeof(header),
			      .e_shentsize = sizeof(Elf64_Shdr),
			      .e_shnum = count + 2,
			      .e_shstrndx = count + 1 };
	bytes_t file = { 0 };
	append(&file, &header, sizeof(header));
	append(&file, headers, headers_size);
	append(&file, body.items, body.count);
	return file;
}

static struct reader section_of(Elf *elf, const char *name)
{
	Elf_Scn *section = elf_section_named(elf, name);
	GElf_Shdr header;
	if (gelf_getshdr(section, &header) && header.sh_flags & SHF_COMPRESSED)
		elf_compress(section, 0, 0);
	const Elf_Data *data = elf_getdata(section, NULL);
	return data && data->d_buf ? reader_of(data->d_buf, data->d_size) : (struct reader){ 0 };
}

// The unit's part of a section, by the package's index (DWARF 5, 7.3.5.3).
static struct section part_of(Elf *elf, uint64_t id, uint32_t kind, const char *name)
{
	struct reader index = section_of(elf, ".debug_cu_index");
	bool has_kind = take_fixed(&index, 4) >= 5 || kind != DW_SECT_RNGLISTS;
	uint64_t columns = take_fixed(&index, 4), units = take_fixed(&index, 4),
		 slots = take_fixed(&index, 4);
	struct reader ids = take_bytes(&index, 8 * slots), rows = take_bytes(&index, 4 * slots);
	struct reader kinds = take_bytes(&index, 4 * columns),
		      offsets = take_bytes(&index, 4 * columns * units);
	uint64_t row = 0;
	while (!row && reader_left(ids)) {
		uint64_t candidate = take_fixed(&rows, 4);
		row = take_fixed(&ids, 8) == id ? candidate : 0;
	}
	for (uint64_t cell = (row - 1) * columns; has_kind && row && reader_left(kinds); cell++)
		if (take_fixed(&kinds, 4) == kind) {
			struct reader offset = reader_from(offsets, 4 * cell),
				      size = reader_from(index, 4 * cell);
			struct reader rest = reader_from(section_of(elf, name), take_fixed(&offset, 4));
			return (struct section){ name, take_bytes(&rest, take_fixed(&size, 4)) };
		}
	return (struct section){ name };
}

// All units share the package's strings, so only this one's are copied.
static bytes_t make_dwo(Elf *package, uint64_t id, bool has_headers)
{
	struct reader all_strings = section_of(package, ".debug_str.dwo");
	struct reader old = part_of(package, id, DW_SECT_STR_OFFSETS, ".debug_str_offsets.dwo").bytes;
	struct reader header = take_bytes(&old, has_headers ? 8 : 0);
	scoped(vec) bytes_t strings = { 0 }, offsets = { 0 };
	append(&offsets, header.at, reader_left(header));
	while (reader_left(old) && strings.count <= reader_left(all_strings)) {
		const char *text = reader_text_at(all_strings, take_fixed(&old, 4)) ?: "";
		append(&offsets, &(uint32_t){ strings.count }, 4);
		append(&strings, text, strlen(text) + 1);
	}
	const struct section sections[] = {
		part_of(package, id, DW_SECT_INFO, ".debug_info.dwo"),
		part_of(package, id, DW_SECT_ABBREV, ".debug_abbrev.dwo"),
		part_of(package, id, DW_SECT_RNGLISTS, ".debug_rnglists.dwo"),
		{ ".debug_str_offsets.dwo", reader_of(offsets.items, offsets.count) },
		{ ".debug_str.dwo", reader_of(strings.items, strings.count) },
	};
	return make_elf(sections, COUNT_OF(sections));
}

// libdw joins a .dwo file only to a skeleton that names it. This one borrows the real one's tables.
static void open_skeleton(struct packaged_unit *unit, Dwarf_Die *real, uint64_t id, int dwo)
{
#define GNU(name) (DW_AT_GNU_##name % 128 + 128), (DW_AT_GNU_##name / 128)
	// clang-format off
	static const uint8_t abbreviation[] = {
		1, DW_TAG_compile_unit, DW_CHILDREN_no, DW_AT_low_pc, DW_FORM_addr, GNU(dwo_id), DW_FORM_data8,
		GNU(addr_base), DW_FORM_data8, GNU(ranges_base), DW_FORM_data8, GNU(dwo_name), DW_FORM_string, 0, 0, 0 };
	// clang-format on
	Dwarf_Addr low_pc = 0;
	dwarf_lowpc(real, &low_pc);
	struct __attribute__((packed)) {
		uint32_t length;
		uint16_t version;
		uint32_t abbreviations_at;
		uint8_t address_size, abbreviation;
		uint64_t low_pc, id, addresses_at, ranges_at;
		char path[32];
	} info = { sizeof(info) - sizeof(info.length),
		   4,
		   0,
		   8,
		   1,
		   low_pc,
		   id,
		   die_number(real, DW_AT_addr_base) | die_number(real, DW_AT_GNU_addr_base),
		   die_number(real, DW_AT_GNU_ranges_base) };
	snprintf(info.path, sizeof(info.path), "/proc/self/fd/%d", dwo);
	const struct section sections[] = { { ".debug_addr", reader_of("", 1) },
					    { ".debug_ranges", reader_of("", 1) },
					    { ".debug_info", reader_of(&info, sizeof(info)) },
					    { ".debug_abbrev",
					      reader_of(abbreviation, sizeof(abbreviation)) } };
	bytes_t file = make_elf(sections, COUNT_OF(sections));
	elf_file_adopt(&unit->skeleton_file, file.items, file.count);
	for (int i = 0; i < 2; i++) {
		struct reader table = section_of(dwarf_getelf(dwarf_cu_getdwarf(real->cu)), sections[i].name);
		Elf_Data *data = elf_getdata(elf_getscn(unit->skeleton_file.elf, i + 1), NULL);
		data->d_buf = (void *)table.at;
		data->d_size = reader_left(table);
	}
	unit->skeleton = dwarf_begin_elf(unit->skeleton_file.elf, DWARF_C_READ, NULL);
}

bool debug_package_unit(struct debug_package *package, Dwarf_Die *skeleton, uint64_t id, Dwarf_Die *split)
{
	if (!package->file.elf || !elf_file_is_intact(&package->file))
		return false;
	struct map_entry *entry = map_insert(&package->units, id);
	if (!entry->pointer) {
		struct packaged_unit *unit = entry->pointer = ecalloc(1, sizeof(*unit));
		Dwarf_Half version = 0;
		dwarf_cu_info(skeleton->cu, &version, NULL, NULL, NULL, NULL, NULL, NULL);
		scoped(vec) bytes_t dwo = make_dwo(package->file.elf, id, version >= 5);
		scoped(fd) int fd = memfd_create("dwo", MFD_CLOEXEC);
		if (write(fd, dwo.items, dwo.count) == (ssize_t)dwo.count)
			open_skeleton(unit, skeleton, id, fd);
		dwarf_get_units(unit->skeleton, NULL, &(Dwarf_CU *){ NULL }, NULL, NULL, NULL, &unit->split);
	}
	*split = ((const struct packaged_unit *)entry->pointer)->split;
	return split->addr;
}

void drop_debug_package(struct debug_package *package)
{
	map_each (entry, &package->units) {
		struct packaged_unit *unit = entry->pointer;
		dwarf_end(unit->skeleton);
		drop_elf_file(&unit->skeleton_file);
	}
	drop_map_and_values(&package->units);
	drop_elf_file(&package->file);
}
