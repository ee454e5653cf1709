#include "binary/symbols.h"

#include <string.h>
#include <sys/param.h>

#include "base/invariant.h"
#include "base/log.h"
#include "base/search.h"
#include "base/text.h"
#include "base/thread.h"
#include "binary/embedded_symbols.h"
#include "binary/go_table.h"
#include "binary/loaded.h"

struct name {
	uint64_t address, size, section_end;
	const char *text, *file;
	size_t length;
	bool untyped, ifunc, local, weak;
};

typedef VEC(struct name) names_t;

static bool may_be_code(const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	return (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) &&
	       symbol->st_shndx != SHN_UNDEF;
}

// Unless it lies outside the code of `size` bytes from `start`.
static void add_name(names_t *names, const GElf_Sym *symbol, const char *text, const char *file,
		     uint64_t start, uint64_t size)
{
	if (*text && symbol->st_value - start < size)
		vec_push(names, { symbol->st_value, symbol->st_size, start + size, text, file, strlen(text),
				  GELF_ST_TYPE(symbol->st_info) == STT_NOTYPE,
				  GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC,
				  GELF_ST_BIND(symbol->st_info) == STB_LOCAL,
				  GELF_ST_BIND(symbol->st_info) == STB_WEAK });
}

static void read_exports(const struct image *image, names_t *names)
{
	struct symbol_table exports = image_exports(image);
	for (size_t i = 0; i < exports.count; i++) {
		GElf_Sym symbol;
		const char *name = symbol_table_get(&exports, i, &symbol);
		vec_each (segment, &image->segments)
			if (segment->executable && may_be_code(&symbol))
				add_name(names, &symbol, name, NULL, segment->address, segment->file_size);
	}
}

static bool read_table(Elf *elf, const char *section_name, names_t *names, strings_t *files)
{
	struct symbol_table table = elf_symbol_table(elf, section_name);
	// A file's static symbols follow it, and gold puts all hidden ones after the last.
	const char *file = NULL;
	for (size_t i = 0; i < table.count; i++) {
		Elf64_Sym symbol;
		GElf_Shdr home;
		const char *name = symbol_table_get(&table, i, &symbol);
		if (GELF_ST_TYPE(symbol.st_info) == STT_FILE)
			file = *vec_push(files, estrdup(base_name(name)));
		else if (may_be_code(&symbol) && gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &home) &&
			 home.sh_flags & SHF_EXECINSTR)
			add_name(names, &symbol, name, GELF_ST_VISIBILITY(symbol.st_other) ? NULL : file,
				 home.sh_addr, home.sh_size);
	}
	return table.symbols;
}

static bool read_go_table(struct image *image, names_t *names)
{
	const struct go_table *table = image_go_table(image);
	struct address_range extent;
	const char *name;
	for (size_t i = 0; table && (name = go_function_numbered(table, i, &extent)); i++) {
		GElf_Sym symbol = { .st_info = GELF_ST_INFO(STB_GLOBAL, STT_FUNC),
				    .st_value = extent.start,
				    .st_size = extent.end - extent.start };
		if (image_bytes_at(image, extent.start, symbol.st_size))
			add_name(names, &symbol, name, NULL, extent.start, symbol.st_size);
	}
	return table;
}

// Of several names for one address, the one that its callers most likely wrote comes first.
static int by_merit(const void *left, const void *right)
{
	const struct name *a = left, *b = right;
	return ORDER(a->ifunc, b->ifunc)                                       ?:
	       ORDER(a->local, b->local)                                       ?:
	       ORDER(!!strchr(a->text, '@'), !!strchr(b->text, '@'))           ?:
	       ORDER(strspn(a->text, "_"), strspn(b->text, "_"))               ?:
	       ORDER(!strcmp(a->text, "cfree"), !strcmp(b->text, "cfree"))     ?:
	       ORDER(a->length, b->length)                         ?:
										 strcmp(a->text, b->text);
}

// Labels follow the functions. Addresses have at most 56 bits in any file that loads.
static uint64_t place_of(const struct name *name)
{
	return name->address | (uint64_t)name->untyped << 63;
}

// By radix, since a program may be waiting, and qsort() would take most of the time that reading symbols
// does.
static void sort_names(names_t *names)
{
	enum { BITS = 11, DIGITS = 1 << BITS };
	uint64_t varying = 0;
	vec_each (name, names)
		varying |= place_of(name) ^ place_of(names->items);
	scoped(mem) struct name *spare = erealloc(NULL, names->count + 1, sizeof(*spare));
	for (int shift = 0; shift < 64; shift += BITS) {
		if (!((varying >> shift) % DIGITS))
			continue;
		uint32_t starts[DIGITS + 1] = { 0 };
		vec_each (name, names)
			starts[(place_of(name) >> shift) % DIGITS + 1]++;
		for (int digit = 0; digit < DIGITS; digit++)
			starts[digit + 1] += starts[digit];
		vec_each (name, names)
			spare[starts[(place_of(name) >> shift) % DIGITS]++] = *name;
		struct name *sorted = spare;
		spare = names->items;
		names->items = sorted;
		names->capacity = names->count;
	}
}

// Libraries give one function several names in these ways. C++ and Fortran's modules only seem to.
static bool is_alias(const struct name *name)
{
	bool is_mangled =
		starts_with(name->text, "_Z") || (name->text[0] == '_' && strstr(name->text, "_MOD_"));
	return !is_mangled && (name->weak || name->text[0] == '_' || strchr(name->text, '@'));
}

static void group_by_address(struct symbols *symbols, names_t *names)
{
	const char **pool = symbols->name_pool = ecalloc(names->count, sizeof(*pool));
	for (size_t first = 0, next; first < names->count; first = next) {
		struct name *best = &names->items[first];
		for (next = first + 1;
		     next < names->count && place_of(&names->items[next]) == place_of(best);)
			next++;
		qsort(best, next - first, sizeof(*best), by_merit);
		struct symbol symbol = { .address = best->address,
					 .names = pool,
					 .file = best->local && best->file && *best->file ? best->file : NULL,
					 .is_local = best->local,
					 .is_unlisted = best->untyped,
					 .resolver_only = best->ifunc };
		uint64_t size = 0;
		for (const struct name *name = best; name < names->items + next; name++) {
			size = MAX(size, name->size);
			symbol.has_aliases |= name->untyped || is_alias(name);
			if (name->ifunc == best->ifunc && (name == best || strcmp(name->text, pool[-1]) != 0))
				*pool++ = name->text;
		}
		// Assembly often gives no size: such a function reaches to the next.
		uint64_t end = best->section_end;
		if (!size && next < names->count && !names->items[next].untyped)
			end = MIN(end, names->items[next].address);
		symbol.is_unsized = !size;
		symbol.size = MIN(MIN(size ? size : UINT32_MAX, end - best->address), UINT32_MAX);
		symbol.name_count = pool - symbol.names;
		vec_push(best->untyped ? &symbols->labels : &symbols->functions, symbol);
	}
}

// They must outlast the file, which may change even now.
static char *copy_texts(names_t *names)
{
	size_t size = 0;
	vec_each (name, names)
		size += name->length;
	char *pool = ecalloc(size + names->count, 1), *next = pool;
	vec_each (name, names) {
		name->text = memcpy(next, name->text, name->length);
		next += name->length + 1;
	}
	return pool;
}

static struct symbols *read_symbols(struct image *image)
{
	struct symbols *symbols = ecalloc(1, sizeof(*symbols));
	scoped(vec) names_t names = { 0 };
	scoped(elf_file) struct elf_file embedded = { 0 };
	if (!read_table(image->elf, ".symtab", &names, &symbols->files) &&
	    !read_table(image_debug_elf(image), ".symtab", &names, &symbols->files)) {
		embedded_symbols_open(image->elf, &embedded);
		symbols->stripped = !read_table(embedded.elf, ".symtab", &names, &symbols->files) &&
				    !read_go_table(image, &names);
	}
	if (!read_table(image->elf, ".dynsym", &names, &symbols->files))
		read_exports(image, &names);
	symbols->text_pool = copy_texts(&names);
	if (!image_is_intact(image))
		names.count = 0;
	sort_names(&names);
	group_by_address(symbols, &names);
	for (size_t i = 1; i < symbols->functions.count; i++)
		INVARIANT(symbols->functions.items[i - 1].address < symbols->functions.items[i].address);
	LOG("binary", "%s names %zu functions%s", image->path, symbols->functions.count,
	    symbols->stripped ? ", and is stripped" : "");
	return symbols;
}

const struct symbols *image_symbols(struct image *image)
{
	const struct symbols *known = __atomic_load_n(&image->symbols, __ATOMIC_ACQUIRE);
	if (known)
		return known;
	LOCKED(&image->symbols_lock);
	if (!image->symbols)
		__atomic_store_n(&image->symbols, read_symbols(image), __ATOMIC_RELEASE);
	return image->symbols;
}

const struct symbol *image_symbol_at(struct image *image, uint64_t address)
{
	const struct symbols *symbols = image_symbols(image);
	size_t begun =
		COUNT_LEADING(i, symbols->functions.count, symbols->functions.items[i].address <= address);
	const struct symbol *symbol = begun ? &symbols->functions.items[begun - 1] : NULL;
	return symbol && address - symbol->address < symbol->size ? symbol : NULL;
}

const struct symbol *image_symbol_named(struct image *image, const char *name)
{
	const struct symbols *symbols = image_symbols(image);
	vec_each (symbol, &symbols->functions)
		for (uint32_t i = 0; i < symbol->name_count && !symbol->resolver_only; i++)
			if (!strcmp(symbol->names[i], name))
				return symbol;
	return NULL;
}
