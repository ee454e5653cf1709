#include "target/translator/code_cache.h"

#include "target/translator/channel.h"
#include "target/translator/emit.h"
#include "target/translator/fpu.h"
#include "target/translator/image.h"
#include "target/translator/own_memory.h"
#include "target/translator/recorder.h"
#include "target/translator/region.h"
#include "target/translator/rseq.h"
#include "target/translator/threads.h"

#include <asm/prctl.h>
#include <time.h>

enum { FIRST_ENTRY_BITS = 12, MOST_ENTRY_BITS = 21, ADVICE_POPULATE_WRITE = 23 };
_Static_assert(MAX_TRACES <= (3 << MOST_ENTRY_BITS) / 4, "each trace may add an entry");

// What is known of one pc. It outlives the traces that are made for it.
struct entry {
	uint64_t pc;
	uint32_t trace;
	uint32_t landing_pad; // Its link.
};

struct lock translation_lock;

// The table of 2^n entries starts at entry 2^n. All are reserved at the start, since the program may use
// up its address space and go on to run new code.
static struct entry *tables;
static struct entry *entries; // Open addressing; pc 0 marks a free place.
static unsigned entry_bits;
static size_t entry_count;
static _Atomic uint32_t flushes;
static uint64_t own_fs_base;

static struct entry *find_place(uint64_t pc)
{
	size_t mask = (1UL << entry_bits) - 1, place = pc * 0x9e3779b97f4a7c15 >> (64 - entry_bits);
	while (entries[place].pc && entries[place].pc != pc)
		place = (place + 1) & mask;
	return &entries[place];
}

static void resize_entries(unsigned bits, bool keep)
{
	struct entry *old = entries;
	size_t old_size = old ? 1UL << entry_bits : 0;
	entries = tables + (1UL << bits);
	sys(SYS_madvise, entries, sizeof(*entries) << bits, ADVICE_POPULATE_WRITE);
	entry_bits = bits;
	for (size_t i = 0; keep && i < old_size; i++)
		if (old[i].pc)
			*find_place(old[i].pc) = old[i];
	if (old)
		sys_discard(old, old_size * sizeof(*old));
}

static struct entry *add_entry(uint64_t pc)
{
	if (++entry_count > (3UL << entry_bits) / 4)
		resize_entries(entry_bits + 1, true);
	struct entry *entry = find_place(pc);
	entry->pc = pc;
	return entry;
}

static void empty_cache(void)
{
	store_reset();
	emit_shared_routines();
	region_forget_all();
	entry_count = 0;
	resize_entries(FIRST_ENTRY_BITS, false);
}

size_t code_cache_bytes(void)
{
	return 2 * sizeof(struct entry) << MOST_ENTRY_BITS;
}

bool code_cache_init(void)
{
	tables = own_reserve(code_cache_bytes(), PROT_READ | PROT_WRITE);
	sys(SYS_madvise, tables, code_cache_bytes(), MADV_NOHUGEPAGE); // Most programs need a few pages.
	if (!tables || sys(SYS_arch_prctl, ARCH_GET_FS, &own_fs_base) != 0)
		return false;
	sys(SYS_madvise, store.lookup, LOOKUP_BUCKETS * sizeof(*store.lookup), ADVICE_POPULATE_WRITE);
	fpu_init();
	instructions_init();
	empty_cache();
	return true;
}

// The first instruction may reach into the next region, which may be volatile.
static bool plan_across_regions(struct thread *thread, struct plan *plan, struct plan_request *request,
				struct region *region, bool *full)
{
	if (request->end - request->pc >= MAX_INSTRUCTION_BYTES || !region_find(thread, request->end, full))
		return false;
	region->overhangs = true;
	request->end += MAX_INSTRUCTION_BYTES;
	request->is_volatile = true;
	request->most_instructions = 1;
	return plan_trace(plan, request);
}

// Zydis and the C library under it need their own thread-local storage and may use any vector register.
static bool plan_as_host(struct thread *thread, struct plan *plan, struct region *region, unsigned cursor,
			 bool *full)
{
	static _Alignas(64) uint8_t vector_state[FPU_VECTOR_BYTES];
	struct plan_request request = {
		.pc = thread->context.pc,
		.start = region->start,
		.end = region->end,
		.is_volatile = region->is_volatile,
		.module = region->module,
		.options = options,
		.allows_gs = has_base_instructions,
		.most_instructions = PLAN_MAX_INSTRUCTIONS,
		.cursor = cursor,
	};
	fpu_save(vector_state, FPU_VECTOR_FEATURES);
	set_fs_base(own_fs_base);
	uint32_t rights = fpu_swap_key_rights(0); // A key may let code run but not be read.
	bool planned =
		plan_trace(plan, &request) || plan_across_regions(thread, plan, &request, region, full);
	if (!planned && !*full) {
		unsigned length =
			instruction_length_or_most(as_pointer(request.pc), request.end - request.pc);
		if (length) // One that runs off the end of the code only faults, so no count is lost.
			image_note_untranslated(request.pc, length, region->module);
	}
	fpu_swap_key_rights(rights);
	set_fs_base(thread->fs_base);
	fpu_restore(vector_state, FPU_VECTOR_FEATURES);
	return planned;
}

static void retarget(uint32_t link_index, struct trace *trace, enum entry_kind entry)
{
	struct link *link = &store.links[link_index];
	uint8_t *field = store.base + link->field;
	int32_t distance;
	__builtin_memcpy(&distance, field, sizeof(distance));
	if (link->field + sizeof(distance) + distance != link->stub) // Another thread came first.
		return;
	asm_retarget(field, store.base + trace->code + trace->entries[entry]);
	link->next = trace->incoming;
	trace->incoming = link_index;
}

static void connect(uint32_t index, struct trace *trace)
{
	const struct link *link = &store.links[index];
	bool polls = options.counts_only ? !link->is_forward : link->depth >= trace->depth;
	if (link->is_landing_pad)
		retarget(index, trace, ENTER_RCX_SPILLED);
	else if (link->cursor != R11 && link->cursor == trace->cursor)
		retarget(index - 1, trace, polls ? ENTER_BORROWING : ENTER_BORROWING_UNPOLLED);
	else
		retarget(index, trace, polls ? ENTER_PLAINLY : ENTER_UNPOLLED);
}

static const uint8_t *find_locked(struct thread *thread, uint32_t link, bool *full)
{
	static struct plan plan;
	uint64_t pc = thread->context.pc;
	struct entry *entry = find_place(pc);
	struct region *region = NULL;
	struct link origin =
		link == EXIT_LOOKUP ? (struct link){ .cursor = R11, .depth = DEEPEST } : store.links[link];
	if (!store_has_room()) {
		*full = true;
		return NULL;
	}
	if (!entry->trace && (!(region = region_find(thread, pc, full)) ||
			      !plan_as_host(thread, &plan, region, origin.cursor, full)))
		return NULL;
	if (region)
		rseq_look_for_sections(thread, &plan);
	if ((*full = rseq_needs_flush()))
		return NULL;
	if (!entry->pc)
		entry = add_entry(pc);
	if (link == EXIT_LOOKUP && !entry->landing_pad)
		entry->landing_pad = emit_landing_pad(pc);
	if (region) {
		entry->trace =
			emit_trace(&plan, region->module, origin.depth < DEEPEST ? origin.depth + 1 : 0);
		*full = !entry->trace;
		if (*full)
			return NULL;
		store.traces[entry->trace].next_in_region = region->traces;
		region->traces = entry->trace;
	}
	struct trace *trace = &store.traces[entry->trace];
	connect(link == EXIT_LOOKUP ? entry->landing_pad : link, trace);
	return store.base + trace->code + trace->entries[ENTER_PLAINLY];
}

static uint64_t cpu_nanoseconds(void)
{
	struct timespec time = { 0 };
	sys(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

// Reading that clock is a system call, and takes a good part of what a translation does.
const uint8_t *code_cache_find(struct thread *thread, uint32_t link, bool *full)
{
	enum { TIMED_ONE_IN = 16 };
	static unsigned finds;
	lock_acquire(&translation_lock);
	bool is_timed = ++finds % TIMED_ONE_IN == 0;
	uint64_t start = is_timed ? cpu_nanoseconds() : 0;
	const uint8_t *code = thread->context.pc ? find_locked(thread, link, full) : NULL;
	if (is_timed)
		atomic_fetch_add(&channel->translation_ns, TIMED_ONE_IN * (cpu_nanoseconds() - start));
	lock_release(&translation_lock);
	return code;
}

void code_cache_flush(struct thread *thread)
{
	uint32_t seen = atomic_load(&flushes);
	recorder_stop(thread);
	threads_pause(NULL);
	lock_acquire(&translation_lock);
	if (atomic_compare_exchange_strong(&flushes, &seen, seen + 1)) {
		if (!recorder_new_image())
			sys_give_up("out of memory for translated code", "");
		rseq_note_flush();
		empty_cache();
		// The collector keeps an image only while some process is known to use it.
		for (struct thread *other = threads_first(); other; other = other->next)
			if (other == thread ||
			    (atomic_load(&other->in_use) && other->process != thread->process))
				recorder_announce((struct cache_origin){ .thread = other->id,
									 .process = other->process->id });
	}
	lock_release(&translation_lock);
	threads_resume();
}

// Threads that are inside the trace finish it, as a processor may finish what it has fetched.
static void drop_locked(uint32_t index)
{
	struct trace *trace = &store.traces[index];
	struct entry *entry = find_place(trace->pc);
	if (entry->trace == index)
		entry->trace = 0;
	for (uint32_t link = trace->incoming; link; link = store.links[link].next)
		asm_retarget(store.base + store.links[link].field, store.base + store.links[link].stub);
	trace->incoming = 0;
}

void code_cache_drop(uint32_t trace)
{
	lock_acquire(&translation_lock);
	drop_locked(trace);
	lock_release(&translation_lock);
}

static void forget_locked(uint64_t start, uint64_t end)
{
	for (uint32_t trace; region_forget_one(start, end, &trace);)
		for (; trace; trace = store.traces[trace].next_in_region)
			drop_locked(trace);
}

void code_cache_forget(uint64_t start, uint64_t length)
{
	lock_acquire(&translation_lock);
	forget_locked(start, start + length < start ? UINT64_MAX : start + length);
	lock_release(&translation_lock);
}

void code_cache_forget_file(uint64_t inode, bool is_aliased)
{
	lock_acquire(&translation_lock);
	if (is_aliased)
		region_note_alias(inode);
	for (const struct region *region; (region = region_of_file(inode));)
		forget_locked(region->start, region->end);
	lock_release(&translation_lock);
}
