#include "binary/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#include "base/memory.h"
#include "base/scope.h"
#include "base/text.h"
#include "base/vec.h"

// Back references can double a name with every few letters, so a short symbol may stand for terabytes.
enum { LONGEST_NAME = 1 << 20 };

struct output {
	VEC(char) text;
	jmp_buf too_long;
};

// libiberty's callback demanglers cannot be told to stop, but keep their state on the stack.
static void append(const char *piece, size_t length, void *context)
{
	struct output *output = context;
	if (length > LONGEST_NAME - output->text.count)
		longjmp(output->too_long, 1);
	for (size_t i = 0; i < length; i++)
		vec_push(&output->text, piece[i]);
}

// Rust goes first, since its older names are also valid C++.
static bool write_rust_or_cpp(const char *name, int options, struct output *output)
{
	if (setjmp(output->too_long))
		return false;
	if (rust_demangle_callback(name, options, append, output))
		return true;
	output->text.count = 0;
	return cplus_demangle_v3_callback(name, options, append, output);
}

static char *demangle_rust_or_cpp(const char *name, int options)
{
	struct output output = { 0 };
	bool is_whole = write_rust_or_cpp(name, options, &output) && output.text.count;
	char *demangled = is_whole ? estrndup(output.text.items, output.text.count) : NULL;
	vec_free(&output.text);
	return demangled;
}

// Fortran names are lower case, so an upper-case separator is unambiguous.
static char *demangle_fortran(const char *name)
{
	static const struct {
		const char *prefix, *separator;
	} compilers[] = { { "__", "_MOD_" }, { "_QM", "P" } }; // gfortran, flang
	for (size_t i = 0; i < COUNT_OF(compilers); i++) {
		if (!starts_with(name, compilers[i].prefix))
			continue;
		const char *module = name + strlen(compilers[i].prefix);
		const char *separator = strstr(module, compilers[i].separator);
		if (separator && separator > module)
			return eformat("%.*s::%s", (int)(separator - module), module,
				       separator + strlen(compilers[i].separator));
	}
	const char *intel = strstr(name, "_mp_");
	if (intel && intel > name && name[0] != '_' && strlen(intel) > 5 && ends_with(name, "_"))
		return eformat("%.*s::%.*s", (int)(intel - name), name, (int)strlen(intel) - 5, intel + 4);
	return NULL;
}

char *demangle(const char *symbol, enum demangle_detail detail)
{
	scoped(mem) char *name = estrndup(symbol, strcspn(symbol, "@"));
	int options = DMGL_ANSI | (detail == DEMANGLE_PARAMETERS ? DMGL_PARAMS | DMGL_RET_DROP : 0);
	char *demangled;
	if (starts_with(name, "_Z") || starts_with(name, "_R"))
		demangled = demangle_rust_or_cpp(name, options);
	else if (starts_with(name, "_D"))
		demangled = cplus_demangle(name, options | DMGL_DLANG);
	else
		demangled = demangle_fortran(name);
	return demangled ? demangled : take(name);
}

// Past the bracket that closes one which is open at `at`.
static const char *close_bracket(const char *at)
{
	for (int depth = 1; depth && *at; at++)
		depth += (*at == '<') - (*at == '>' && at[-1] != '-');
	return at;
}

char *name_without_types(const char *name)
{
	char *bare = estrdup(name), *end = bare;
	bool is_qualified = *name == '<';
	for (const char *at = name + is_qualified; *at;) {
		bool starts_word = at == name || at[-1] == ':' || at[-1] == ' ';
		if (starts_word && (starts_with(at, "operator<") || starts_with(at, "operator>"))) {
			size_t length = strlen("operator") + strspn(at + strlen("operator"), "<=>");
			end = mempcpy(end, at, length);
			at += length;
		} else if (is_qualified && (*at == '>' || starts_with(at, " as "))) {
			at = close_bracket(at);
			is_qualified = false;
		} else if (*at == '<' || starts_with(at, "::<") || starts_with(at, " <")) {
			at = close_bracket(strchr(at, '<') + 1);
		} else {
			*end++ = *at++;
		}
	}
	*end = '\0';
	return bare;
}
