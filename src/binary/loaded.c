#include "binary/loaded.h"

#include <string.h>
#include <sys/param.h>

enum { MOST_SEGMENTS = 64, LARGEST_FILE = 1 << 30 };

struct headers {
	Elf64_Ehdr file;
	Elf64_Phdr segments[MOST_SEGMENTS];
};

static bool read_at(int memory, uint64_t address, void *bytes, size_t size)
{
	return pread(memory, bytes, size, (off_t)address) == (ssize_t)size;
}

static bool read_headers(int memory, uint64_t address, struct headers *headers)
{
	const Elf64_Ehdr *file = &headers->file;
	return read_at(memory, address, &headers->file, sizeof(*file)) &&
	       !memcmp(file->e_ident, ELFMAG, SELFMAG) && file->e_phnum <= MOST_SEGMENTS &&
	       read_at(memory, address + file->e_phoff, headers->segments,
		       file->e_phnum * sizeof(Elf64_Phdr));
}

// glibc adds the load bias to these in place.
static void unrelocate(uint8_t *dynamic, size_t size, uint64_t bias)
{
	for (Elf64_Dyn entry; size >= sizeof(entry); dynamic += sizeof(entry), size -= sizeof(entry)) {
		memcpy(&entry, dynamic, sizeof(entry));
		bool is_table = entry.d_tag == DT_SYMTAB || entry.d_tag == DT_STRTAB ||
				entry.d_tag == DT_HASH || entry.d_tag == DT_GNU_HASH;
		entry.d_un.d_ptr -= is_table && entry.d_un.d_ptr >= bias ? bias : 0;
		memcpy(dynamic, &entry, sizeof(entry));
	}
}

struct error *image_from_process(int memory, uint64_t header, const char *path, struct image **image)
{
	struct headers headers = { 0 };
	if (!read_headers(memory, header, &headers))
		return error_new("%s is not an ELF file", path);
	const Elf64_Phdr *first = headers.segments, *end = first + headers.file.e_phnum;
	uint64_t size = sizeof(headers.file), bias = 0;
	for (const Elf64_Phdr *segment = first; segment < end; segment++) {
		if (segment->p_offset > LARGEST_FILE || segment->p_filesz > LARGEST_FILE)
			return error_new("%s is too large to be read from memory", path);
		size = MAX(size, segment->p_offset + segment->p_filesz);
		if (segment->p_type == PT_LOAD && segment->p_offset == 0)
			bias = header - segment->p_vaddr;
	}
	scoped(mem) uint8_t *bytes = ecalloc(size, 1);
	for (const Elf64_Phdr *segment = first; segment < end; segment++)
		if (segment->p_type == PT_LOAD &&
		    !read_at(memory, segment->p_vaddr + bias, bytes + segment->p_offset, segment->p_filesz))
			return error_new("%s is not wholly loaded", path);
	for (const Elf64_Phdr *segment = first; segment < end; segment++)
		if (segment->p_type == PT_DYNAMIC)
			unrelocate(bytes + segment->p_offset, segment->p_filesz, bias);
	headers.file.e_shoff = headers.file.e_shnum = headers.file.e_shstrndx = 0;
	memcpy(bytes, &headers.file, sizeof(headers.file));
	return image_from_memory(bytes, size, path, image);
}

// 0 outside the file.
static uint32_t word_at(const struct image *image, uint64_t table, uint64_t index)
{
	uint32_t word = 0;
	const uint8_t *bytes = image_bytes_at(image, table + index * sizeof(word), sizeof(word));
	if (bytes)
		memcpy(&word, bytes, sizeof(word));
	return word;
}

static uint64_t dynamic_value(const struct image *image, int64_t tag)
{
	GElf_Phdr segment;
	const uint8_t *entries = image_program_header(image, PT_DYNAMIC, &segment)
					 ? image_bytes_at(image, segment.p_vaddr, segment.p_filesz)
					 : NULL;
	Elf64_Dyn entry = { .d_tag = DT_NEEDED };
	for (size_t i = 0; entries && entry.d_tag != DT_NULL && i < segment.p_filesz / sizeof(entry); i++) {
		memcpy(&entry, entries + i * sizeof(entry), sizeof(entry));
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	}
	return 0;
}

// Nothing states their number. In GNU's hash table the last one ends the chain that starts last.
static size_t count_symbols(const struct image *image)
{
	uint64_t table = dynamic_value(image, DT_HASH);
	if (table)
		return word_at(image, table, 1);
	table = dynamic_value(image, DT_GNU_HASH);
	uint64_t buckets = 4 + 2 * (uint64_t)word_at(image, table, 2),
		 chains = buckets + word_at(image, table, 0), last = 0;
	if (!table || !image_bytes_at(image, table, chains * sizeof(uint32_t)))
		return 0;
	for (uint64_t i = buckets; i < chains; i++)
		last = MAX(last, word_at(image, table, i));
	uint64_t unhashed = word_at(image, table, 1);
	while (last && last < image->size && !(word_at(image, table, chains + last - unhashed) & 1))
		last++;
	return last + 1;
}

struct symbol_table image_exports(const struct image *image)
{
	struct symbol_table exports = { .count = count_symbols(image),
					.names_size = dynamic_value(image, DT_STRSZ) };
	exports.symbols =
		image_bytes_at(image, dynamic_value(image, DT_SYMTAB), exports.count * sizeof(Elf64_Sym));
	exports.names =
		(const char *)image_bytes_at(image, dynamic_value(image, DT_STRTAB), exports.names_size);
	bool sound = exports.symbols && exports.names && exports.names_size &&
		     !exports.names[exports.names_size - 1];
	return sound ? exports : (struct symbol_table){ 0 };
}

uint64_t image_export_named(const struct image *image, const char *name, uint64_t *size)
{
	Elf64_Sym symbol;
	if (!symbol_table_find(image_exports(image), STT_FUNC, name, &symbol))
		return 0;
	*size = symbol.st_size;
	return symbol.st_value;
}
