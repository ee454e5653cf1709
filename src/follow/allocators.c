#include "follow/allocators.h"

#include <string.h>

#include "base/text.h"
#include "binary/loaded.h"
#include "binary/symbols.h"

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

// clang-format off
static const struct {
	union allocator_call call;
	const char *const *names;
} signatures[] = {
	{ {{ ALLOCATES, 0, NO_ARGUMENT }},
	  NAMES("malloc", "valloc", "pvalloc", "mallocx", "zalloc", "malloc_small", "zalloc_small", "malloc_aligned",
		"zalloc_aligned", "malloc_skip_new_handler", "new", "new_nothrow", "new_aligned", "new_aligned_nothrow") },
	{ {{ ALLOCATES, 0, 1 }}, NAMES("calloc", "calloc_aligned", "mallocn", "new_n") },
	{ {{ ALLOCATES, 1, NO_ARGUMENT }}, NAMES("memalign", "aligned_alloc") },
	{ {{ ALLOCATES, 2, NO_ARGUMENT, true }}, NAMES("posix_memalign") },
	{ {{ REALLOCATES, 1, NO_ARGUMENT }}, NAMES("realloc", "rallocx", "rezalloc", "realloc_aligned", "new_realloc") },
	{ {{ REALLOCATES, 1, 2 }}, NAMES("reallocarray", "reallocn", "recalloc", "new_reallocn") },
	{ {{ FREES, NO_ARGUMENT, NO_ARGUMENT }},
	  NAMES("free", "cfree", "free_sized", "free_aligned_sized", "dallocx", "sdallocx", "free_size",
		"free_aligned", "free_size_aligned") },
	{ {{ MAPS, 1, NO_ARGUMENT }}, NAMES("mmap", "mmap64") },
	{ {{ REMAPS, 2, NO_ARGUMENT }}, NAMES("mremap") },
	{ {{ UNMAPS, 1, NO_ARGUMENT }}, NAMES("munmap") },
};

// jemalloc's, as it is built for C and for Rust; tcmalloc's; mimalloc's.
static const char *const prefixes[] = { "je_", "_rjem_", "tc_", "mi_" };
// Without a prefix, other programs use the rest of the names for something else.
static const char *const standard_names[] = {
	"malloc", "calloc", "realloc", "reallocarray", "memalign", "aligned_alloc", "posix_memalign", "valloc", "pvalloc",
	"free", "cfree", "free_sized", "free_aligned_sized", "*allocx", "mmap*", "mremap", "munmap", NULL
};

static const char *const allocator_modules[] = { "libjemalloc*", "libtcmalloc*", "libmimalloc*", NULL };
// These take memory for whoever called them.
static const char *const serving_modules[] = {
	"libc.so*", "libc-2.*", "ld-musl*", "libstdc++*", "libc++*", "libgfortran*", NULL
};
static const char *const serving_functions[] = {
	"x[mc]alloc", "xrealloc", "xreallocarray", "x[mc]allocarray", "xstrdup", "xstrndup", "xmemdup", "strdup", "strndup",
	"__strdup", "__libc_*alloc", "__libc_memalign", "__posix_memalign", "__mmap*", "_obstack_*", "g_*alloc*",
	// C++: operator new, and all of std and __gnu_cxx
	"_Zn[wa]m*", "_ZNSt*", "_ZNKSt*", "_ZNS[abs]*", "_ZSt*", "_ZN9__gnu_cxx*",
	// Rust: the global allocator, and the crates alloc and hashbrown
	"*__rust_*alloc*", "*__rdl_*alloc*", "*__rg_*alloc*", "_ZN5alloc*", "_ZN[0-9]*_$LT$alloc..*", "_ZN[0-9]*as$u20$alloc..*",
	"_ZN9hashbrown*", "_R*_5alloc[0-9]*", "_R*_9hashbrown[0-9]*", "_gfortran_*", "_gfortrani_*", NULL
};
// In a static program, where the module does not tell.
static const char *const mapping_functions[] = {
	"sysmalloc*", "*new_heap*", "_int_malloc", "*pages_map*", "*pages_commit*", "*pages_purge*", "je_*", "_rjem_*",
	"mi_*", "_mi_*", "unix_mmap*", "*TCMalloc_*", "*tcmalloc*", "*SysAllocator*", "alloc_meta", "alloc_group", "__malloc_alloc_meta",
	"__libc_malloc_impl", "allocate_stack", "*pthread_create*", NULL
};
// clang-format on

static bool find_signature(const char *name, union allocator_call *call)
{
	const char *stem = name;
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		stem = starts_with(name, prefixes[i]) ? name + strlen(prefixes[i]) : stem;
	for (size_t i = 0; i < COUNT_OF(signatures); i++)
		for (const char *const *known = signatures[i].names; *known; known++)
			if (**known == *stem && !strcmp(*known, stem)) {
				*call = signatures[i].call;
				return stem != name || matches_any(name, standard_names);
			}
	return false;
}

// The global new and delete, but for the forms that place an object or take an arena.
static bool find_operator(const char *name, union allocator_call *call)
{
	bool is_new = starts_with(name, "_Znwm") || starts_with(name, "_Znam");
	if (!is_new && !starts_with(name, "_ZdlPv") && !starts_with(name, "_ZdaPv"))
		return false;
	const char *rest = name + (is_new ? 5 : 6);
	rest += !is_new && *rest == 'm';
	find_signature(is_new ? "malloc" : "free", call);
	return matches_any(rest,
			   NAMES("", "St11align_val_t", "RKSt9nothrow_t", "St11align_val_tRKSt9nothrow_t"));
}

static const char *const leading_names[] = { "malloc",    "je_malloc", "_rjem_malloc",
					     "tc_malloc", "mi_malloc", NULL };

bool may_hold_allocator(const struct image *image)
{
	uint64_t size;
	for (const char *const *name = leading_names; *name; name++)
		if (image_section_holds(image, ".dynstr", *name) && image_export_named(image, *name, &size))
			return true;
	// An import is there as malloc@GLIBC_2.2.5, and `malloc` may be stored as the end of a longer name.
	return image_section_holds(image, ".strtab", "mallocx") ||
	       image_section_holds(image, ".strtab", "mi_malloc") ||
	       (!elf_section_named(image->elf, ".gnu.version_r") &&
		image_section_holds(image, ".strtab", "malloc"));
}

struct finding {
	struct allocator_entry entry;
	bool is_operator;
};

struct findings {
	VEC(struct finding) list;
	bool has_allocator, has_c_library;
};

static void consider(struct findings *findings, const char *name, uint64_t address, uint64_t size)
{
	struct finding finding = { { { address, address + size } } };
	findings->has_c_library |= !strcmp(name, "_int_malloc") || !strcmp(name, "__libc_malloc_impl");
	finding.is_operator = find_operator(name, &finding.entry.call);
	if (!size || !(finding.is_operator || find_signature(name, &finding.entry.call)))
		return;
	findings->has_allocator |= matches_any(name, leading_names);
	vec_push(&findings->list, finding);
}

// A library's debug file takes long to read, and adds nothing.
static void consider_all(struct findings *findings, struct image *image)
{
	struct symbol_table exports = image_exports(image);
	for (size_t i = 0; i < exports.count; i++) {
		Elf64_Sym symbol;
		const char *name = symbol_table_get(&exports, i, &symbol);
		if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
			consider(findings, name, symbol.st_value, symbol.st_size);
	}
	if (findings->has_allocator && !elf_section_named(image->elf, ".symtab"))
		return;
	vec_each (symbol, &image_symbols(image)->functions)
		for (uint32_t i = 0; i < symbol->name_count && !symbol->resolver_only; i++)
			consider(findings, symbol->names[i], symbol->address, symbol->size);
}

allocator_entries_t allocator_entries(struct image *image)
{
	struct findings findings = { 0 };
	consider_all(&findings, image);
	allocator_entries_t entries = { 0 };
	scoped(map) struct map seen = { 0 };
	vec_each (finding, &findings.list)
		if (findings.has_allocator && !(finding->is_operator && findings.has_c_library) &&
		    !map_insert(&seen, finding->entry.function.start)->number++)
			vec_push(&entries, finding->entry);
	vec_free(&findings.list);
	return entries;
}

bool is_allocator_frame(const char *module, const char *function)
{
	union allocator_call call;
	return matches_any(module, allocator_modules) || matches_any(module, serving_modules) ||
	       find_signature(function, &call) || matches_any(function, serving_functions);
}

bool maps_for_allocator(const char *module, const char *function)
{
	union allocator_call call;
	if (find_signature(function, &call) && call.action < MAPS)
		return true;
	return matches_any(module, allocator_modules) || matches_any(function, mapping_functions) ||
	       matches_any(module, NAMES("libc.so*", "libc-2.*", "libpthread[.-]*", "ld-musl*"));
}
