#include "binary/demangle.h"

#include <libiberty/demangle.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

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
		demangled = cplus_demangle(name, options | DMGL_AUTO);
	else if (starts_with(name, "_D"))
		demangled = cplus_demangle(name, options | DMGL_DLANG);
	else
		demangled = demangle_fortran(name);
	return demangled ? demangled : take(name);
}
