#include "binary/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/scope.h"
#include "base/text.h"

// Copying this much takes about a millisecond.
enum { MOST_COPIED_BYTES = 2 << 20 };

// Package managers replace a file and never write into it, and most of a program's libraries are theirs.
static bool is_worth_copying(const char *path, size_t size)
{
	bool is_packaged = starts_with(path, "/usr/") || starts_with(path, "/lib");
	return size < ELF_FILE_END_BYTES || (size <= MOST_COPIED_BYTES && !is_packaged);
}

// libelf reads headers and strings on first use, which two threads must not do at once.
static void read_tables_now(struct elf_file *file)
{
	file->bytes = (const uint8_t *)elf_rawfile(file->elf, &file->size);
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_STRTAB)
			elf_getdata(section, NULL);
}

void elf_file_adopt(struct elf_file *file, void *bytes, size_t size)
{
	elf_version(EV_CURRENT);
	*file = (struct elf_file){ .elf = elf_memory(bytes, size), .owned = bytes };
	read_tables_now(file);
}

static bool copy(struct elf_file *file, int fd, size_t size)
{
	scoped(mem) void *bytes = erealloc(NULL, size + 1, 1);
	if (read(fd, bytes, size) != (ssize_t)size)
		return false;
	elf_file_adopt(file, take(bytes), size);
	return file->elf;
}

static bool map(struct elf_file *file, int fd)
{
	elf_version(EV_CURRENT);
	*file = (struct elf_file){ .elf = elf_begin(fd, ELF_C_READ_MMAP, NULL) };
	if (!file->elf || elf_cntl(file->elf, ELF_C_FDREAD))
		return false;
	read_tables_now(file);
	if (file->size < ELF_FILE_END_BYTES)
		return false;
	file->is_mapped = true;
	memcpy(file->first_bytes, file->bytes, ELF_FILE_END_BYTES);
	memcpy(file->last_bytes, file->bytes + file->size - ELF_FILE_END_BYTES, ELF_FILE_END_BYTES);
	return true;
}

struct error *elf_file_open(struct elf_file *file, const char *source, const char *path)
{
	scoped(fd) int fd = open(source, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;
	if (fd < 0 || fstat(fd, &status))
		return error_os(errno, "open %s", source);
	if (!S_ISREG(status.st_mode) ||
	    !(is_worth_copying(path, status.st_size) ? copy(file, fd, status.st_size) : map(file, fd))) {
		drop_elf_file(file);
		return error_new("%s is not an ELF file", source);
	}
	file->identity = file_identity(&status);
	return NULL;
}

bool elf_file_is_intact(const struct elf_file *file)
{
	return !file->is_mapped ||
	       (!memcmp(file->first_bytes, file->bytes, ELF_FILE_END_BYTES) &&
		!memcmp(file->last_bytes, file->bytes + file->size - ELF_FILE_END_BYTES, ELF_FILE_END_BYTES));
}

void drop_elf_file(struct elf_file *file)
{
	elf_end(file->elf);
	free(file->owned);
	*file = (struct elf_file){ 0 };
}

Elf_Scn *elf_section_named(Elf *elf, const char *name)
{
	size_t names;
	if (!elf || elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section)) {
		GElf_Shdr header;
		const char *found =
			gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
		if (found && !strcmp(found, name) && header.sh_type != SHT_NOBITS)
			return section;
	}
	return NULL;
}
