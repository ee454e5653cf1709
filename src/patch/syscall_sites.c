#include "patch/syscall_sites.h"

#include <emmintrin.h>
#include <string.h>
#include <sys/syscall.h>

enum { MOV_TO_EAX = 0xb8, ANY_NUMBER = -1, LOOK_BACK = 8, FARTHEST_FROM_START = 1 << 16 };

// Those that target/agent/syscalls.c acts on.
static bool is_watched(int64_t number)
{
	static const int watched[] = { ANY_NUMBER,     SYS_clone,        SYS_clone3,   SYS_fork,
				       SYS_vfork,      SYS_execve,       SYS_execveat, SYS_exit,
				       SYS_exit_group, SYS_rt_sigaction, SYS_mprotect, SYS_pkey_mprotect,
				       SYS_arch_prctl, SYS_prctl,        SYS_seccomp };
	for (size_t i = 0; i < COUNT_OF(watched); i++)
		if (watched[i] == number)
			return true;
	return false;
}

// The next pair of bytes that could be a `syscall`, or `end`.
static const uint8_t *find_opcode(const uint8_t *at, const uint8_t *end)
{
	for (; end - at > 16; at += 16) {
		__m128i first = _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)at), _mm_set1_epi8(0x0f));
		__m128i second =
			_mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)(at + 1)), _mm_set1_epi8(0x05));
		int found = _mm_movemask_epi8(_mm_and_si128(first, second));
		if (found)
			return at + __builtin_ctz(found);
	}
	return memmem(at, end - at, "\x0f\x05", SYSCALL_SIZE) ?: end;
}

// glibc ends the unwind entry of clone just before its `syscall`.
static bool find_function(struct survey *survey, uint64_t syscall, struct address_range *function)
{
	const struct symbol *symbol = image_symbol_at(survey->image, syscall);
	struct frame_table frames = image_frame_table(survey->image);
	if (symbol)
		*function = (struct address_range){ symbol->address, symbol->address + symbol->size };
	else if (!frame_table_find(&frames, syscall - 1, function))
		return false;
	return syscall - function->start < FARTHEST_FROM_START;
}

// The constants last moved into each register, reading straight through.
static void track_constants(int64_t constants[static 16], const struct instruction *instruction)
{
	unsigned opcode = instruction->opcode, reg = instruction->reg, rm = instruction->rm_register;
	if (opcode >= 0xb8 && opcode <= 0xbf)
		constants[(opcode & 7) | (instruction->rex & 1) << 3] = instruction->immediate;
	else if (opcode == 0xc7 && rm != NO_REG)
		constants[rm] = instruction->immediate;
	else if (opcode == 0x89 && rm != NO_REG)
		constants[rm] = constants[reg];
	else if (opcode == 0x31 && rm != NO_REG)
		constants[rm] = rm == reg ? 0 : ANY_NUMBER;
	else if (opcode == 0x8b || opcode == 0x8d || opcode == 0x63 || (opcode | 0xf) == (OPCODE_0F | 0x4f))
		constants[reg] = ANY_NUMBER;
	else if (opcode == OPCODE_SYSCALL || opcode == 0xb0 || opcode == 0x58 ||
		 instruction->flow >= FLOW_CALL)
		constants[RAX] = ANY_NUMBER;
}

static bool is_reached_by_jump(const struct survey *survey, uint64_t address)
{
	return has_mark(survey, MARK_TARGETED, address) || has_mark(survey, MARK_ENTERED, address);
}

// Decodes up to the `syscall`, to learn its number and whether it is an instruction at all. Takes as few
// instructions before it as hold a jump, and the `syscall` and what follows if they do not.
static bool plan_by_decoding(struct survey *survey, uint64_t syscall, struct site *site)
{
	struct address_range function;
	if (!find_function(survey, syscall, &function))
		return false;
	int64_t constants[16];
	memset(constants, 0xff, sizeof(constants));
	uint64_t starts[LOOK_BACK] = { 0 },
		 at = function.start; // of the last straight-line instructions, latest first
	struct instruction instruction;
	for (; survey_instruction(survey, at, syscall, &instruction); at += instruction.length) {
		track_constants(constants, &instruction);
		memmove(starts + 1, starts, sizeof(starts) - sizeof(*starts));
		starts[0] = instruction.flow || instruction.opcode == OPCODE_SYSCALL ? 0 : at;
	}
	if (at != syscall || !is_watched(constants[RAX]))
		return false;
	if (!survey->traits && survey_function(survey, function, 0) & TRAIT_UNDECODABLE)
		return false;
	uint64_t start = syscall;
	for (size_t i = 0;
	     i < LOOK_BACK && starts[i] && syscall - start < LONG_JUMP && !is_reached_by_jump(survey, start);
	     i++)
		start = starts[i];
	uint64_t end = syscall - start < LONG_JUMP ? syscall + SYSCALL_SIZE : syscall;
	while (end - start < LONG_JUMP && !is_reached_by_jump(survey, end) &&
	       survey_instruction(survey, end, function.end, &instruction) && !instruction.flow)
		end += instruction.length;

	return end - start >= LONG_JUMP && site_over(survey, start, end, site);
}

// `mov $number, %eax` right before it is the common case, and is a jump's size.
static bool has_number_before(const uint8_t *syscall, int32_t *number)
{
	memcpy(number, syscall - sizeof(*number), sizeof(*number));
	return syscall[-LONG_JUMP] == MOV_TO_EAX && *number >= 0 && *number < 1024;
}

syscall_sites_t find_syscall_sites(struct survey *survey, bool is_loader)
{
	syscall_sites_t sites = { 0 };
	vec_each (segment, &survey->image->segments) {
		if (!segment->executable || segment->file_size < LONG_JUMP || !survey->high)
			continue;
		const uint8_t *start = survey->image->bytes + segment->offset,
			      *end = start + segment->file_size;
		for (const uint8_t *at = start + LONG_JUMP; (at = find_opcode(at, end)) < end; at++) {
			struct syscall_site found = { .syscall = segment->address + (at - start) };
			int32_t number;
			bool numbered = has_number_before(at, &number);
			found.for_loader =
				numbered && is_loader && (number == SYS_close || number == SYS_munmap);
			if (numbered && !found.for_loader && !is_watched(number))
				continue;
			if (numbered
				    ? site_over(survey, found.syscall - LONG_JUMP, found.syscall, &found.site)
				    : plan_by_decoding(survey, found.syscall, &found.site))
				vec_push(&sites, found);
		}
	}
	return sites;
}
