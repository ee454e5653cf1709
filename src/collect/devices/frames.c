#include "collect/devices/frames.h"

#include <string.h>

#include "base/text.h"
#include "binary/routines.h"
#include "profile/names.h"
#include "unwind/hotspot/names.h"

enum { MOST_FRAME_ROWS = 1 << 18, MOST_RANGES = 4096 };

// What lies between the program's call and the place where its stack is read.
static const char *const plumbing[] = { "libtare-*",   "libOpenCL.so*", "libcupti.so*",
					"libcuda.so*", "libcudart.so*", NULL };

int64_t frames_java_function(struct session *session, const char *method)
{
	scoped(mem) char *copy = estrdup(method);
	char *rest = copy;
	struct java_name name = { .class = strsep(&rest, ";") };
	name.method = strsep(&rest, ";") ?: "";
	name.source_file = rest ?: "";
	return java_function(&session->unwinder.book, name);
}

void frames_add_module(struct frames *frames, const struct module_record *record, const char *path)
{
	for (size_t i = frames->code.count; i--;) {
		struct code_range *old = &frames->code.items[i];
		if (old->record.start < record->end && record->start < old->record.end) {
			free(old->path);
			vec_swap_remove(&frames->code, i);
		}
	}
	if (frames->code.count < MOST_RANGES)
		vec_push(&frames->code, { *record, estrdup(path) });
}

static int64_t add_frame(struct frames *frames, int64_t parent, int64_t function)
{
	uint64_t key = (uint64_t)parent << 32 ^ function;
	const struct map_entry *known = map_find(frames->rows, key);
	if (known || frames->rows->count >= MOST_FRAME_ROWS)
		return known ? (int64_t)known->number : parent;
	int64_t id = profile_write(frames->session->profile,
				   "INSERT INTO device_frame (run, parent, function) VALUES (?, ?, ?)",
				   frames->session->run, sql_id(parent), function);
	map_insert(frames->rows, key)->number = id;
	return id;
}

static const struct code_range *find_code(const struct frames *frames, uint64_t address)
{
	vec_each (range, &frames->code)
		if (address >= range->record.start && address < range->record.end)
			return range;
	return NULL;
}

static int64_t native_function(struct frames *frames, const struct code_range *range, uint64_t address)
{
	struct profile *profile = frames->session->profile;
	struct mapping mapping = { .start = range->record.start,
				   .end = range->record.end,
				   .inode = range->record.inode,
				   .path = range->path };
	struct module *module = modules_find(&frames->session->modules, frames->pid, &mapping);
	struct address_range extent;
	const struct symbol *symbol =
		module ? image_routine_at(module->image, address - range->record.bias, &extent) : NULL;
	if (symbol)
		return module_function_id(module, symbol);
	scoped(mem) char *name = eformat("[%s]", base_name(range->path));
	return profile_function(
		profile, module ? module_id(module) : profile_module(profile, range->path, ""), 0, name);
}

int64_t frames_native(struct frames *frames, const uint64_t *return_addresses, size_t depth)
{
	int64_t frame = 0, outer = 0;
	while (depth--) {
		// The call is just before where it returns to. Code in no module is a probe's.
		uint64_t address = return_addresses[depth] - 1;
		const struct code_range *range = find_code(frames, address);
		if (!range || matches_any(base_name(range->path), plumbing))
			continue;
		int64_t function = native_function(frames, range, address);
		// Neither recursion nor a run of nameless frames says more about the caller.
		if (function != outer)
			frame = add_frame(frames, frame, outer = function);
	}
	return frame;
}

int64_t frames_java(struct frames *frames, const char *const *methods, size_t depth)
{
	int64_t frame = 0;
	while (depth--)
		if (methods[depth])
			frame = add_frame(frames, frame,
					  frames_java_function(frames->session, methods[depth]));
	return frame;
}

void drop_frames(struct frames *frames)
{
	vec_each (range, &frames->code)
		free(range->path);
	vec_free(&frames->code);
}
