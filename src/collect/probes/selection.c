#include "collect/probes/selection.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

#include "base/suggest.h"
#include "base/text.h"
#include "base/thread.h"
#include "binary/demangle.h"
#include "patch/runtime.h"

enum { MOST_COMPLAINTS = 10 };

// Left alone unless a pattern asks for them.
// clang-format off
static const char *const runtimes[] = {
	// C
	"libc.so*", "libc-2.*", "ld-musl*", "libm.so*", "libm-2.*", "libmvec*", "libdl[.-]*", "librt[.-]*", "libpthread[.-]*",
	"libutil[.-]*", "libresolv[.-]*", "libanl[.-]*", "libnss_*", "libgcc_s*", "libatomic.*", "libunwind*",
	"lib[atl]san.*", "libubsan.*", "libclang_rt.*", "libsde.so*", "libpapi.so*", "libpfm.so*",
	// C++, Fortran and OpenMP
	"libstdc++*", "libc++*", "libgfortran*", "libquadmath*", "libflang*", "libifcore*", "libifport*", "libimf*",
	"libintlc*", "libsvml*", "libgomp*", "libomp*", "libiomp*", "libnvomp*",
	// MPI
	"libmpi[._0-9]*", "libmpich*", "libmpifort*", "libmpicxx*", "libopen-pal*", "libopen-rte*", "libpmi*", "libprrte*",
	"mca_*", "libmca_*", "libuc[mpst].*", "libuct_*", "libfabric*", "libpsm*", "libibverbs*", "librdmacm*",
	"libhwloc*", "hwloc_*", "libevent_core*", "libevent_pthreads*",
	// The JVM
	"libjvm.so", "libjli.so", "libjava.so", "libjimage.so", "libzip.so", "libnio.so", "libnet.so", "libjsvml.so",
	"libverify.so",
	// Devices
	"libOpenCL*", "libpocl*", "libLLVM*", "libclang-cpp*", "libMesaOpenCL*", "libRusticl*", "libigdrcl*", "libintelocl*",
	"libze_*", "libamdocl*", "libamdhip*", "libhsa*", "libcuda.*", "libcudart*", "libcupti*", "libnv*", "libz3.so*",
	// Java's bindings to them, which only pass on calls that are recorded anyway
	"liblwjgl*", "libJOCL*", "libJCuda*", "libtornado-*", "libaparapi*", NULL,
};
// clang-format on

// A single colon ends the module, unless it is within a C++ name, as in f[abi:cxx11].
static const char *find_module_end(const char *text)
{
	for (const char *at = text; *at && *at != '(' && !starts_with(at, "[abi:"); at++) {
		if (starts_with(at, "::"))
			return NULL;
		if (*at == ':')
			return at;
	}
	return NULL;
}

static void index_by_start(struct pattern_set *set, struct pattern *pattern)
{
	size_t length = pattern->group ? 0 : MIN(strcspn(pattern->name, "*?[\\"), 63);
	struct map_entry *chain = map_insert(&set->by_start, hash_bytes(pattern->name, length));
	pattern->same_start = chain->pointer;
	chain->pointer = pattern;
	set->start_lengths |= 1ULL << length;
}

static struct error *parse_patterns(struct pattern_set *set, const strings_t *texts)
{
	vec_reserve(&set->patterns, texts->count);
	vec_each (text, texts) {
		const char *colon = find_module_end(*text);
		struct pattern *pattern =
			vec_push(&set->patterns, { .text = *text, .name = colon ? colon + 1 : *text });
		pattern->module = colon ? estrndup(*text, colon - *text) : NULL;
		if (!*pattern->name || colon == *text)
			return error_new("'%s' is not a pattern such as 'solve*', 'libm.so*:exp' or @blas",
					 *text);
		if (pattern->name[0] == '@')
			TRY(group_find(pattern->name, &pattern->group));
		if (pattern->group || strpbrk(pattern->name, "*?["))
			index_by_start(set, pattern);
		struct map_entry *chain = map_insert(&set->by_name, hash_text(pattern->name));
		pattern->same_name = chain->pointer;
		chain->pointer = pattern;
	}
	return NULL;
}

struct error *selection_init(struct selection *selection, const struct record_options *options)
{
	*selection = (struct selection){ 0 };
	TRY(parse_patterns(&selection->includes, &options->includes));
	return parse_patterns(&selection->excludes, &options->excludes);
}

static void drop_patterns(struct pattern_set *set)
{
	vec_each (pattern, &set->patterns)
		free(pattern->module);
	vec_free(&set->patterns);
	drop_map(&set->by_start);
	drop_map(&set->by_name);
}

void drop_selection(struct selection *selection)
{
	drop_patterns(&selection->includes);
	drop_patterns(&selection->excludes);
	vec_free(&selection->seen);
}

bool selection_is_empty(const struct selection *selection)
{
	vec_each (pattern, &selection->excludes.patterns)
		if (!strcmp(pattern->text, "*"))
			return true;
	return false;
}

// libz.so.1 and libz name the file libz.so.1.2.13.
static bool module_matches(const char *glob, const struct image *image)
{
	if (strchr(glob, '/'))
		return !fnmatch(glob, image->path, 0);
	return !fnmatch(glob, image->name, 0) ||
	       (starts_with(image->name, glob) && image->name[strlen(glob)] == '.');
}

// A pattern that starts with a wildcard is not asking for the runtimes.
static bool reaches(const struct selection *selection, const struct pattern_set *set,
		    const struct pattern *pattern)
{
	if (pattern->module)
		return module_matches(pattern->module, selection->image);
	return !selection->is_runtime || set == &selection->excludes || !strchr("*?", pattern->name[0]);
}

static bool is_pocl_kernel(struct image *image)
{
	const struct symbols *symbols = image_symbols(image);
	vec_each (symbol, &symbols->functions)
		if (starts_with(symbol->names[0], "_pocl_kernel_"))
			return true;
	return false;
}

static bool is_runtime(const struct image *image)
{
	return matches_any(image->name, runtimes) || strstr(image->path, "/gconv/") ||
	       strstr(image->path, "/pocl/");
}

static bool is_off_limits(const struct image *image)
{
	return is_dynamic_loader(image) || strstr(image->path, "/lib/tare/");
}

bool selection_may_choose(const struct selection *selection, const struct image *image)
{
	return !is_off_limits(image) && !selection_is_empty(selection) &&
	       (selection->includes.patterns.count || !is_runtime(image));
}

static bool enter(struct selection *selection, struct image *image)
{
	vec_push(&selection->seen, image);
	selection->image = image;
	selection->is_runtime = is_runtime(image) || is_pocl_kernel(image);
	vec_each (pattern, &selection->includes.patterns)
		if (reaches(selection, &selection->includes, pattern))
			return true;
	return !selection->includes.patterns.count && !selection->is_runtime;
}

static bool match_literally(struct selection *selection, struct pattern_set *set, const char *spelling)
{
	bool any = false;
	for (struct pattern *pattern = map_pointer(&set->by_name, hash_text(spelling)); pattern;
	     pattern = pattern->same_name)
		if (!strcmp(pattern->name, spelling) && reaches(selection, set, pattern))
			any = pattern->matched = true;
	return any;
}

static bool match_spelling(struct selection *selection, struct pattern_set *set, const char *spelling)
{
	bool any = match_literally(selection, set, spelling);
	size_t longest = strlen(spelling);
	for (uint64_t lengths = set->start_lengths; lengths; lengths &= lengths - 1) {
		size_t length = __builtin_ctzll(lengths);
		if (length > longest)
			break;
		for (struct pattern *pattern = map_pointer(&set->by_start, hash_bytes(spelling, length));
		     pattern; pattern = pattern->same_start)
			if ((pattern->group ? pattern->group->contains(spelling)
					    : !fnmatch(pattern->name, spelling, 0)) &&
			    reaches(selection, set, pattern))
				any = pattern->matched = true;
	}
	return any;
}

// Cuts the arguments off the end of f<int>.
static void drop_template_arguments(char *name)
{
	int depth = 0;
	for (size_t i = strlen(name); i-- && (depth || name[i] == '>');) {
		depth += (name[i] == '>') - (name[i] == '<');
		if (!depth)
			name[i] = '\0';
		if (!depth)
			return;
	}
}

// With or without its namespaces.
static bool match_tails(struct selection *selection, struct pattern_set *set, const char *name)
{
	bool any = false;
	for (const char *tail = name; tail; tail = strstr(tail, "::") ? strstr(tail, "::") + 2 : NULL)
		any |= match_literally(selection, set, tail);
	return any;
}

// A name also goes by what the compiler made it from: solve for solve_, solve.part.0 or ns::solve<int>(int).
// `full` is NULL unless it was mangled. Spoils `name`, which has no parameters.
static bool match_demangled(struct selection *selection, struct pattern_set *set, char *name,
			    const char *full)
{
	bool any = match_spelling(selection, set, name);
	if (full && strchr(name, '<')) {
		scoped(mem) char *bare = name_without_types(name);
		any |= match_spelling(selection, set, bare);
		any |= match_tails(selection, set, bare);
	}
	if (full) {
		any |= match_spelling(selection, set, full);
		drop_template_arguments(name);
	} else {
		name[strcspn(name, ".")] = '\0';
		if (ends_with(name, "_"))
			name[strlen(name) - 1] = '\0';
	}
	return match_tails(selection, set, name) || any;
}

static bool match_name(struct selection *selection, struct pattern_set *set, const char *linker_name)
{
	scoped(mem) char *name = demangle(linker_name, DEMANGLE_NAME_ONLY);
	if (!strcmp(name, linker_name))
		return match_demangled(selection, set, name, NULL);
	scoped(mem) char *full = demangle(linker_name, DEMANGLE_PARAMETERS);
	bool any = match_spelling(selection, set, linker_name);
	return match_demangled(selection, set, name, full) || any;
}

// The last pair of parentheses, as in operator()(int) const.
static void drop_parameters(char *name)
{
	int depth = 0;
	for (char *at = strrchr(name, ')'); at && at > name; at--)
		if (!(depth += (*at == ')') - (*at == '('))) {
			*at = '\0';
			return;
		}
}

// As a profile shows it: perhaps several that were folded into one, or a copy, such as f [inlined].
static bool match_shown(struct selection *selection, struct pattern_set *set, const char *shown)
{
	bool any = match_spelling(selection, set, shown);
	vec_each (pattern, &set->patterns) // An event such as cycles:u is no module and function.
		any |= pattern->module && !strcmp(pattern->text, shown);
	for (const char *part = shown, *end; !any && *part; part = *end ? end + strlen(" | ") : end) {
		end = strstr(part, " | ") ?: strchr(part, '\0');
		scoped(mem) char *full = estrndup(part, end - part);
		if (ends_with(full, " [inlined]"))
			*strrchr(full, ' ') = '\0';
		scoped(mem) char *name = estrdup(full);
		drop_parameters(name);
		any = match_demangled(selection, set, name, strpbrk(full, "(:") ? full : NULL);
	}
	return any;
}

bool selection_keeps(struct selection *selection, const char *shown, const char *module, const char *path)
{
	struct image image = { .path = (char *)path, .name = module };
	selection->image = &image;
	bool is_kept = (!selection->includes.patterns.count ||
			match_shown(selection, &selection->includes, shown)) &&
		       !match_shown(selection, &selection->excludes, shown);
	selection->image = NULL;
	return is_kept;
}

static bool match_symbol(struct selection *selection, struct pattern_set *set, const struct symbol *symbol)
{
	if (!set->patterns.count)
		return false;
	if (symbol->resolver_only) {
		scoped(mem) char *name = symbol_display_name(symbol);
		return match_spelling(selection, set, name);
	}
	bool any = false;
	for (uint32_t i = 0; i < symbol->name_count; i++)
		any |= match_name(selection, set, symbol->names[i]);
	return any;
}

static bool wants(struct selection *selection, const struct symbol *symbol)
{
	bool included =
		!selection->includes.patterns.count || match_symbol(selection, &selection->includes, symbol);
	return !match_symbol(selection, &selection->excludes, symbol) && included;
}

bool *selection_choose(struct selection *selection, struct image *image)
{
	if (!selection_may_choose(selection, image))
		return NULL;
	const struct symbols *symbols = image_symbols(image);
	LOCKED(&selection->lock);
	if (!enter(selection, image))
		return NULL;
	bool *chosen = ecalloc(symbols->functions.count, sizeof(*chosen));
	vec_each (symbol, &symbols->functions)
		chosen[symbol - symbols->functions.items] = !is_fragment(symbol) && wants(selection, symbol);
	return chosen;
}

static char *complain(const struct selection *selection, const struct pattern *pattern, char flag)
{
	scoped(mem) char *stem = estrdup(pattern->name + strspn(pattern->name, "*"));
	stem[strcspn(stem, "*")] = '\0';
	struct suggester functions = { .wanted = stem }, modules = { .wanted = pattern->module };
	bool module_found = false;
	vec_each (image, &selection->seen) {
		if (pattern->module && !module_matches(pattern->module, *image)) {
			suggester_offer(&modules, (*image)->name);
			continue;
		}
		module_found = true;
		const struct symbols *symbols = image_symbols(*image);
		vec_each (symbol, &symbols->functions) {
			scoped(mem) char *name = demangle(symbol->names[0], DEMANGLE_NAME_ONLY);
			if (symbol->resolver_only && !strcmp(name, pattern->name))
				return eformat("-%c '%s' matches no function: it is an ifunc, whose variants "
					       "have names of their own; try '%s:*%s*'",
					       flag, pattern->text, (*image)->name, name);
			if (!pattern->group && !symbol->resolver_only && !is_fragment(symbol))
				suggester_offer(&functions, name);
		}
	}
	if (pattern->module && !module_found)
		return eformat("-%c '%s' matches no module%s", flag, pattern->text, suggester_text(&modules));
	return eformat("-%c '%s' matches no function%s", flag, pattern->text,
		       functions.count ? suggester_text(&functions)
				       : "; it may be inlined or stripped: see 'tare list functions'");
}

strings_t selection_complaints(const struct selection *selection, bool has_seen_all)
{
	strings_t complaints = { 0 };
	size_t unmatched = 0;
	vec_each (pattern, &selection->includes.patterns)
		if (!pattern->matched && ++unmatched <= MOST_COMPLAINTS)
			vec_push(&complaints, complain(selection, pattern, 'f'));
	vec_each (pattern, &selection->excludes.patterns)
		if (has_seen_all && !pattern->matched && !selection_is_empty(selection) &&
		    ++unmatched <= MOST_COMPLAINTS)
			vec_push(&complaints, complain(selection, pattern, 'x'));
	if (unmatched > MOST_COMPLAINTS)
		vec_push(&complaints,
			 eformat("%zu more patterns match nothing", unmatched - MOST_COMPLAINTS));
	return complaints;
}
