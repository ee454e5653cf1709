#include "unwind/inlining.h"

#include "base/text.h"
#include "binary/go_table.h"
#include "binary/libraries.h"
#include "binary/outlined.h"
#include "unwind/sample.h"

// All the DWARF of such a file takes a few milliseconds.
enum { LARGEST_READ_AT_ONCE = 512 << 10 };

struct inlining_module {
	enum { NEVER, AT_ONCE, BY_READER } when;
	struct inline_finder finder;
};

static int when_to_read(const struct inlining *inlining, struct image *image)
{
	size_t size = image->size;
	if (!elf_section_named(image->elf, ".debug_info")) {
		// Inflating the C library's takes longer than many programs run.
		bool is_wanted = inlining->reads_system_files || !is_system_library(image->path);
		if (!is_wanted || !image_debug_elf(image))
			return NEVER;
		elf_rawfile(image_debug_elf(image), &size);
	}
	return size <= LARGEST_READ_AT_ONCE ? AT_ONCE : BY_READER;
}

static struct inlining_module *module_of(struct inlining *inlining, struct image_code *code)
{
	struct map_entry *entry = map_insert(&inlining->modules, (uintptr_t)code);
	if (!entry->pointer) {
		struct inlining_module *module = entry->pointer = ecalloc(1, sizeof(*module));
		*module = (struct inlining_module){ when_to_read(inlining, code->image),
						    { .image = code->image, .skips_files = true } };
	}
	return entry->pointer;
}

static int64_t copy_of(struct inlining *inlining, int64_t function, bool is_native)
{
	struct map_entry *copy = map_insert(&inlining->copies, function);
	if (!copy->number) {
		copy->number = profile_write(
			inlining->profile,
			"INSERT INTO function (module, address, name) "
			"SELECT module, address, name || ' [inlined]' FROM function WHERE id = ?",
			function);
		profile_write(inlining->profile,
			      "INSERT INTO inlined_copy (function, origin, is_native) VALUES (?, ?, ?)",
			      copy->number, function, is_native);
		map_insert(&inlining->origins, copy->number)->number = function;
	}
	return (int64_t)copy->number;
}

static void take_calls(struct inlining *inlining, struct sampled_site *site, const inlined_calls_t *calls)
{
	site->inlined = calls->count ? ecalloc(calls->count, sizeof(*site->inlined)) : NULL;
	vec_each (call, calls)
		if (!is_region_name(call->symbol ?: call->name))
			site->inlined[site->inlined_count++] =
				copy_of(inlining, module_inlined_function_id(site->code->module, call), true);
	site->inlining = INLINING_KNOWN;
}

bool inlining_resolve(struct inlining *inlining, struct sampled_site *site)
{
	if (site->inlining != INLINING_UNASKED)
		return site->inlining == INLINING_KNOWN;
	struct inlining_module *module = module_of(inlining, site->code);
	scoped(vec) inlined_calls_t in_go = { 0 };
	if (go_inlined_calls(image_go_table(site->code->image), site->address, &in_go)) {
		take_calls(inlining, site, &in_go);
		return true;
	}
	if (module->when == BY_READER) {
		inlining->reader = inlining->reader ?: inline_reader_start();
		inline_reader_ask(inlining->reader, site->code->image, site->address, site);
		site->inlining = INLINING_ASKED;
		return false;
	}
	if (module->when == AT_ONCE)
		inline_finder_seek(&module->finder, site->address);
	take_calls(inlining, site, &module->finder.calls);
	return true;
}

bool inlining_resolve_stack(struct inlining *inlining, const struct call_stack *stack)
{
	bool is_known = true;
	for (size_t i = 0; i < stack->depth; i++)
		is_known &= !stack->frames[i].site || inlining_resolve(inlining, stack->frames[i].site);
	return is_known;
}

void inlining_collect(struct inlining *inlining, double patience)
{
	if (!inlining->reader)
		return;
	inline_reader_pace(inlining->reader, inlining->rest);
	scoped(vec) inline_questions_t answers = inline_reader_answers(inlining->reader, patience);
	vec_each (answer, &answers) {
		take_calls(inlining, answer->subject, &answer->calls);
		vec_free(&answer->calls);
	}
}

int64_t inlining_copy(struct inlining *inlining, int64_t function)
{
	return copy_of(inlining, function, false);
}

int64_t inlining_origin(const struct inlining *inlining, int64_t copy)
{
	return (int64_t)map_find(&inlining->origins, copy)->number;
}

void drop_inlining(struct inlining *inlining)
{
	if (inlining->reader)
		inline_reader_abandon(take(inlining->reader));
	map_each (entry, &inlining->modules)
		drop_inline_finder(&((struct inlining_module *)entry->pointer)->finder);
	drop_map_and_values(&inlining->modules);
	drop_map(&inlining->copies);
	drop_map(&inlining->origins);
}
