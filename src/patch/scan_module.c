// Scans all of a module's functions. That is most of tare's start-up, so a large module's are shared among
// threads, and the result is stored for other ranks and later runs.
#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/log.h"
#include "base/map.h"
#include "base/store.h"
#include "base/thread.h"
#include "patch/copies.h"

enum {
	MOST_THREADS = 8,
	THREAD_BYTES = 256 << 10, // of code; less is not worth a thread
	STORED_BYTES = 2 << 20,   // nor a file
	BATCH = 256,              // functions that a thread takes at a time
};

#define SLOWEST_BYTES_A_SECOND 5e6

struct function {
	struct address_range range;
	uint64_t limit;  // of the padding after it
	uint8_t *traits; // NULL if it has no name
	bool overlaps;   // one before it
};

struct function_list {
	VEC(struct function) all;
	size_t taken;
	const bool *is_called_off;
};

// Its scan shares the marks, and has scratch space of its own.
struct scanner {
	struct code_scan scan;
	struct function_list *functions;
	pthread_t thread;
	bool started;
};

// Past the end of a list comes a range that sorts last.
static const struct address_range no_more = { UINT64_MAX, UINT64_MAX };

static struct address_range nth_named(const struct symbols *symbols, size_t index)
{
	if (index >= symbols->functions.count)
		return no_more;
	const struct symbol *symbol = &symbols->functions.items[index];
	return (struct address_range){ symbol->address, symbol->address + symbol->size };
}

static struct address_range nth_framed(const struct frame_table *frames, size_t index)
{
	return index < frames->count ? frame_table_range(frames, index) : no_more;
}

// Merges the symbols and the unwind entries by address. An entry counts only where no symbol does.
static void list_functions(const struct code_scan *scan, struct function_list *list)
{
	const struct symbols *symbols = image_symbols(scan->image);
	struct frame_table frames = image_frame_table(scan->image);
	uint64_t covered = 0;
	for (size_t named = 0, framed = 0; named < symbols->functions.count || framed < frames.count;) {
		struct address_range symbol = nth_named(symbols, named), frame = nth_framed(&frames, framed);
		bool is_named = named < symbols->functions.count && symbol.start <= frame.start;
		struct address_range range = is_named ? symbol : frame;
		if (is_named && frame.start == range.start && frame.end > frame.start &&
		    frame_table_starts_in_frame(&frames, framed))
			scan->traits[named] = TRAIT_STARTS_IN_FRAME;
		named += is_named;
		framed += frame.start == range.start;
		uint64_t limit = MIN(nth_named(symbols, named).start, nth_framed(&frames, framed).start);
		if (is_named || range.end > covered)
			vec_push(&list->all, { .range = range,
					       .limit = range.end < covered ? 0 : limit,
					       .traits = is_named ? &scan->traits[named - 1] : NULL,
					       .overlaps = range.start < covered });
		covered = MAX(covered, range.end);
	}
}

// Functions that overlap read each other's marks, so they stay on one thread, in order.
static size_t batch_start(const struct function_list *list, size_t index)
{
	while (index < list->all.count && list->all.items[index].overlaps)
		index++;
	return MIN(index, list->all.count);
}

static bool is_called_off(const bool *flag)
{
	return flag && __atomic_load_n(flag, __ATOMIC_RELAXED);
}

static void *scan_batches(void *context)
{
	struct scanner *scanner = context;
	struct function_list *list = scanner->functions;
	for (size_t first;
	     !is_called_off(list->is_called_off) &&
	     (first = __atomic_fetch_add(&list->taken, BATCH, __ATOMIC_RELAXED)) < list->all.count;)
		for (size_t i = batch_start(list, first), end = batch_start(list, first + BATCH); i < end;
		     i++) {
			const struct function *function = &list->all.items[i];
			unsigned traits = scan_function(&scanner->scan, function->range, function->limit);
			if (function->traits)
				*function->traits |= traits;
		}
	return NULL;
}

static void scan_afresh(struct code_scan *scan, struct scan_order order)
{
	size_t threads = MIN(MIN(MAX(order.threads, 1), MOST_THREADS),
			     1 + (int)((scan->high - scan->low) / THREAD_BYTES));
	struct function_list functions = { .is_called_off = order.is_called_off };
	list_functions(scan, &functions);
	struct scanner team[MOST_THREADS], *end = team + threads;
	for (struct scanner *member = team; member < end; member++) {
		*member = (struct scanner){ .scan = *scan, .functions = &functions };
		member->started = member > team && !thread_start(&member->thread, scan_batches, member);
	}
	scan_batches(team);
	for (struct scanner *member = team; member < end; member++) {
		if (member->started)
			pthread_join(member->thread, NULL);
		scan->writes_gs |= member->scan.writes_gs;
		vec_free(&member->scan.tables);
	}
	vec_free(&functions.all);
	if (!is_called_off(order.is_called_off))
		find_copied_functions(scan);
	memset(scan->marks[MARK_TAKEN], 0, scan_marks_size(scan));
}

// The symbols may come from a debug file, which can be installed or removed.
static uint64_t key_of(struct image *image)
{
	const uint64_t files[] = { image->identity, file_identity_at("/proc/self/exe") };
	uint64_t key = hash_bytes(files, sizeof(files)) ^ hash_text(image->build_id);
	vec_each (symbol, &image_symbols(image)->functions)
		key = hash_number(key + symbol->address) + symbol->size;
	return key;
}

bool scan_module(struct code_scan *scan, struct scan_order order)
{
	size_t functions = image_symbols(scan->image)->functions.count, code = scan->high - scan->low;
	scan->traits = ecalloc(functions, 1);
	if (code < STORED_BYTES || !scan->image->identity) {
		scan_afresh(scan, order);
		return !is_called_off(order.is_called_off);
	}
	struct iovec parts[] = {
		{ scan->marks[MARK_ENTERED], scan_marks_size(scan) },
		{ scan->marks[MARK_TARGETED], scan_marks_size(scan) },
		{ scan->marks[MARK_SPARE], scan_marks_size(scan) },
		{ scan->traits, functions },
		{ &scan->writes_gs, sizeof(scan->writes_gs) },
	};
	scoped(stored) struct stored entry = { .key = key_of(scan->image),
					       .parts = parts,
					       .part_count = COUNT_OF(parts) };
	bool is_stored = store_get(&entry, (double)code / SLOWEST_BYTES_A_SECOND);
	LOG("patch", "the scan of %s is %sin the store", scan->image->path, is_stored ? "" : "not ");
	if (is_stored)
		return true;
	scan_afresh(scan, order);
	if (is_called_off(order.is_called_off))
		return false;
	store_put(&entry);
	return true;
}
