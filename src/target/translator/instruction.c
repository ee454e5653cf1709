#include "target/translator/instruction.h"

#include <Zydis/Zydis.h>

enum { LARGEST_ACCESS = 64 };

struct decoded {
	ZydisDecodedInstruction head;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static ZydisDecoder decoder;
static uint8_t general_registers[ZYDIS_REGISTER_MAX_VALUE + 1]; // The 64-bit register around each, or NO_REG.

void instructions_init(void)
{
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (unsigned name = 0; name <= ZYDIS_REGISTER_MAX_VALUE; name++) {
		ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
		bool general = ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64;
		general_registers[name] = general ? ZydisRegisterGetId(whole) : NO_REG;
	}
}

static uint16_t register_bit(ZydisRegister name)
{
	return (uint16_t)(1U << general_registers[name]);
}

static uint8_t operand_register(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? general_registers[operand->reg.value] : NO_REG;
}

static bool is_rip(ZydisRegister name)
{
	return name == ZYDIS_REGISTER_RIP || name == ZYDIS_REGISTER_EIP;
}

static bool touches_memory(const ZydisDecodedInstruction *head, const ZydisDecodedOperand *operand)
{
	switch (head->meta.category) {
	case ZYDIS_CATEGORY_NOP:
	case ZYDIS_CATEGORY_WIDENOP:
	case ZYDIS_CATEGORY_PREFETCH:
	case ZYDIS_CATEGORY_PREFETCHWT1:
	case ZYDIS_CATEGORY_CLDEMOTE:
	case ZYDIS_CATEGORY_CLFLUSHOPT:
	case ZYDIS_CATEGORY_CLWB:
	case ZYDIS_CATEGORY_MPX:
	case ZYDIS_CATEGORY_INTERRUPT:
		return false;
	default:
		return head->mnemonic != ZYDIS_MNEMONIC_CLFLUSH &&
		       head->meta.exception_class != ZYDIS_EXCEPTION_CLASS_E12NP &&
		       (operand->mem.type == ZYDIS_MEMOP_TYPE_MEM ||
			operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB);
	}
}

// Whether each bit of the mask register stands for one element in memory, which stays untouched without it.
static bool mask_selects_memory(const ZydisDecodedInstruction *head)
{
	if (head->encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX || !head->raw.evex.aaa ||
	    head->avx.broadcast.mode != ZYDIS_BROADCAST_MODE_INVALID)
		return false;
	switch (head->meta.exception_class) {
	case ZYDIS_EXCEPTION_CLASS_E1:
	case ZYDIS_EXCEPTION_CLASS_E2:
	case ZYDIS_EXCEPTION_CLASS_E3:
	case ZYDIS_EXCEPTION_CLASS_E4:
	case ZYDIS_EXCEPTION_CLASS_E5:
	case ZYDIS_EXCEPTION_CLASS_E10:
	case ZYDIS_EXCEPTION_CLASS_E11:
		return true;
	default:
		return false;
	}
}

static void describe_gather(struct access *access, const struct decoded *decoded,
			    const ZydisDecodedOperand *memory)
{
	const ZydisDecodedInstruction *head = &decoded->head;
	bool wide_indices = head->opcode & 1;
	access->flags |= wide_indices ? CACHE_INDICES_64 : CACHE_INDICES_32;
	access->index = ZydisRegisterGetId(memory->mem.index);
	access->size = memory->size / 8;
	access->lanes = head->avx.vector_length / (wide_indices || access->size == 8 ? 64 : 32);
	if (head->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX) {
		access->flags |= CACHE_MASK_BITS;
		access->mask = head->raw.evex.aaa;
	} else {
		access->flags |= CACHE_MASK_SIGNS;
		access->mask = ZydisRegisterGetId(decoded->operands[2].reg.value);
	}
}

static void describe_mask(struct access *access, const struct decoded *decoded,
			  const ZydisDecodedOperand *memory)
{
	const ZydisDecodedInstruction *head = &decoded->head;
	unsigned element = memory->element_size / 8;
	switch (head->mnemonic) {
	case ZYDIS_MNEMONIC_VMASKMOVPS:
	case ZYDIS_MNEMONIC_VPMASKMOVD:
	case ZYDIS_MNEMONIC_VMASKMOVPD:
	case ZYDIS_MNEMONIC_VPMASKMOVQ:
		element = head->mnemonic == ZYDIS_MNEMONIC_VMASKMOVPS ||
					  head->mnemonic == ZYDIS_MNEMONIC_VPMASKMOVD
				  ? 4
				  : 8;
		access->flags |= CACHE_MASK_SIGNS;
		access->mask = ZydisRegisterGetId(decoded->operands[1].reg.value);
		break;
	default:
		if (!mask_selects_memory(head) || !element || element > access->size)
			return;
		access->flags |= CACHE_MASK_BITS;
		access->mask = head->raw.evex.aaa;
		if (head->meta.category == ZYDIS_CATEGORY_COMPRESS ||
		    head->meta.category == ZYDIS_CATEGORY_EXPAND)
			access->flags |= CACHE_PACKED;
	}
	access->lanes = access->size / element;
	access->size = element;
}

static struct access describe_access(const struct instruction *instruction, const struct decoded *decoded,
				     const ZydisDecodedOperand *operand)
{
	const ZydisDecodedOperandMem *memory = &operand->mem;
	unsigned bytes = operand->size / 8;
	bool on_stack = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
			memory->segment == ZYDIS_REGISTER_SS;
	struct access access = {
		.offset = is_rip(memory->base) ? instruction->target : (uint64_t)memory->disp.value,
		.kind = !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) ? CACHE_WRITE
			: operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? CACHE_MODIFY
									     : CACHE_READ,
		.flags = (memory->segment == ZYDIS_REGISTER_FS ? CACHE_FS : 0) |
			 (memory->segment == ZYDIS_REGISTER_GS ? CACHE_GS : 0) |
			 (decoded->head.address_width == 32 && !on_stack ? CACHE_ADDRESS_32 : 0),
		.size = bytes && bytes < LARGEST_ACCESS ? bytes : LARGEST_ACCESS,
		.base = general_registers[memory->base],
		.index = memory->index == ZYDIS_REGISTER_AL ? NO_REG : general_registers[memory->index],
		.scale = memory->scale ? __builtin_ctz(memory->scale) : 0,
	};
	if (on_stack && access.kind == CACHE_WRITE)
		access.offset = -(uint64_t)access.size;
	else if (!on_stack && decoded->head.mnemonic == ZYDIS_MNEMONIC_POP && access.base == RSP)
		access.offset += access.size;
	if (memory->type == ZYDIS_MEMOP_TYPE_VSIB)
		describe_gather(&access, decoded, operand);
	else if (decoded->head.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
		describe_mask(&access, decoded, operand);
	return access;
}

static uint8_t extension_bits(const ZydisDecodedInstruction *head)
{
	switch (head->encoding) {
	case ZYDIS_INSTRUCTION_ENCODING_VEX:
		return !head->raw.vex.X << 1 | !head->raw.vex.B;
	case ZYDIS_INSTRUCTION_ENCODING_XOP:
		return !head->raw.xop.X << 1 | !head->raw.xop.B;
	case ZYDIS_INSTRUCTION_ENCODING_EVEX:
		return !head->raw.evex.X << 1 | !head->raw.evex.B;
	default:
		return head->attributes & ZYDIS_ATTRIB_HAS_REX ? head->raw.rex.X << 1 | head->raw.rex.B : 0;
	}
}

static void note_memory(struct instruction *instruction, const struct decoded *decoded,
			const ZydisDecodedOperand *operand)
{
	const ZydisDecodedInstruction *head = &decoded->head;
	instruction->used |= register_bit(operand->mem.base) | register_bit(operand->mem.index);
	if (is_rip(operand->mem.base)) {
		instruction->target = instruction->pc + head->length + (uint64_t)operand->mem.disp.value;
		if (head->address_width == 32)
			instruction->target = (uint32_t)instruction->target;
		instruction->rip_modrm = head->raw.modrm.offset;
		instruction->rip_rex = extension_bits(head);
	}
	if (!touches_memory(head, operand) || instruction->access_count == MAX_ACCESSES)
		return;
	instruction->writes_memory |= (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
	instruction->uses_gs |= operand->mem.segment == ZYDIS_REGISTER_GS;
	struct access *accesses = instruction->accesses,
		      access = describe_access(instruction, decoded, operand);
	if (instruction->access_count++ == 0) {
		accesses[0] = access;
	} else if (accesses[0].kind == CACHE_WRITE) {
		accesses[1] = accesses[0];
		accesses[0] = access;
	} else {
		accesses[1] = access;
	}
	if (head->meta.category == ZYDIS_CATEGORY_STRINGOP) // Zydis leaves out the pointers of cmps and scas.
		instruction->written |= register_bit(operand->mem.base);
}

// False for a write to fs or gs, which would change the segment's base unseen.
static bool note_operands(struct instruction *instruction, const struct decoded *decoded)
{
	for (unsigned i = 0; i < decoded->head.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
			note_memory(instruction, decoded, operand);
		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
			continue;
		instruction->used |= register_bit(operand->reg.value);
		if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		instruction->written |= register_bit(operand->reg.value);
		if (operand->reg.value == ZYDIS_REGISTER_FS || operand->reg.value == ZYDIS_REGISTER_GS)
			return false;
	}
	return true;
}

static void set_effect(struct instruction *instruction, unsigned to, unsigned from, uint64_t add)
{
	instruction->effect.to = to;
	instruction->effect.from = from;
	instruction->effect.add = add;
}

// Following constants and pointer arithmetic is what keeps records small.
static void note_effect(struct instruction *instruction, const struct decoded *decoded)
{
	const ZydisDecodedInstruction *head = &decoded->head;
	const ZydisDecodedOperand *source = &decoded->operands[1];
	unsigned to = head->operand_count ? operand_register(&decoded->operands[0]) : NO_REG;
	bool wide = head->operand_width == 64;
	bool immediate = head->operand_count_visible == 2 && source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	ZydisMnemonic mnemonic = head->mnemonic;
	if (mnemonic == ZYDIS_MNEMONIC_MOV && immediate && head->operand_width == 32)
		set_effect(instruction, to, NO_REG, (uint32_t)source->imm.value.u);
	else if (!wide)
		return;
	else if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_CALL)
		set_effect(instruction, RSP, RSP, -8ULL);
	else if (mnemonic == ZYDIS_MNEMONIC_POP && to != RSP)
		set_effect(instruction, RSP, RSP, 8);
	else if (mnemonic == ZYDIS_MNEMONIC_MOV && immediate)
		set_effect(instruction, to, NO_REG, source->imm.value.u);
	else if (mnemonic == ZYDIS_MNEMONIC_MOV && operand_register(source) != NO_REG)
		set_effect(instruction, to, operand_register(source), 0);
	else if (mnemonic == ZYDIS_MNEMONIC_ADD && immediate)
		set_effect(instruction, to, to, source->imm.value.u);
	else if (mnemonic == ZYDIS_MNEMONIC_SUB && immediate)
		set_effect(instruction, to, to, -source->imm.value.u);
	else if (mnemonic == ZYDIS_MNEMONIC_INC || mnemonic == ZYDIS_MNEMONIC_DEC)
		set_effect(instruction, to, to, mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1ULL);
	else if (mnemonic == ZYDIS_MNEMONIC_LEA && !source->mem.index && head->address_width == 64)
		set_effect(instruction, to, general_registers[source->mem.base],
			   instruction->rip_modrm ? instruction->target : (uint64_t)source->mem.disp.value);
}

static uint64_t constant_of(const struct instruction *instruction, const struct decoded *decoded)
{
	const ZydisDecodedOperand *source = &decoded->operands[1];
	if (decoded->head.mnemonic == ZYDIS_MNEMONIC_MOV && source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return source->imm.value.u;
	return decoded->head.mnemonic == ZYDIS_MNEMONIC_LEA && instruction->rip_modrm ? instruction->target
										      : 0;
}

static enum service find_service(const ZydisDecodedInstruction *head)
{
	switch (head->mnemonic) {
	case ZYDIS_MNEMONIC_SYSCALL:
		return SERVICE_SYSCALL;
	case ZYDIS_MNEMONIC_WRFSBASE:
		return SERVICE_WRITE_FS;
	case ZYDIS_MNEMONIC_WRGSBASE:
		return SERVICE_WRITE_GS;
	case ZYDIS_MNEMONIC_RDGSBASE:
		return SERVICE_READ_GS;
	case ZYDIS_MNEMONIC_POPFQ: // It may set the trap flag.
		return SERVICE_POP_FLAGS;
	default:
		return SERVICE_NONE;
	}
}

static bool note_branch(struct instruction *instruction, const struct decoded *decoded)
{
	const ZydisDecodedInstruction *head = &decoded->head;
	bool direct = head->raw.imm[0].is_relative;
	if (direct)
		instruction->target = instruction->pc + head->length + head->raw.imm[0].value.u;
	if (head->mnemonic == ZYDIS_MNEMONIC_XBEGIN) {
		instruction->flow = FLOW_TRANSACTION;
		return true;
	}
	if (head->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR || head->operand_width != 64)
		return false;
	instruction->operand = operand_register(&decoded->operands[0]);
	if (head->mnemonic == ZYDIS_MNEMONIC_RET) {
		instruction->flow = FLOW_RETURN;
		instruction->pops = (uint16_t)head->raw.imm[0].value.u;
	} else if (head->mnemonic == ZYDIS_MNEMONIC_CALL) {
		instruction->flow = direct ? FLOW_CALL : FLOW_INDIRECT_CALL;
	} else if (head->mnemonic == ZYDIS_MNEMONIC_JMP) {
		instruction->flow = direct ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
	} else {
		instruction->flow = head->opcode >= 0xe0 ? FLOW_LOOP : FLOW_BRANCH;
		instruction->condition = head->opcode & 0xf;
	}
	return true;
}

static bool note_flow(struct instruction *instruction, const struct decoded *decoded)
{
	const ZydisDecodedInstruction *head = &decoded->head;
	instruction->service = find_service(head);
	if (instruction->service) {
		instruction->flow = FLOW_SERVICE;
		instruction->operand = operand_register(&decoded->operands[0]);
		instruction->operand_is_32 = head->operand_width == 32;
		instruction->used = 0;
		return true;
	}
	if (head->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE || head->mnemonic == ZYDIS_MNEMONIC_XBEGIN)
		return note_branch(instruction, decoded);
	switch (head->meta.category) {
	case ZYDIS_CATEGORY_STRINGOP:
		if (head->attributes &
		    (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE))
			instruction->flow = FLOW_REPEAT;
		return true;
	case ZYDIS_CATEGORY_INTERRUPT: // int 0x80 is a system call, with arguments and a result.
		instruction->used |= 0xff;
		instruction->written |= 1 << RAX;
		instruction->writes_memory = true;
		return true;
	case ZYDIS_CATEGORY_RET:
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_SYSRET:
	case ZYDIS_CATEGORY_UINTR:
		return false;
	default:
		return head->encoding != ZYDIS_INSTRUCTION_ENCODING_MVEX;
	}
}

static bool sets_flags_anew(const struct instruction *instruction, ZydisMnemonic mnemonic)
{
	switch (mnemonic) {
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_AND:
	case ZYDIS_MNEMONIC_CMP:
	case ZYDIS_MNEMONIC_DEC:
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_NEG:
	case ZYDIS_MNEMONIC_OR:
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_TEST:
	case ZYDIS_MNEMONIC_XOR:
		return !instruction->access_count;
	default:
		return false;
	}
}

bool instruction_decode(struct instruction *instruction, uint64_t pc, const uint8_t *bytes, size_t available)
{
	// Another thread may be rewriting the code, so all that follows works on one copy.
	*instruction = (struct instruction){ .pc = pc, .operand = NO_REG, .effect.to = NO_REG };
	if (available >= sizeof(instruction->bytes)) {
		available = sizeof(instruction->bytes);
		__builtin_memcpy(instruction->bytes, bytes, sizeof(instruction->bytes));
	} else {
		__builtin_memcpy(instruction->bytes, bytes, available);
	}
	struct decoded decoded;
	ZydisDecoderContext context;
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, &context, instruction->bytes, available,
						      &decoded.head)) ||
	    ZYAN_FAILED(ZydisDecoderDecodeOperands(&decoder, &context, &decoded.head, decoded.operands,
						   decoded.head.operand_count)))
		return false;
	instruction->length = decoded.head.length;
	if (!note_operands(instruction, &decoded) || !note_flow(instruction, &decoded))
		return false;
	note_effect(instruction, &decoded);
	instruction->constant = constant_of(instruction, &decoded);
	instruction->sets_flags_anew = sets_flags_anew(instruction, decoded.head.mnemonic);
	instruction->serializes = decoded.head.mnemonic == ZYDIS_MNEMONIC_CPUID ||
				  decoded.head.mnemonic == ZYDIS_MNEMONIC_SERIALIZE;
	return true;
}

unsigned instruction_length_or_most(const uint8_t *bytes, size_t available)
{
	ZydisDecodedInstruction head;
	ZyanStatus status = ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, available, &head);
	if (ZYAN_SUCCESS(status))
		return head.length;
	if (status == ZYDIS_STATUS_NO_MORE_DATA)
		return 0;
	return available < MAX_INSTRUCTION_BYTES ? available : MAX_INSTRUCTION_BYTES;
}
