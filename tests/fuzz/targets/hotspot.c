// A small made-up JVM unwinds to its true stack. Whatever is then scribbled on its memory, its stack and its
// registers, every walk ends, and only goes up the stack.
#include "recording.h"
#include "unwind/hotspot/frames.h"

// Each structure is an array of words, indexed by its fields; the statics are the one at 0.
enum {
	OBJECT = 8 * VM_FIELDS,
	HEAP = 0x200,
	METHOD = 0x400,
	BODY = 0x600,
	POOL = 0x800,
	CLASS = 0xa00,
	SYMBOL = 0xc00,
	QUEUE = 0xe00,
	SEGMENT_MAP = 0x1000,
	NAMES = 0x1100,
	COMPILED = 0x2000,
	INTERPRETER = 0x2400,
	STUB = 0x2800,
	MEMORY_SIZE = 0x2c00,
	// Within each of those three blocks.
	CODE = 0x200,
	POINTS = 0x300,
	SCOPES = 0x340,
	METADATA = 0x380,
	BLOCK = 0x400,
	STACK = 0x100000,
	STACK_WORDS = 24,
};

static uint8_t memory[MEMORY_SIZE];

static void set(uint64_t object, enum vm_field field, uint64_t value)
{
	memcpy(memory + object + 8ULL * field, &value, sizeof(value));
}

static uint64_t put_name(size_t index, const char *name)
{
	uint64_t at = NAMES + 32 * index;
	memcpy(memory + at, name, strlen(name) + 1);
	return at;
}

static void make_blob(uint64_t at, const char *name, const char *code, size_t size)
{
	set(at, BLOCK_IS_USED, 1);
	set(at, BLOB_NAME, put_name((at - COMPILED) / BLOCK, name));
	set(at, BLOB_SIZE, BLOCK);
	set(at, BLOB_CODE, at + CODE);
	memcpy(memory + at + CODE, code, size);
}

static void make_method(void)
{
	set(METHOD, METHOD_BODY, BODY);
	set(BODY, BODY_POOL, POOL);
	set(BODY, BODY_WORDS, OBJECT / 8 + 2);
	set(BODY, BODY_FLAGS, 1);
	set(BODY, BODY_CODE_SIZE, 8);
	set(BODY, BODY_NAME, 1);
	memcpy(memory + BODY + OBJECT + 8, "\x07\x11", 3);
	set(POOL, POOL_HOLDER, CLASS);
	set(POOL + OBJECT, 1, SYMBOL);
	set(CLASS, CLASS_NAME, SYMBOL);
	set(SYMBOL, SYMBOL_LENGTH, 1);
	set(SYMBOL, SYMBOL_TEXT, 'A');
}

// An interpreted frame calls a compiled one, where the method is inlined in itself; that calls a stub.
static void make_jvm(void)
{
	memset(memory, 0, sizeof(memory));
	set(0, VM_CALL_STUB_RETURN, 1);
	set(0, VM_CODE_HEAP, HEAP);
	set(0, VM_INTERPRETER, QUEUE);
	set(HEAP + 8 * HEAP_MEMORY, SPACE_START, COMPILED);
	set(HEAP + 8 * HEAP_MEMORY, SPACE_END, MEMORY_SIZE);
	set(HEAP, SPACE_START, SEGMENT_MAP);
	set(HEAP, HEAP_SEGMENT_SHIFT, 9);
	memcpy(memory + SEGMENT_MAP, (uint8_t[]){ 0, 1, 0, 1, 0, 1 }, 6);
	make_method();

	make_blob(COMPILED, "nmethod", "\x55\x48\x83\xec\x10\xe8\0\0\0\0\x48\x83\xc4\x10\x5d\xc3", 16);
	set(COMPILED, BLOB_FRAME_WORDS, 4);
	set(COMPILED, BLOB_FRAME_COMPLETE, 5);
	set(COMPILED, NMETHOD_METHOD, METHOD);
	set(COMPILED, NMETHOD_STUB_OFFSET, CODE + 32);
	set(COMPILED, NMETHOD_POINTS_OFFSET, POINTS);
	set(COMPILED, NMETHOD_DEPENDENCIES_OFFSET, POINTS + 16);
	set(COMPILED, NMETHOD_SCOPES_OFFSET, SCOPES);
	set(COMPILED, NMETHOD_METADATA_OFFSET, METADATA);
	memcpy(memory + COMPILED + POINTS, (int32_t[]){ 10, 4 }, 8);
	memcpy(memory + COMPILED + SCOPES, (uint8_t[]){ 0, 0, 1, 1, 1, 1, 3 }, 7);
	set(COMPILED + METADATA, 0, METHOD);

	make_blob(INTERPRETER, "Interpreter", "", 0);
	set(QUEUE, QUEUE_BUFFER, INTERPRETER + CODE);
	set(QUEUE, QUEUE_END, BLOCK - CODE);
	set(INTERPRETER + CODE, CODELET_SIZE, BLOCK - CODE);
	set(INTERPRETER + CODE, CODELET_NAME, put_name(3, "invoke return entry points"));
	put_name(4, "method entry point");
	put_name(5, "ireturn");
	put_name(6, "I2C/C2I adapters");

	make_blob(STUB, "stub", "\x55\x48\x89\xe5\x74\x01\x90\xc9\xc3", 9);
}

static void make_stack(uint64_t words[STACK_WORDS])
{
	enum { FRAME = 16 };
	words[0] = COMPILED + CODE + 10;
	words[3] = STACK + 8 * FRAME;
	words[4] = INTERPRETER + CODE + 8;
	words[FRAME - 8] = BODY + OBJECT;
	words[FRAME - 3] = METHOD;
	words[FRAME - 1] = STACK + 8 * (FRAME + 2);
}

// Most often one that means something here.
static uint64_t take_word(struct input *input)
{
	uint32_t choice = take_below(input, 5);
	return choice == 0   ? take_number(input)
	       : choice == 1 ? STACK + 8 * take_below(input, STACK_WORDS)
	       : choice == 2 ? NAMES + 32 * take_below(input, 7)
	       : choice == 3 ? HEAP * take_below(input, MEMORY_SIZE / HEAP)
			     : COMPILED + BLOCK * take_below(input, 3) + CODE + take_below(input, 40);
}

static void damage(struct input *input, uint64_t *words, struct registers *registers)
{
	uint32_t choice = take_below(input, 4);
	if (choice == 0)
		words[take_below(input, STACK_WORDS)] = take_word(input);
	else if (choice == 1)
		registers->value[take_below(input, DWARF_REGISTERS)] = take_word(input);
	else if (choice == 2)
		set(HEAP * take_below(input, MEMORY_SIZE / HEAP), take_below(input, VM_FIELDS),
		    take_word(input));
	else
		scribble(input, memory + HEAP * take_below(input, 2 * MEMORY_SIZE / HEAP) / 2, 64);
}

static struct call_stack walk_frames(struct java_frames *frames, struct code_map *map,
				     const struct sample *sample)
{
	static struct stack_frame room[MOST_FRAMES];
	struct follower follower = { .origin = &(double){ 0 } };
	struct walk walk = {
		&follower, map, sample, sample->registers, .innermost = true, .stack = { room }
	};
	expect(pwrite(frames->sites.code.vm->memory, memory, sizeof(memory), 0) == sizeof(memory));
	for (int steps = 0;
	     steps < 64 && code_cache_holds(&frames->sites.code, walk.registers.value[DWARF_RIP]);
	     steps++, walk.innermost = false) {
		uint64_t rsp = walk.registers.value[DWARF_RSP];
		walk.stack.truncated = java_frames_step(frames, &walk) != GOING;
		if (walk.stack.truncated)
			break;
		expect(walk.registers.value[DWARF_RSP] >= rsp);
	}
	java_frames_finish(frames, &walk);
	return walk.stack;
}

static uint64_t find_anywhere(void *input, const char *name)
{
	return 8ULL * take_below(input, MEMORY_SIZE / 8);
}

static void run(struct input *input)
{
	scoped(recording) struct session session;
	recording_open(&session);
	unwinder_init(&session.unwinder, &session.modules, 0);
	struct code_map map = { .unwinder = &session.unwinder, .is_told = true };
	scoped(fd) int fd = take_file(&(struct input){ memory });
	struct vm vm = { fd, .body_size = OBJECT, .pool_size = OBJECT, .version = 17 };
	for (enum vm_field field = 0; field < VM_FIELDS; field++) {
		vm.fields[field].at = 8ULL * field;
		vm.fields[field].size = field == NMETHOD_IMMUTABLE_DATA || field == BLOB_MUTABLE_DATA ? 0 : 8;
	}
	vm.fields[HEAP_SEGMENT_MAP].at = 0; // clear of the other space
	struct java_frames frames = { .sites = { { &vm }, { &vm, &frames.moment, &session.unwinder.book } } };
	uint64_t words[STACK_WORDS] = { 0 };
	struct sample sample = { .registers.value = { [DWARF_RSP] = STACK, [DWARF_RIP] = STUB + CODE },
				 .stack = { STACK, (const uint8_t *)words, sizeof(words) } };
	make_jvm();
	make_stack(words);
	struct call_stack stack = walk_frames(&frames, &map, &sample);
	expect(stack.depth == 4 && !stack.truncated && stack.frames[1].is_inlined &&
	       !stack.frames[2].is_inlined);

	for (int round = 0; input->size && round < 16; round++) {
		for (uint32_t count = 1 + take_below(input, 4); count--;)
			damage(input, words, &sample.registers);
		if (take_below(input, 2))
			drop_java_sites(&frames.sites);
		frames.sites.code.stub_list = take_word(input);
		sample.time = take_below(input, 2) ? 0 : 2 * clock_now();
		sample.registers.value[DWARF_RIP] =
			COMPILED + BLOCK * take_below(input, 3) + CODE + take_below(input, 16);
		walk_frames(&frames, &map, &sample);
	}
	vm_learn_layout(&vm, find_anywhere, input);
	drop_java_sites(&frames.sites);
	walk_frames(&frames, &map, &sample);
	drop_java_sites(&frames.sites);
	drop_code_map(&map);
}

const struct fuzz_target hotspot_target = { run, .rounds = 150 };
