// image.h: an x86-64 ELF file with its separate debug file, if one is installed.
//
// Addresses are the file's own; a process adds its load bias. Damaged files give errors or fewer symbols.
// Tables are read on first use. Any thread may ask for the symbols; the DWARF is for one thread.
// If the file is overwritten, the symbols that were read stay, and what was not read is unknown.
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/map.h"
#include "base/vec.h"
#include "binary/debug_package.h"
#include "binary/elf_file.h"
#include "binary/symbol.h"

struct segment {
	uint64_t address, offset, file_size, memory_size;
	bool executable;
};

struct image {
	char *path;
	char *source;      // what was opened, if that is not `path`
	const char *name;  // the base name
	char build_id[65]; // hexadecimal, or empty
	uint64_t identity; // see file_identity(); 0 if it is from memory
	uint64_t entry;
	uint64_t low, high; // the span of its segments
	VEC(struct segment) segments;
	const uint8_t *bytes;
	size_t size;
	Elf *elf;

	// Private to binary/.
	pthread_mutex_t symbols_lock, debug_lock, go_lock;
	struct elf_file file, debug_file;
	char *debug_path;
	Dwarf *dwarf, *dwarf_by_path;
	struct debug_package package;
	struct go_table *go_table;
	struct symbols *symbols;
	VEC(struct unit_range) units;
	struct map unit_lines;        // by unit: line_spans_t
	VEC(struct routine) routines; // the labels that start one, and the functions without a size
	struct map inlined_origins;
	bool sought_debug_elf, sought_dwarf, sought_dwarf_by_path, sought_go_table, sought_units,
		sought_routines;
};

struct error *image_open(const char *path, struct image **image);
// Reads `source`, such as a path under /proc/PID/root, and calls it `path`.
struct error *image_open_as(const char *source, const char *path, struct image **image);
// Another image of the file that had these fields, or NULL if it is gone or has changed.
struct image *image_reopen(const char *source, const char *path, uint64_t identity);
// From a copy of the bytes, as for the vDSO.
struct error *image_from_memory(const void *bytes, size_t size, const char *path, struct image **image);
void image_close(struct image *image);

static inline void drop_image(struct image **image)
{
	image_close(*image);
}

// False once the file or its debug file has been overwritten: its bytes are then another's.
bool image_is_intact(struct image *image);
// Lets go of the file's pages that have been read, which count as tare's memory. They come back when needed.
void image_release_pages(const struct image *image);
// The file's bytes for an address range, or NULL if any lie outside it.
const uint8_t *image_bytes_at(const struct image *image, uint64_t address, uint64_t size);
// The load bias of an executable mapping of the file's `offset` at `start`.
bool image_bias(const struct image *image, uint64_t start, uint64_t offset, uint64_t *bias);
bool image_program_header(const struct image *image, uint32_t type, GElf_Phdr *header);
// Whether the section has a string that ends in `text`.
bool image_section_holds(const struct image *image, const char *section, const char *text);

// The separate debug file, by build id or debug link; NULL if there is none.
Elf *image_debug_elf(struct image *image);
// Before anything else is asked of the image. False if the file is of another build.
bool image_use_debug_file(struct image *image, const char *path);
// From the file or its debug file; NULL if neither has DWARF.
Dwarf *image_dwarf(struct image *image);
// The rest of a unit that was compiled with -gsplit-dwarf; false for any other, or if its .dwo file and the
// program's .dwp file are missing.
bool image_split_unit(struct image *image, Dwarf_Die *unit, Dwarf_Die *split);
