#include "binary/frame_scan.h"

#include <string.h>

// As every x86-64 compiler writes it.
struct entry {
	uint32_t length, parent; // a CIE has no parent
	int32_t start;           // from this field
	uint32_t size;
};

address_ranges_t image_scan_frames(const struct image *image)
{
	address_ranges_t ranges = { 0 };
	GElf_Shdr section;
	if (!gelf_getshdr(elf_section_named(image->elf, ".eh_frame"), &section))
		return ranges;
	const uint8_t *bytes = image_bytes_at(image, section.sh_addr, section.sh_size);
	struct entry entry;
	for (uint64_t at = 0; bytes && at + sizeof(entry) <= section.sh_size;
	     at += sizeof(entry.length) + entry.length) {
		memcpy(&entry, bytes + at, sizeof(entry));
		uint64_t start = section.sh_addr + at + offsetof(struct entry, start) + entry.start;
		if (entry.length && entry.parent && image_bytes_at(image, start, entry.size))
			vec_push(&ranges, { start, start + entry.size });
	}
	return ranges;
}
