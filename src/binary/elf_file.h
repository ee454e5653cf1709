// elf_file.h: the bytes of an ELF file, which a build or a `cp` may overwrite while tare reads them.
//
// A small file of the user's is copied. Any other is mapped, since most of it is never read: whatever is cut
// off then reads as zeros (base/signals.h), and what has been read is to be believed only if the file is
// still intact.
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum { ELF_FILE_END_BYTES = 1024 };

struct elf_file {
	Elf *elf;
	const uint8_t *bytes;
	size_t size;
	uint64_t identity; // see file_identity(); 0 if it is from memory

	void *owned;
	bool is_mapped;
	// The headers, build id and section table are here, so another build differs.
	uint8_t first_bytes[ELF_FILE_END_BYTES], last_bytes[ELF_FILE_END_BYTES];
};

// Reads `source`, which the user knows as `path`. It keeps no descriptor: a process tree may use more files
// than tare can hold open.
struct error *elf_file_open(struct elf_file *file, const char *source, const char *path);
// Takes over `bytes`, which came from malloc().
void elf_file_adopt(struct elf_file *file, void *bytes, size_t size);
// Makes no system call. True of a zeroed struct.
bool elf_file_is_intact(const struct elf_file *file);
// Leaves it zeroed.
void drop_elf_file(struct elf_file *file);

// NULL if the file has no bytes for it. `elf` may be NULL.
Elf_Scn *elf_section_named(Elf *elf, const char *name);
