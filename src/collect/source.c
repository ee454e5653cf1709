#include "collect/source.h"

#include <stddef.h>

#include "registry/sources.h"

#define DECLARE(name) extern const struct source name##_source;
#define ADDRESS(name) &name##_source,

EACH_SOURCE(DECLARE)
const struct source *const sources[] = { EACH_SOURCE(ADDRESS) NULL };
