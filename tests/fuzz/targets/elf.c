// A damaged program gives an error or fewer answers, to everything that tare asks of one.
#include <sys/param.h>

#include "base/file.h"
#include "binary/inlines.h"
#include "binary/lines.h"
#include "binary/outlined.h"
#include "binary/routines.h"
#include "binary/unwind.h"
#include "fuzz.h"
#include "patch/plan.h"
#include "patch/planning.h"

// The three tables of headers steer the rest, so they get half of the damage.
static void damage(struct input *input, char *copy, const char *whole)
{
	const Elf64_Ehdr *file = (const Elf64_Ehdr *)whole;
	const Elf64_Shdr *section =
		(const Elf64_Shdr *)(whole + file->e_shoff) + take_below(input, file->e_shnum);
	uint32_t choice = take_below(input, 16);
	if (choice == 15)
		scribble(input, copy, sizeof(*file));
	else if (choice >= 12)
		scribble(input, copy + file->e_phoff, file->e_phnum * sizeof(Elf64_Phdr));
	else if (choice >= 8)
		scribble(input, copy + ((const char *)section - whole), sizeof(*section));
	else if (section->sh_size && section->sh_type != SHT_NOBITS)
		scribble(input, copy + section->sh_offset, section->sh_size);
}

static void look_at(struct unwind_tables *tables, struct inline_finder *inlines, uint64_t address)
{
	struct source_line line;
	if (image_line_at(tables->image, address, &line))
		free(source_line_path(&line));
	inline_finder_seek(inlines, address);
	image_routine_at(tables->image, address, &(struct address_range){ 0 });
	static const uint8_t zeros[256];
	struct frame_rule rule = unwind_rule_at(tables, address);
	if (rule.kind >= RULE_OFFSETS)
		unwind_by_rule(&rule, &(struct stack_copy){ 0, zeros, sizeof(zeros) },
			       &(struct registers){ 0 });
	drop_frame_rule(&rule);
}

static void examine(struct image *image)
{
	scoped(unwind_tables) struct unwind_tables tables = { .image = image };
	scoped(inline_finder) struct inline_finder inlines = { .image = image };
	vec_each (symbol, &image_symbols(image)->functions) {
		free(symbol_display_name(symbol_origin(image, symbol)));
		for (uint32_t at = 0; at < MIN(symbol->size, 64); at += 7)
			look_at(&tables, &inlines, symbol->address + at);
	}
	scoped(plan) struct plan plan = { 0 };
	size_t count = image_symbols(image)->functions.count;
	plan_module(&plan, image,
		    (struct plan_order){ memset(ecalloc(count, 1), true, count), .times = true,
					 .is_whole = true });
	vec_each (symbol, &image_symbols(image)->functions)
		for (uint32_t at = 1; at < MIN(symbol->size, 64); at += 7)
			plan_return_point(&plan, symbol->address + at);
	scoped(plan) struct plan hooks = { 0 };
	plan_module(&hooks, image, (struct plan_order){ 0 });
}

static void run(struct input *input)
{
	static char *whole;
	static size_t size;
	if (!whole)
		expect_success(file_read(SUBJECT, SIZE_MAX, &whole, &size));
	scoped(mem) char *copy = memcpy(ecalloc(size, 1), whole, size);
	for (uint32_t left = 1 << take_below(input, 7); left && input->size; left--)
		damage(input, copy, whole);
	scoped(image) struct image *image = NULL;
	scoped(error) struct error *refusal = image_from_memory(copy, size, SUBJECT, &image);
	if (!refusal)
		examine(image);
}

const struct fuzz_target elf_target = { run, .rounds = 500 };
