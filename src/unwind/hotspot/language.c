// Java on HotSpot, read from outside: it needs no flag and no agent.
#include "unwind/language.h"

#include <fcntl.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "binary/data_symbols.h"
#include "unwind/hotspot/frames.h"
#include "unwind/walk.h"

#define LIBRARY "libjvm.so"

struct hotspot {
	struct image *image;
	uint64_t bias;
	enum { UNREAD, READABLE, UNREADABLE } layout;
	struct vm vm;
	struct java_frames frames;
	struct map duties; // by function: 1 + its index below, or past the end if it has none
};

// What the JVM's own threads do, by a function on their stacks.
static const struct duty {
	const char *name;
	const char *const *functions;
} duties[] = {
	{ "[JIT compiler]",
	  (const char *const[]){ "_ZN13CompileBroker*compiler_thread_loop*", "_ZN7CompileC[12]*", NULL } },
	{ "[garbage collector]",
	  (const char *const[]){ "_ZN12WorkerThread3runEv", "_ZN10GangWorker*", "_ZN12GCTaskThread3runEv",
				 "_ZN18ConcurrentGCThread3runEv", "_ZN*VM_*Collect*4doitEv",
				 "_ZN*VM_Parallel*4doitEv", "_ZN*VM_G1*4doitEv", "_ZN*VM_Serial*4doitEv",
				 "_ZN*VM_Shenandoah*4doitEv", "_ZN*VM_[XZ]Operation4doitEv", NULL } },
};

static uint64_t find_variable(void *state, const char *name)
{
	const struct hotspot *hotspot = state;
	uint64_t address = image_data_symbol(hotspot->image, name);
	return address ? hotspot->bias + address : 0;
}

static void *open_hotspot(struct code_map *map, struct module *module, uint64_t bias)
{
	if (strcmp(module->image->name, LIBRARY) != 0 ||
	    !image_data_symbol(module->image, "gHotSpotVMStructs"))
		return NULL;
	struct hotspot *hotspot = ecalloc(1, sizeof(*hotspot));
	*hotspot = (struct hotspot){ module->image, bias, .vm.memory = proc_open_memory(map->pid, O_RDONLY) };
	hotspot->frames.sites = (struct java_sites){ .code = { &hotspot->vm },
						     .methods = { &hotspot->vm, &hotspot->frames.moment,
								  &map->unwinder->book } };
	return hotspot;
}

// Not before generated code has run: the library fills in its tables as it is loaded.
static void learn_layout(struct hotspot *hotspot, const struct walk *walk)
{
	hotspot->layout = vm_learn_layout(&hotspot->vm, find_variable, hotspot) ? READABLE : UNREADABLE;
	hotspot->frames.sites.code.stub_list = find_variable(hotspot, "_ZN12StubCodeDesc5_listE");
	LOG("unwind", "process %d has Java %d", walk->map->pid, hotspot->vm.version);
	if (hotspot->layout == UNREADABLE &&
	    vm_word(&hotspot->vm, find_variable(hotspot, "gHotSpotVMStructs")))
		follower_notice(walk->follower, "no Java frames: tare does not know the structures of %s",
				hotspot->image->path);
}

static enum step step(void *state, struct walk *walk, struct code_address place)
{
	struct hotspot *hotspot = state;
	uint64_t address = walk->registers.value[DWARF_RIP];
	if (place.code)
		return DECLINED;
	if (hotspot->layout == UNREAD)
		learn_layout(hotspot, walk);
	if (hotspot->layout == READABLE)
		return code_cache_holds(&hotspot->frames.sites.code, address)
			       ? java_frames_step(&hotspot->frames, walk)
			       : DECLINED;
	// Compiled Java keeps no frame pointer, so following one would give false callers.
	walk_push(walk, (struct stack_frame){ .jit_address = address - walk->after_call });
	return LOST;
}

static size_t duty_of(struct hotspot *hotspot, const struct stack_frame *frame)
{
	if (!frame->symbol || frame->module->image != hotspot->image)
		return COUNT_OF(duties);
	struct map_entry *known = map_insert(&hotspot->duties, frame->function);
	for (size_t i = 0; !known->number; i++)
		if (i == COUNT_OF(duties) || matches_any(frame->symbol->names[0], duties[i].functions))
			known->number = 1 + i;
	return known->number - 1;
}

static void finish(void *state, struct walk *walk)
{
	struct hotspot *hotspot = state;
	java_frames_finish(&hotspot->frames, walk);
	walk->stack.is_deep = true; // The next may well be, however shallow this one is.
	size_t duty = COUNT_OF(duties);
	for (size_t i = walk->stack.depth; duty == COUNT_OF(duties) && i--;)
		duty = duty_of(hotspot, &walk->stack.frames[i]);
	if (duty < COUNT_OF(duties))
		walk_push(walk, (struct stack_frame){ .function = codebook_jit_function(
							      &walk->map->unwinder->book, duties[duty].name),
						      .role = ROLE_SYSTEM });
}

static void close_hotspot(void *state)
{
	struct hotspot *hotspot = state;
	drop_java_sites(&hotspot->frames.sites);
	drop_map(&hotspot->duties);
	drop_fd(&hotspot->vm.memory);
	free(hotspot);
}

const struct language hotspot_language = {
	.generator = LIBRARY, .open = open_hotspot, .step = step, .finish = finish, .close = close_hotspot
};
