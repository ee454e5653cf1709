#include "unwind/code.h"

#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "binary/frame_scan.h"
#include "binary/outlined.h"
#include "binary/routines.h"
#include "binary/x86_frame.h"
#include "follow/board.h"
#include "profile/names.h"
#include "profile/sources.h"

#define JIT_MODULE "[jit]"

enum {
	NAMELESS_GRAIN = 256, // code with neither name nor unwind entry is cut into pieces of this size
	ENTRY_CODE_SIZE = 64,
};

static struct image_code *add_code(struct codebook *book, struct image *image, struct module *module)
{
	struct image_code *code = ecalloc(1, sizeof(*code));
	*code = (struct image_code){
		.image = image, .module = module, .tables = { image }, .extents = image_frame_table(image)
	};
	scoped(vec) address_ranges_t scanned =
		code->extents.count ? (address_ranges_t){ 0 } : image_scan_frames(image);
	vec_each (range, &scanned)
		spans_cover(&code->scanned_extents, (struct span){ range->start, range->end, range->start });
	return map_insert(&book->by_image, (uintptr_t)image)->pointer = code;
}

struct image_code *codebook_module(struct codebook *book, struct module *module)
{
	struct image_code *known = map_pointer(&book->by_image, (uintptr_t)module->image);
	if (known)
		return known;
	scoped(mem) char *own_folder = file_in_private_lib("");
	return add_code(book, module->image, starts_with(module->image->path, own_folder) ? NULL : module);
}

struct image_code *codebook_own_image(struct codebook *book, struct image *image)
{
	return map_pointer(&book->by_image, (uintptr_t)image) ?: add_code(book, image, NULL);
}

int64_t codebook_pseudo(struct codebook *book, enum pseudo which)
{
	static const char *const names[PSEUDO_COUNT][2] = {
		[PSEUDO_KERNEL] = { "[kernel]", "[kernel]" },
		[PSEUDO_TRUNCATED] = { "[unknown]", "[truncated]" },
		[PSEUDO_UNKNOWN] = { "[unknown]", "[unknown]" },
		[PSEUDO_UNSAMPLED] = { "[unknown]", "[not sampled]" },
		[PSEUDO_UNNAMED_JIT] = { JIT_MODULE, "[unnamed]" },
	};
	if (!book->pseudo[which])
		book->pseudo[which] =
			profile_function(book->profile, profile_module(book->profile, names[which][0], ""), 0,
					 names[which][1]);
	return book->pseudo[which];
}

int64_t codebook_jit_function(struct codebook *book, const char *name)
{
	return profile_function(book->profile, profile_module(book->profile, JIT_MODULE, ""), 0, name);
}

int64_t codebook_source_function(struct codebook *book, const char *language, const char *path,
				 int first_line, const char *name)
{
	struct map_entry *module = map_insert(&book->source_modules, hash_text(path));
	if (!module->number) {
		module->number = profile_module(book->profile, path, "");
		profile_write(book->profile, "INSERT INTO module_language (module, language) VALUES (?, ?)",
			      module->number, language);
	}
	return profile_function(book->profile, (int64_t)module->number, first_line, name);
}

struct sampled_site *codebook_source_line(struct codebook *book, int64_t function, const char *path, int line)
{
	// Generated code may have lines from several files.
	struct map_entry *entry = map_insert(&book->source_lines,
					     hash_text(path) ^ ((uint64_t)function << 32 | (uint32_t)line));
	if (!entry->pointer) {
		struct sampled_site *site = entry->pointer = ecalloc(1, sizeof(*site));
		*site = (struct sampled_site){ .function = function,
					       .file = profile_source_file(book->profile, path),
					       .line = line,
					       .inlining = INLINING_KNOWN };
	}
	return entry->pointer;
}

void drop_codebook(struct codebook *book)
{
	map_each (entry, &book->by_image) {
		struct image_code *code = entry->pointer;
		map_each (known, &code->sites) {
			struct sampled_site *site = known->pointer;
			drop_frame_rule(&site->rule);
			free(site->inlined);
			free(site);
		}
		map_each (function, &code->functions)
			free(function->pointer);
		drop_map(&code->sites);
		drop_map(&code->functions);
		vec_free(&code->scanned_extents);
		drop_unwind_tables(&code->tables);
		free(code);
	}
	drop_map(&book->by_image);
	drop_map(&book->source_modules);
	drop_map_and_values(&book->source_lines);
	drop_map(&book->pollers);
}

static bool in_linkage_table(const struct image *image, uint64_t address)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got" };
	for (size_t i = 0; i < COUNT_OF(sections); i++) {
		GElf_Shdr header;
		if (gelf_getshdr(elf_section_named(image->elf, sections[i]), &header) &&
		    address - header.sh_addr < header.sh_size)
			return true;
	}
	return false;
}

static void name_by_offset(struct image_code *code, uint64_t start, struct sampled_site *site)
{
	const struct image *image = code->image;
	bool is_plt = in_linkage_table(image, start);
	scoped(mem) char *name = is_plt ? estrdup("[plt]") : eformat("%s+0x%" PRIx64, image->name, start);
	site->function =
		profile_function(code->module->profile, module_id(code->module), is_plt ? 0 : start, name);
	site->role = role_of(image->name, "");
}

static void name_by_symbol(struct image_code *code, const struct symbol *symbol, struct sampled_site *site)
{
	const struct symbol *origin = symbol_origin(code->image, symbol);
	site->function = module_function_id(code->module, origin);
	site->module = code->module;
	site->symbol = origin->is_unlisted ? NULL : origin;
	site->is_piece = origin != symbol;
	site->role = role_of(code->image->name, origin->names[0]);
}

static struct address_range extent_at(const struct image_code *code, uint64_t address)
{
	struct address_range extent;
	if (frame_table_find(&code->extents, address, &extent))
		return extent;
	const struct span *span = spans_find(&code->scanned_extents, address);
	uint64_t start = span ? span->origin : address & -(uint64_t)NAMELESS_GRAIN;
	return (struct address_range){ start, span ? span->end : start + NAMELESS_GRAIN };
}

static void name_site(struct image_code *code, uint64_t address, struct sampled_site *site)
{
	struct address_range extent;
	const struct symbol *symbol = image_routine_at(code->image, address, &extent);
	if (!symbol)
		extent = extent_at(code, address);
	// An unnamed piece can start where a named function does.
	struct map_entry *entry = map_insert(&code->functions, 2 * extent.start + !symbol);
	if (!entry->pointer) {
		struct sampled_site *common = entry->pointer = ecalloc(1, sizeof(*common));
		if (symbol)
			name_by_symbol(code, symbol, common);
		else
			name_by_offset(code, extent.start, common);
		size_t size = extent.end - extent.start;
		if (common->role == ROLE_RUNTIME &&
		    code_spins(image_bytes_at(code->image, extent.start, size), size))
			common->role = ROLE_WAITING;
	}
	*site = *(const struct sampled_site *)entry->pointer;
}

struct sampled_site *code_site(struct image_code *code, uint64_t address)
{
	struct map_entry *entry = map_insert(&code->sites, address);
	if (entry->pointer)
		return entry->pointer;
	struct sampled_site *site = entry->pointer = ecalloc(1, sizeof(*site));
	site->role = ROLE_TARE;
	// Until a new program's agent has reported, it looks like one more module.
	if (code->module && !starts_with(code->image->path, "/memfd:" AGENT_FILE_LABEL))
		name_site(code, address, site);
	site->code = code;
	site->address = address;
	site->rule = unwind_rule_at(&code->tables, address);
	// The dynamic loader's entry code has no tables, and neither has that of some hand-made programs.
	if (site->rule.kind == RULE_NONE && code->image->entry &&
	    address - code->image->entry < ENTRY_CODE_SIZE)
		site->rule.kind = RULE_OUTERMOST;
	return site;
}

bool code_follows_call(const struct image_code *code, uint64_t address, uint64_t *target)
{
	const uint8_t *bytes = image_bytes_at(code->image, address - LONGEST_CALL, LONGEST_CALL);
	if (!bytes)
		return false;
	const uint8_t *end = bytes + LONGEST_CALL;
	int32_t distance;
	memcpy(&distance, end - sizeof(distance), sizeof(distance));
	*target = end[-5] == 0xe8 ? address + distance : 0;
	return x86_ends_in_call(end);
}
