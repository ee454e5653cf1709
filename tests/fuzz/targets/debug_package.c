// A sound .dwp file gives its one unit, and a damaged one gives that or none.
#include "binary/image.h"
#include "fuzz.h"
#include "made_elf.h"

enum { ID = 77 };

struct package {
	struct made_elf elf;
	uint32_t index[16], offsets[2];
	uint8_t info[24], abbreviations[16];
	char strings[8];
};

static void run(struct input *input)
{
	static struct image *program;
	if (!program)
		expect_success(image_open(SUBJECT, &program));
	Dwarf_Die skeleton, split;
	expect(!dwarf_get_units(image_dwarf(program), NULL, &(Dwarf_CU *){ NULL }, NULL, NULL, &skeleton,
				NULL));

	struct package *made = ecalloc(1, sizeof(*made));
	// One slot, and a row with the unit's info, abbreviations and offsets of strings.
	*made = (struct package){ .index = { 5, 3, 1, 1, ID, 0, 1, 1, 3, 6, 0, 0, 0, 22, 16, 8 },
				  .info = { 18, 0, 0, 0, 5, 0, 5, 8, 0, 0, 0, 0, ID, [20] = 1 },
				  .abbreviations = { 1, 0x11, 0, 0x13, 0x0b },
				  .strings = "a.c" };
	made_elf_start(&made->elf, sizeof(*made));
	made_elf_add(&made->elf, ".debug_cu_index", made->index, sizeof(made->index));
	made_elf_add(&made->elf, ".debug_str_offsets.dwo", made->offsets, sizeof(made->offsets));
	made_elf_add(&made->elf, ".debug_info.dwo", made->info, sizeof(made->info));
	made_elf_add(&made->elf, ".debug_abbrev.dwo", made->abbreviations, sizeof(made->abbreviations));
	made_elf_add(&made->elf, ".debug_str.dwo", made->strings, sizeof(made->strings));
	uint32_t damage = take_below(input, 6);
	for (uint32_t i = 0; i < damage; i++)
		scribble(input, made->index, sizeof(*made) - sizeof(made->elf));
	scoped(debug_package) struct debug_package package = { 0 };
	elf_file_adopt(&package.file, made, sizeof(*made));
	expect(debug_package_unit(&package, &skeleton, ID, &split) || damage);
}

const struct fuzz_target debug_package_target = { run, .rounds = 1000 };
