#include "binary/line_program.h"

#include <dwarf.h>

#include "binary/reader.h"

struct header {
	uint8_t address_step, line_range, first_special;
	int8_t line_base;
	struct reader operand_counts, program;
};

static struct header read_header(struct reader section)
{
	uint64_t length = take_fixed(&section, 4);
	size_t offset_size = length == DWARF3_LENGTH_64_BIT ? 8 : 4;
	struct reader unit = take_bytes(&section, offset_size == 8 ? take_fixed(&section, 8) : length);
	uint64_t version = take_fixed(&unit, 2);
	take_bytes(&unit, version >= 5 ? 2 : 0); // the sizes of an address and a segment
	struct reader fields = take_bytes(&unit, take_fixed(&unit, offset_size));
	struct header header = { .address_step = take_byte(&fields), .program = unit };
	take_bytes(&fields,
		   version >= 4 ? 2 : 1); // operations in an instruction, and whether rows are statements
	header.line_base = (int8_t)take_byte(&fields);
	header.line_range = take_byte(&fields);
	header.first_special = take_byte(&fields);
	header.operand_counts = fields;
	return header;
}

struct machine {
	uint64_t address;
	uint32_t file, line;
	struct line_span last; // the row before, which reaches to the next
	enum { STARTING, LIVE, DISCARDED } sequence;
	line_spans_t *spans;
};

static void add_row(struct machine *machine)
{
	machine->last.range.end = machine->address;
	if (machine->sequence == LIVE && machine->last.range.start < machine->address)
		vec_push(machine->spans, machine->last);
	machine->last = (struct line_span){ { machine->address }, machine->file, (int)machine->line };
}

static void run_extended(struct machine *machine, struct reader operation)
{
	uint8_t opcode = take_byte(&operation);
	if (opcode == DW_LNE_end_sequence) {
		add_row(machine);
		*machine = (struct machine){ .file = 1, .line = 1, .spans = machine->spans };
	} else if (opcode == DW_LNE_set_address) {
		machine->address = take_fixed(&operation, 8);
		if (machine->sequence != STARTING)
			return;
		machine->sequence = (int64_t)machine->address > 0 ? LIVE : DISCARDED; // lld may write -1.
		machine->last.range.start = UINT64_MAX;
	}
}

static void run_standard(struct machine *machine, struct header *header, uint8_t opcode)
{
	struct reader *program = &header->program, counts = header->operand_counts;
	switch (opcode) {
	case DW_LNS_copy:
		add_row(machine);
		break;
	case DW_LNS_advance_pc:
		machine->address += header->address_step * take_leb128(program, false);
		break;
	case DW_LNS_advance_line:
		machine->line += take_leb128(program, true);
		break;
	case DW_LNS_set_file:
		machine->file = take_leb128(program, false);
		break;
	case DW_LNS_const_add_pc:
		machine->address += (uint64_t)header->address_step *
				    ((UINT8_MAX - header->first_special) / header->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		machine->address += take_fixed(program, 2);
		break;
	default:
		take_bytes(&counts, opcode - 1);
		for (int operands = take_byte(&counts); operands--;)
			take_leb128(program, false);
	}
}

line_spans_t line_program_run(const uint8_t *bytes, size_t size)
{
	line_spans_t spans = { 0 };
	struct header header = read_header((struct reader){ bytes, bytes + size });
	struct machine machine = { .file = 1, .line = 1, .spans = &spans };
	struct reader *program = &header.program;
	while (header.line_range && program->at < program->end) {
		uint8_t opcode = take_byte(program);
		if (!opcode) {
			run_extended(&machine, take_bytes(program, take_leb128(program, false)));
		} else if (opcode < header.first_special) {
			run_standard(&machine, &header, opcode);
		} else {
			int special = opcode - header.first_special;
			machine.address += (uint64_t)header.address_step * (special / header.line_range);
			machine.line += header.line_base + special % header.line_range;
			add_row(&machine);
		}
	}
	return spans;
}
