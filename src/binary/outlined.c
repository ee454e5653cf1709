#include "binary/outlined.h"

#include <string.h>

#include "base/text.h"

enum {
	NEIGHBOURS = 64, // a region is emitted close to the function that starts it
	DEEPEST_NESTING = 8,
};

// gcc's f._omp_fn.0 and f.cold, and newer clang's f.omp_outlined. Static functions share names, so the
// nearest wins; for a cold path, which lies far away, only a name that is unique will do.
static const struct symbol *origin_by_name(struct image *image, const struct symbol *piece, size_t length,
					   bool must_be_unique)
{
	const struct symbol *found = NULL;
	vec_each (symbol, &image_symbols(image)->functions)
		for (uint32_t i = 0; i < symbol->name_count; i++) {
			if (strncmp(symbol->names[i], piece->names[0], length) != 0 ||
			    symbol->names[i][length])
				continue;
			if (found && found != symbol && must_be_unique)
				return NULL;
			if (!found || labs(symbol - piece) < labs(found - piece))
				found = symbol;
		}
	return found;
}

// Whether the code loads the address: by lea from rip, or as a constant.
static bool takes_address(struct image *image, const struct symbol *code, uint64_t address)
{
	const uint8_t *bytes = image_bytes_at(image, code->address, code->size);
	for (size_t at = 2; bytes && at + sizeof(int32_t) <= code->size; at++) {
		int32_t field;
		memcpy(&field, bytes + at, sizeof(field));
		bool is_lea = bytes[at - 2] == 0x8d && (bytes[at - 1] & 0xc7) == 0x05;
		bool is_mov = (bytes[at - 1] & 0xf8) == 0xb8;
		if (is_lea ? code->address + at + sizeof(field) + field == address
			   : is_mov && (uint32_t)field == address)
			return true;
	}
	return false;
}

// For pieces whose name tells nothing, or whose function was inlined away.
static const struct symbol *origin_by_reference(struct image *image, const struct symbol *piece)
{
	const struct symbols *symbols = image_symbols(image);
	size_t index = piece - symbols->functions.items;
	for (size_t distance = 1; distance <= NEIGHBOURS; distance++) {
		if (distance <= index && takes_address(image, piece - distance, piece->address))
			return piece - distance;
		if (index + distance < symbols->functions.count &&
		    takes_address(image, piece + distance, piece->address))
			return piece + distance;
	}
	return NULL;
}

static const struct symbol *direct_origin(struct image *image, const struct symbol *piece)
{
	const char *name = piece->names[0], *cold = strstr(name, ".cold");
	if (cold)
		return origin_by_name(image, piece, cold - name, true);
	const char *region = strstr(name, "._omp_fn.") ?: strstr(name, ".omp_outlined");
	if (!region && !starts_with(name, ".omp_task_entry."))
		return NULL;
	return (region ? origin_by_name(image, piece, region - name, false) : NULL)
		       ?: origin_by_reference(image, piece);
}

const struct symbol *symbol_origin(struct image *image, const struct symbol *symbol)
{
	const struct symbol *origin;
	for (int depth = 0; depth < DEEPEST_NESTING && (origin = direct_origin(image, symbol)); depth++)
		symbol = origin;
	return symbol;
}
