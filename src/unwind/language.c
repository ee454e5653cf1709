#include "unwind/language.h"

#include "registry/languages.h"

#define DECLARE(name) extern const struct language name##_language;
#define ADDRESS(name) &name##_language,

EACH_LANGUAGE(DECLARE)
const struct language *const languages[] = { EACH_LANGUAGE(ADDRESS) NULL };
