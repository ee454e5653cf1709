// A sound table of one Go function gives its frames, and a damaged one gives any answers but no fault.
#include "binary/go_table.h"

#include "binary/symbols.h"
#include "fuzz.h"
#include "made_elf.h"

struct program {
	struct made_elf elf;
	struct table {
		uint64_t header[9];
		char names[16], files[8];
		uint32_t units[2];
		uint8_t values[16];
		uint32_t index[3], function[19];
	} table;
	uint32_t inlined[4];
	uint64_t module[48];
	uint8_t code[32];
};

#define IN_TABLE(field) offsetof(struct table, field)
#define AT(field) offsetof(struct program, field)

static void make(struct program *program)
{
	// Over 32 bytes: a frame of 8 bytes; file 0; line 7; and for the second half inlined call 0.
	*program =
		(struct program){ .table = { { 0x08010000fffffff1, 1, 1, 0, IN_TABLE(names), IN_TABLE(units),
					       IN_TABLE(files), IN_TABLE(values), IN_TABLE(index) },
					     "outer\0inner",
					     "a.go",
					     { 0 },
					     { 0, 18, 32, 0, 2, 32, 0, 16, 32, 0, 0, 16, 2, 16, 0 },
					     { 0, 12, 32 },
					     { [4] = 1, 4, 7, 3, [10] = 4 << 24, [13] = 10 } },
				  .inlined = { 0, 6 },
				  .module = { AT(table), [17] = 2, [22] = AT(code), [40] = AT(inlined) } };
	made_elf_start(&program->elf, sizeof(*program));
	made_elf_add(&program->elf, ".go.buildinfo", program->code, 1);
	made_elf_add(&program->elf, ".gopclntab", &program->table, sizeof(program->table));
}

static void run(struct input *input)
{
	struct program program;
	make(&program);
	uint32_t damage = take_below(input, 8);
	for (uint32_t i = 0; i < damage; i++)
		scribble(input, &program.table, AT(code) - AT(table));
	scoped(image) struct image *image = NULL;
	expect_success(image_from_memory(&program, sizeof(program), "go", &image));
	const struct symbol *symbol = image_symbol_at(image, AT(code));
	for (uint64_t at = 0; at < sizeof(program.code); at += 5) {
		struct frame_rule rule;
		struct source_line line;
		scoped(vec) inlined_calls_t calls = { 0 };
		bool has_rule = go_rule_at(image_go_table(image), AT(code) + at, &rule);
		bool has_line = go_line_at(image_go_table(image), AT(code) + at, &line);
		go_inlined_calls(image_go_table(image), AT(code) + at, &calls);
		expect(damage || (symbol && has_rule && rule.cfa_offset == 16 && has_line && line.line == 7 &&
				  calls.count == at / 16));
	}
}

const struct fuzz_target go_table_target = { run, .rounds = 3000 };
