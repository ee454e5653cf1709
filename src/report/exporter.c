#include "report/exporter.h"

#include "registry/exporters.h"

#define DECLARE(name) extern const struct exporter name##_exporter;
#define ADDRESS(name) &name##_exporter,

EACH_EXPORTER(DECLARE)
const struct exporter *const exporters[] = { EACH_EXPORTER(ADDRESS) NULL };
