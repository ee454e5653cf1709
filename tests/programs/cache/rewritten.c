// Runs seeded random instruction sequences, rewrites them in each way that a JIT compiler might, and prints a
// digest of the registers, flags and memory that they leave. An argument is another seed.
// build: gcc -O2 -g -D_GNU_SOURCE -mno-red-zone {src} -o {out}
// lint: -D_GNU_SOURCE
#include <fcntl.h>

#include "corners.h"

enum { BLOCKS = 8, BLOCK_BYTES = 512, CODE_BYTES = BLOCKS * BLOCK_BYTES, ROUNDS = 400, RUNS = 3 };
enum { RW = PROT_READ | PROT_WRITE, RX = PROT_READ | PROT_EXEC, ARITHMETIC_FLAGS = 0x8d5 };
// Before PROTECT, the code can write to itself.
enum way { STORE, SECOND_MAPPING, PRIVATE_VIEW, PROTECT, MAP_ANEW, MOVE, WRITE_FILE, WAYS };

static const char *const way_names[] = { "store", "second mapping", "private view", "mprotect",
					 "mmap",  "mremap",         "write" };

// rdi points at `data`, and r15 at the writable view of the code. Instructions work on these.
static const uint8_t registers[] = { 0, 1, 2, 3, 6, 8, 11 };

struct state {
	uint64_t data[16], registers[7], flags;
};

static uint64_t seed = 1, digest;
static uint8_t draft[CODE_BYTES], *at;
static int file;

static uint64_t draw(void)
{
	seed = seed * 6364136223846793005 + 1442695040888963407;
	return seed ^ seed >> 32;
}

static unsigned below(unsigned limit)
{
	return (draw() >> 16) % limit;
}

static void absorb(uint64_t value)
{
	digest = (digest ^ value ^ digest >> 29) * 0x9e3779b97f4a7c15;
}

#define PUT(...) (at = mempcpy(at, (uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ })))

static void put_32(int32_t value)
{
	at = mempcpy(at, &value, sizeof(value));
}

static void put_distance(unsigned block)
{
	put_32(draft + (size_t)block * BLOCK_BYTES - (at + 4));
}

// The other operand is a register or a word of the data.
static void put_operation(unsigned opcode, unsigned reg)
{
	unsigned other = registers[below(sizeof(registers))];
	bool in_memory = below(3) == 0;
	PUT(0x40 | below(2) << 3 | reg >> 3 << 2 | (in_memory ? 0 : other >> 3));
	if (opcode > 0xff)
		PUT(0x0f);
	if (in_memory)
		PUT(opcode & 0xff, 0x47 | (reg & 7) << 3, below(16) * 8);
	else
		PUT(opcode & 0xff, 0xc0 | (reg & 7) << 3 | (other & 7));
}

// None of these leaves a flag undefined, apart from AF after logic, which a processor treats consistently.
static void put_instruction(bool may_write_code)
{
	unsigned reg = registers[below(sizeof(registers))];
	switch (below(12)) {
	case 0:
	case 1:
	case 2: // add, or, adc, sbb, and, sub, xor, cmp
		put_operation(below(8) << 3 | (below(2) ? 1 : 3), reg);
		break;
	case 3: // mov, xchg, test
		put_operation((uint8_t[]){ 0x89, 0x8b, 0x87, 0x85 }[below(4)], reg);
		break;
	case 4: // cmovcc
		put_operation(0x0f40 | below(16), reg);
		break;
	case 5: // setcc
		put_operation(0x0f90 | below(16), 0);
		break;
	case 6: // inc, dec
		put_operation(0xff, below(2));
		break;
	case 7: // rol, ror, rcl, rcr by one
		put_operation(0xd1, below(4));
		break;
	case 8: // cmc, clc, stc, sahf, lahf
		PUT((uint8_t[]){ 0xf5, 0xf8, 0xf9, 0x9e, 0x9f }[below(5)]);
		break;
	case 9: // mov ecx, 0; shl rdx, cl
		PUT(0xb9, 0, 0, 0, 0, 0x48, 0xd3, 0xe2);
		break;
	case 10: // pushf or push rsi; pop rbx
		PUT(below(2) ? 0x9c : 0x56, 0x5b);
		break;
	default:
		if (!may_write_code)
			break;
		PUT(0x41, 0x88, 0x87); // mov [r15 + ...], al, into the constant of: mov edx, 0
		put_32(at + 5 - draft);
		PUT(0xba, 0, 0, 0, 0);
	}
}

// Control only goes forward, so every run ends.
static void write_block(unsigned block, bool may_write_code)
{
	at = draft + (size_t)block * BLOCK_BYTES;
	unsigned later = BLOCKS - 1 - block;
	for (unsigned count = below(10); count > 0; count--) {
		put_instruction(may_write_code);
		if (later && below(8) == 0) {
			PUT(0x0f, 0x80 | below(16));
			put_distance(block + 1 + below(later));
		}
	}
	unsigned ending = later ? below(3) : 3;
	if (ending == 0)
		PUT(0xe9); // jmp
	else if (ending == 1)
		PUT(0xe8); // call
	else if (ending == 2)
		PUT(0x4c, 0x8d, 0x0d); // lea r9, [rip + ...]
	if (later)
		put_distance(block + 1 + below(later < 2 ? later : 2));
	if (ending == 2)
		PUT(0x41, 0xff, 0xe1); // jmp r9
	put_instruction(may_write_code);
	PUT(0xc3);
}

static void run(const uint8_t *code, uint8_t *writable)
{
	struct state state;
	uint64_t *words = (uint64_t *)&state;
	for (size_t i = 0; i < sizeof(state) / 8; i++)
		words[i] = below(2) ? draw() : below(3);
	state.flags &= ARITHMETIC_FLAGS;
	__asm__ volatile("mov %2, %%r15; mov 128(%0), %%rax; mov 136(%0), %%rcx; mov 144(%0), %%rdx\n"
			 "mov 152(%0), %%rbx; mov 160(%0), %%rsi; mov 168(%0), %%r8; mov 176(%0), %%r11\n"
			 "push 184(%0); popf; call *%1; pushf; pop 184(%0)\n"
			 "mov %%rax, 128(%0); mov %%rcx, 136(%0); mov %%rdx, 144(%0); mov %%rbx, 152(%0)\n"
			 "mov %%rsi, 160(%0); mov %%r8, 168(%0); mov %%r11, 176(%0)"
			 :
			 : "D"(&state), "r"(code), "r"(writable)
			 : "rax", "rcx", "rdx", "rbx", "rsi", "r8", "r9", "r11", "r15", "memory");
	for (size_t i = 0; i < sizeof(state) / 8; i++)
		absorb(words[i]);
}

static void publish(enum way way, uint8_t *code, uint8_t *writable)
{
	if (way == WRITE_FILE) {
		if (pwrite(file, draft, CODE_BYTES, 0) != CODE_BYTES)
			abort();
		return;
	}
	if (way == PROTECT)
		mprotect(code, CODE_BYTES, RW);
	else if (way == MAP_ANEW)
		mmap(code, CODE_BYTES, RW, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	else if (way == MOVE)
		writable = map_pages(NULL, 1, RW);
	memcpy(writable, draft, CODE_BYTES);
	if (way >= PROTECT)
		mprotect(writable, CODE_BYTES, RX);
	if (way == MOVE)
		mremap(writable, CODE_BYTES, CODE_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, code);
}

static void try_way(enum way way)
{
	uint8_t *code = map_pages(NULL, 1, RW | PROT_EXEC), *writable = code;
	if (way == SECOND_MAPPING || way == PRIVATE_VIEW || way == WRITE_FILE) {
		file = way == SECOND_MAPPING ? memfd_create("code", 0)
					     : open(way_names[way], O_RDWR | O_CREAT, 0600);
		if (ftruncate(file, CODE_BYTES))
			abort();
		writable = way == WRITE_FILE ? NULL : mmap(NULL, CODE_BYTES, RW, MAP_SHARED, file, 0);
		code = mmap(NULL, CODE_BYTES, RX, way == SECOND_MAPPING ? MAP_SHARED : MAP_PRIVATE, file, 0);
	}
	for (unsigned block = 0; block < BLOCKS; block++)
		write_block(block, way < PROTECT);
	for (unsigned round = 0; round < ROUNDS; round++) {
		write_block(below(BLOCKS), way < PROTECT);
		publish(way, code, writable);
		for (unsigned i = 0; i < RUNS; i++)
			run(code, writable);
	}
}

int main(int argc, char **argv)
{
	if (argc > 1)
		seed = strtoull(argv[1], NULL, 0);
	for (enum way way = 0; way < WAYS; way++) {
		digest = 0;
		try_way(way);
		printf("%s: %016lx\n", way_names[way], digest);
	}
}
