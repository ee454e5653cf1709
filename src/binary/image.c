#include "binary/image.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/user.h>
#include <zlib.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "base/thread.h"

#define DEBUG_ROOT "/usr/lib/debug"

static void read_build_id(Elf *elf, char text[static 65])
{
	const uint8_t *id;
	ssize_t length = dwelf_elf_gnu_build_id(elf, (const void **)&id);
	text[0] = '\0';
	for (ssize_t i = 0; i < MIN(length, 32); i++)
		sprintf(text + 2 * i, "%02x", id[i]);
}

static struct error *read_segments(struct image *image)
{
	size_t count = 0;
	elf_getphdrnum(image->elf, &count);
	image->low = UINT64_MAX;
	for (size_t i = 0; i < count; i++) {
		GElf_Phdr header;
		if (!gelf_getphdr(image->elf, (int)i, &header) || header.p_type != PT_LOAD)
			continue;
		if (header.p_offset > image->size || header.p_filesz > image->size - header.p_offset ||
		    header.p_filesz > header.p_memsz || (header.p_vaddr | header.p_memsz) >> 56)
			return error_new("%s is truncated or damaged", image->path);
		vec_push(&image->segments, { header.p_vaddr, header.p_offset, header.p_filesz, header.p_memsz,
					     header.p_flags & PF_X });
		image->low = MIN(image->low, header.p_vaddr);
		image->high = MAX(image->high, header.p_vaddr + header.p_memsz);
	}
	return image->segments.count ? NULL : error_new("%s has nothing to load", image->path);
}

static struct error *load(struct image *image, const char *path)
{
	image->path = estrdup(path);
	image->name = base_name(image->path);
	image->elf = image->file.elf;
	image->bytes = image->file.bytes;
	image->size = image->file.size;
	image->identity = image->file.identity;
	GElf_Ehdr header;
	if (!image->elf || !gelf_getehdr(image->elf, &header))
		return error_new("%s is not an ELF file", path);
	if (header.e_ident[EI_CLASS] != ELFCLASS64)
		return error_new("%s is a 32-bit program; tare reads x86-64 only", path);
	if (header.e_machine != EM_X86_64)
		return error_new("%s is built for another processor; tare reads x86-64 only", path);
	image->entry = header.e_entry;
	read_build_id(image->elf, image->build_id);
	return read_segments(image);
}

struct error *image_open_as(const char *source, const char *path, struct image **image)
{
	scoped(image) struct image *opened = ecalloc(1, sizeof(*opened));
	TRY(elf_file_open(&opened->file, source, path));
	TRY(load(opened, path));
	opened->source = source == path ? NULL : estrdup(source);
	*image = take(opened);
	return NULL;
}

struct error *image_open(const char *path, struct image **image)
{
	return image_open_as(path, path, image);
}

struct image *image_reopen(const char *source, const char *path, uint64_t identity)
{
	scoped(image) struct image *image = NULL;
	error_free(image_open_as(source && !access(source, R_OK) ? source : path, path, &image));
	return image && image->identity == identity ? take(image) : NULL;
}

struct error *image_from_memory(const void *bytes, size_t size, const char *path, struct image **image)
{
	scoped(image) struct image *opened = ecalloc(1, sizeof(*opened));
	elf_file_adopt(&opened->file, memcpy(ecalloc(size, 1), bytes, size), size);
	TRY(load(opened, path));
	*image = take(opened);
	return NULL;
}

void image_close(struct image *image)
{
	if (!image)
		return;
	symbols_free(image->symbols);
	vec_free(&image->units);
	map_each (entry, &image->unit_lines)
		drop_vec(entry->pointer);
	drop_map_and_values(&image->unit_lines);
	vec_free(&image->routines);
	drop_map_and_values(&image->inlined_origins);
	free(image->go_table);
	drop_debug_package(&image->package);
	dwarf_end(image->dwarf);
	dwarf_end(image->dwarf_by_path);
	free(image->debug_path);
	drop_elf_file(&image->debug_file);
	drop_elf_file(&image->file);
	vec_free(&image->segments);
	free(image->source);
	free(image->path);
	free(image);
}

bool image_is_intact(struct image *image)
{
	LOCKED(&image->debug_lock);
	return elf_file_is_intact(&image->file) && elf_file_is_intact(&image->debug_file);
}

void image_release_pages(const struct image *image)
{
	if (image->file.is_mapped && (uintptr_t)image->bytes % PAGE_SIZE == 0)
		madvise((void *)image->bytes, image->size, MADV_DONTNEED);
}

const uint8_t *image_bytes_at(const struct image *image, uint64_t address, uint64_t size)
{
	vec_each (segment, &image->segments) {
		uint64_t into = address - segment->address;
		if (into < segment->file_size && size <= segment->file_size - into)
			return image->bytes + segment->offset + into;
	}
	return NULL;
}

bool image_bias(const struct image *image, uint64_t start, uint64_t offset, uint64_t *bias)
{
	vec_each (segment, &image->segments)
		if (segment->executable && offset >= (segment->offset & -PAGE_SIZE) &&
		    offset < segment->offset + segment->file_size) {
			*bias = start - offset - (segment->address - segment->offset);
			return true;
		}
	return false;
}

bool image_program_header(const struct image *image, uint32_t type, GElf_Phdr *header)
{
	for (int i = 0; gelf_getphdr(image->elf, i, header); i++)
		if (header->p_type == type)
			return true;
	return false;
}

bool image_section_holds(const struct image *image, const char *section, const char *text)
{
	Elf_Scn *found = elf_section_named(image->elf, section);
	const Elf_Data *data = found ? elf_rawdata(found, NULL) : NULL;
	return data && data->d_buf && memmem(data->d_buf, data->d_size, text, strlen(text) + 1);
}

// A stale debug file would put names, and so probes, in the wrong places. Takes over `path`.
static bool open_if_matching(struct image *image, char *path, uint32_t checksum)
{
	struct elf_file *file = &image->debug_file;
	error_free(strcmp(path, image->path) ? elf_file_open(file, path, path) : NULL);
	free(image->debug_path);
	image->debug_path = path;
	if (!file->elf)
		return false;
	char build_id[65];
	read_build_id(file->elf, build_id);
	if (image->build_id[0] ? !strcmp(build_id, image->build_id)
			       : crc32_z(0, file->bytes, file->size) == checksum)
		return true;
	drop_elf_file(file);
	return false;
}

static void open_debug_file(struct image *image)
{
	const char *id = image->build_id;
	if (*id && open_if_matching(image, eformat(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2), 0))
		return;
	GElf_Word checksum;
	const char *link = dwelf_elf_gnu_debuglink(image->elf, &checksum);
	static const char *const places[][2] = { { "", "" }, { "", ".debug/" }, { DEBUG_ROOT, "" } };
	int folder_length = (int)(image->name - image->path);
	for (size_t i = 0; link && !image->debug_file.elf && i < COUNT_OF(places); i++)
		open_if_matching(
			image,
			eformat("%s%.*s%s%s", places[i][0], folder_length, image->path, places[i][1], link),
			checksum);
}

bool image_use_debug_file(struct image *image, const char *path)
{
	image->sought_debug_elf = true;
	return open_if_matching(image, estrdup(path), 0);
}

Elf *image_debug_elf(struct image *image)
{
	LOCKED(&image->debug_lock);
	if (!image->sought_debug_elf) {
		open_debug_file(image);
		LOG("binary", "the debug file of %s: %s", image->path,
		    image->debug_file.elf ? image->debug_path : "none");
	}
	image->sought_debug_elf = true;
	return image->debug_file.elf;
}

Dwarf *image_dwarf(struct image *image)
{
	if (!image->sought_dwarf) {
		Elf *elf = elf_section_named(image->elf, ".debug_info") ? image->elf : image_debug_elf(image);
		image->dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
	}
	image->sought_dwarf = true;
	return image->dwarf;
}

// libdw looks for .dwo and .dwp files beside a file only if it has read that one through a descriptor.
static Dwarf *dwarf_by_path(struct image *image)
{
	if (!image->sought_dwarf_by_path) {
		const char *path = dwarf_getelf(image->dwarf) == image->elf ? image->path : image->debug_path;
		scoped(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		image->dwarf_by_path = dwarf_begin(fd, DWARF_C_READ);
		elf_cntl(dwarf_getelf(image->dwarf_by_path), ELF_C_FDDONE);
		scoped(mem) char *package = eformat("%s.dwp", image->path);
		error_free(elf_file_open(&image->package.file, package, package));
	}
	image->sought_dwarf_by_path = true;
	return image->dwarf_by_path;
}

bool image_split_unit(struct image *image, Dwarf_Die *unit, Dwarf_Die *split)
{
	uint8_t type;
	uint64_t id, twin_id;
	if (dwarf_cu_info(unit->cu, NULL, &type, NULL, split, &id, NULL, NULL) || type != DW_UT_skeleton)
		return false;
	if (split->addr)
		return true;
	Dwarf_Die twin; // By now the path may lead to another build.
	bool has_own_file = dwarf_offdie(dwarf_by_path(image), dwarf_dieoffset(unit), &twin) &&
			    !dwarf_cu_info(twin.cu, NULL, NULL, NULL, split, &twin_id, NULL, NULL) &&
			    twin_id == id && split->addr;
	return has_own_file || debug_package_unit(&image->package, unit, id, split);
}
