#include "binary/outlined.h"

#include <string.h>

#include "base/text.h"
#include "binary/inlines.h"
#include "binary/lines.h"

enum {
	NEIGHBOURS = 1024, // a region is emitted in the same unit as the function that starts it
	DEEPEST_NESTING = 8,
};

bool is_region_name(const char *name)
{
	return *name == '.' || strstr(name, "._omp_fn.") || strstr(name, ".omp_outlined");
}

// gcc's f.isra.0 and f.constprop.0 are f.
static bool is_named(const char *symbol, const char *name, size_t length)
{
	const char *rest = strncmp(symbol, name, length) ? NULL : symbol + length;
	return rest && (!*rest || ((starts_with(rest, ".isra.") || starts_with(rest, ".constprop.") ||
				    starts_with(rest, ".lto_priv.")) &&
				   !strstr(rest, ".cold") && !strstr(rest, "._omp_fn.")));
}

// Static functions share names, and then only one from the piece's own file will do.
static const struct symbol *origin_by_name(struct image *image, const struct symbol *piece, const char *name,
					   size_t length)
{
	const struct symbol *found = NULL;
	vec_each (symbol, &image_symbols(image)->functions)
		for (uint32_t i = 0; i < symbol->name_count; i++) {
			if (!is_named(symbol->names[i], name, length) ||
			    (symbol->file && piece->file && symbol->file != piece->file))
				continue;
			if (symbol->file == piece->file && !symbol->names[i][length])
				return symbol;
			found = found && symbol->names[i][length] ? found : symbol;
		}
	return found;
}

struct inlined_origin {
	struct symbol symbol;
	const char *name;
	char text[];
};

static const struct symbol *origin_named(struct image *image, const struct symbol *piece, const char *name,
					 size_t length)
{
	const struct symbol *listed = origin_by_name(image, piece, name, length);
	if (listed)
		return listed;
	struct map_entry *entry = map_insert(&image->inlined_origins, hash_bytes(name, length));
	if (!entry->pointer) {
		struct inlined_origin *origin = entry->pointer = ecalloc(1, sizeof(*origin) + length + 1);
		origin->name = memcpy(origin->text, name, length);
		origin->symbol =
			(struct symbol){ .names = &origin->name, .name_count = 1, .is_unlisted = true };
	}
	return entry->pointer;
}

// Where the code loads the address, by lea from rip or as a constant; or 0.
static uint64_t find_reference(struct image *image, const struct symbol *code, uint64_t address)
{
	const uint8_t *bytes = image_bytes_at(image, code->address, code->size);
	for (size_t at = 2; bytes && at + sizeof(int32_t) <= code->size; at++) {
		int32_t field;
		memcpy(&field, bytes + at, sizeof(field));
		bool is_lea = bytes[at - 2] == 0x8d && (bytes[at - 1] & 0xc7) == 0x05;
		bool is_mov = (bytes[at - 1] & 0xf8) == 0xb8;
		if (is_lea ? code->address + at + sizeof(field) + field == address
			   : is_mov && (uint32_t)field == address)
			return code->address + at;
	}
	return 0;
}

// The call that starts the piece has the line of its pragma, the last before the piece's own. The reference
// itself may have been hoisted out of a loop, and so out of the inlined function.
static uint64_t find_start(struct image *image, const struct symbol *starter, const struct symbol *piece,
			   uint64_t reference)
{
	enum { CALL = 0xe8, JUMP = 0xe9 };
	struct source_line own, line;
	const uint8_t *bytes = image_bytes_at(image, starter->address, starter->size);
	uint64_t best = reference;
	int best_line = 0;
	if (!image_line_at(image, piece->address, &own))
		return reference;
	for (uint64_t i = 0; i < starter->size; i++) {
		uint64_t at = (reference - starter->address + i) % starter->size;
		if ((bytes[at] == CALL || bytes[at] == JUMP) &&
		    image_line_at(image, starter->address + at, &line) && line.line > best_line &&
		    line.line <= own.line && !strcmp(line.file, own.file)) {
			best = starter->address + at;
			best_line = line.line;
		}
	}
	return best;
}

static const struct symbol *innermost_at(struct image *image, const struct symbol *starter,
					 const struct symbol *piece, uint64_t address)
{
	scoped(inline_finder) struct inline_finder finder = { .image = image };
	inline_finder_seek(&finder, address);
	for (size_t i = finder.calls.count; i--;) {
		const char *name = finder.calls.items[i].symbol ?: finder.calls.items[i].name;
		if (!is_region_name(name))
			return origin_named(image, piece, name, strlen(name));
	}
	return starter;
}

// For pieces whose name tells nothing.
static const struct symbol *origin_by_reference(struct image *image, const struct symbol *piece)
{
	const struct symbols *symbols = image_symbols(image);
	size_t index = piece - symbols->functions.items;
	for (size_t step = 2; step <= 2 * (size_t)NEIGHBOURS; step++) {
		size_t other = step % 2 ? index + step / 2 : index - step / 2;
		const struct symbol *starter =
			other < symbols->functions.count ? &symbols->functions.items[other] : NULL;
		uint64_t reference = starter ? find_reference(image, starter, piece->address) : 0;
		if (reference)
			return innermost_at(image, starter, piece,
					    find_start(image, starter, piece, reference));
	}
	return NULL;
}

// gcc's f.cold and f._omp_fn.0, and newer clang's f.omp_outlined.
static const struct symbol *direct_origin(struct image *image, const struct symbol *piece)
{
	const char *name = piece->names[0], *cold = strstr(name, ".cold");
	if (cold)
		return origin_by_name(image, piece, name, cold - name);
	if (starts_with(name, ".omp_outlined") || starts_with(name, ".omp_task_entry"))
		return piece->is_unlisted ? NULL : origin_by_reference(image, piece);
	const char *region = strstr(name, "._omp_fn.") ?: strstr(name, ".omp_outlined");
	return region ? origin_named(image, piece, name, region - name) : NULL;
}

const struct symbol *symbol_origin(struct image *image, const struct symbol *symbol)
{
	const struct symbol *origin;
	for (int depth = 0; depth < DEEPEST_NESTING && (origin = direct_origin(image, symbol)); depth++)
		symbol = origin;
	return symbol;
}
