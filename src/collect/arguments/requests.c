#include "collect/arguments/requests.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "binary/demangle.h"

enum { MOST_NUMBERED = 64 };

static const struct {
	const char *name;
	struct parameter type;
} types[] = {
	{ "int", { .kind = VALUE_SIGNED, 4 } },         { "long", { .kind = VALUE_SIGNED, 8 } },
	{ "float", { .kind = VALUE_FLOATING, 4 } },     { "double", { .kind = VALUE_FLOATING, 8 } },
	{ "int*", { .kind = VALUE_SIGNED, 4, 1 } },     { "long*", { .kind = VALUE_SIGNED, 8, 1 } },
	{ "float*", { .kind = VALUE_FLOATING, 4, 1 } }, { "double*", { .kind = VALUE_FLOATING, 8, 1 } },
	{ "string", { .kind = VALUE_TEXT, 8 } },
};

// Of `arg3`; 0 for any other name.
static unsigned number_in(const char *name)
{
	char *end = NULL;
	unsigned long number = starts_with(name, "arg") ? strtoul(name + strlen("arg"), &end, 10) : 0;
	return number && !*end && number <= MOST_NUMBERED ? number : 0;
}

struct error *request_parse(const char *text, struct argument_request *request)
{
	const char *colon = strrchr(text, ':');
	if (!colon || colon == text || colon[-1] == ':' || !colon[1])
		return error_new("--args takes FUNCTION:PARAMETER, such as solve:n or solve:arg2, not '%s'",
				 text);
	const char *slash = strchrnul(colon, '/');
	*request = (struct argument_request){ text, estrndup(text, colon - text),
					      estrndup(colon + 1, slash - colon - 1) };
	for (size_t i = 0; *slash && i < COUNT_OF(types); i++)
		if (!strcmp(slash + 1, types[i].name))
			request->type = types[i].type;
	if (*slash && (!request->type.kind || !number_in(request->parameter)))
		return error_new("--args %s: a type follows argN, and is int, long, float, double, one of "
				 "those with *, or string",
				 text);
	return NULL;
}

void drop_request(struct argument_request *request)
{
	free(request->function);
	free(request->parameter);
	error_free(request->refusal);
}

bool symbol_is_clone(const struct symbol *symbol)
{
	return strstr(symbol->names[0], ".isra.") || strstr(symbol->names[0], ".constprop.");
}

static bool is_named(const char *glob, const char *name)
{
	return !strcmp(glob, name) || !fnmatch(glob, name, 0);
}

// Demangling is slow, and the last word of a plain name is somewhere in the linker's.
static const char *telling_word(const char *glob)
{
	const char *colon = strrchr(glob, ':');
	return strpbrk(glob, "*?[(<~") || strstr(glob, "operator") ? "" : colon ? colon + 1 : glob;
}

bool request_matches(const struct argument_request *request, const struct symbol *symbol)
{
	static const char *const pieces[] = { "*.cold*", "*.part.*", "*._omp_fn.*", "*.omp_outlined*", NULL };
	const char *glob = request->function;
	for (uint32_t i = 0; i < symbol->name_count && !symbol->resolver_only; i++) {
		if (!strstr(symbol->names[i], telling_word(glob)) || matches_any(symbol->names[i], pieces))
			continue;
		scoped(mem) char *stem = estrndup(symbol->names[i], strcspn(symbol->names[i], ".@"));
		scoped(mem) char *name =
			demangle(stem, strchr(glob, '(') ? DEMANGLE_PARAMETERS : DEMANGLE_NAME_ONLY);
		scoped(mem) char *in_fortran = eformat("%s_", glob);
		if (is_named(glob, symbol->names[i]) || is_named(glob, name) || !strcmp(in_fortran, stem))
			return true;
	}
	return false;
}

static struct error *list_parameters(const struct argument_request *request, const parameters_t *parameters)
{
	scoped(mem) char *list = estrdup(parameters->count ? "" : "none");
	vec_each (parameter, parameters) {
		scoped(mem) char *before = list;
		list = eformat("%s%s%s (arg%td)", before, *before ? ", " : "", parameter->name ?: "?",
			       parameter - parameters->items + 1);
	}
	return error_new("it has no parameter '%s'; it has %s", request->parameter, list);
}

struct error *request_find(const struct argument_request *request, struct image *image,
			   const struct symbol *symbol, struct parameter *parameter)
{
	unsigned number = number_in(request->parameter);
	scoped(vec) parameters_t known = { 0 };
	if (request->type.kind ||
	    !image_parameters(image, symbol->address, symbol_is_clone(symbol), &known)) {
		if (!number)
			return error_new("%s has no debug information for it, so its parameters are arg1, "
					 "arg2 and so on",
					 image->name);
		if (symbol_is_clone(symbol))
			return error_new("the compiler has changed its parameters");
		*parameter =
			request->type.kind ? request->type : (struct parameter){ .kind = VALUE_SIGNED, 8 };
		parameter_place_plainly(parameter, number - 1);
		return NULL;
	}
	const struct parameter *found = number && number <= known.count ? &known.items[number - 1] : NULL;
	vec_each (candidate, &known)
		if (candidate->name && !strcmp(candidate->name, request->parameter))
			found = candidate;
	if (!found)
		return list_parameters(request, &known);
	if (found->kind == VALUE_OTHER)
		return error_new("%s is no number, string or pointer", request->parameter);
	if (found->how == PASSED_UNKNOWN || found->index >= MOST_NUMBERED)
		return error_new("the debug information does not say where %s is passed", request->parameter);
	*parameter = *found;
	parameter->name = NULL;
	return NULL;
}

union argument_recipe parameter_recipe(const struct parameter *parameter, uint32_t subject)
{
	return (union argument_recipe){ .subject = subject,
					.place = parameter->how == PASSED_IN_REGISTER ? IN_REGISTER
						 : parameter->how == PASSED_IN_VECTOR ? IN_VECTOR_REGISTER
										      : ON_STACK,
					.index = parameter->index,
					.size = parameter->size,
					.follows = parameter->follows,
					.is_text = parameter->kind == VALUE_TEXT,
					.is_signed = parameter->kind == VALUE_SIGNED };
}

// With the fewest digits that give the same number back.
static char *show_floating(uint64_t bits, size_t size)
{
	union {
		uint64_t bits;
		double wide;
		float narrow;
	} value = { bits };
	for (int digits = 6;; digits++) {
		scoped(mem) char *text =
			eformat("%.*g", digits, size == sizeof(float) ? value.narrow : value.wide);
		if (digits == 17 || (size == sizeof(float) ? strtof(text, NULL) == value.narrow
							   : strtod(text, NULL) == value.wide))
			return take(text);
	}
}

char *parameter_show(const struct parameter *parameter, const struct argument_key *key)
{
	if (key->kind != ROW_EXACT)
		return estrdup(key->kind == ROW_UNREADABLE ? "[unreadable]" : "[others]");
	if (parameter->kind == VALUE_TEXT)
		return eformat("%.*s%s", ARGUMENT_TEXT_SIZE - 1, key->text,
			       key->text[ARGUMENT_TEXT_SIZE - 1] ? "..." : "");
	if (parameter->kind == VALUE_FLOATING)
		return show_floating(key->values[0], parameter->size);
	return eformat(parameter->kind == VALUE_ADDRESS ? "0x%" PRIx64 : "%" PRIu64, key->values[0]);
}
