#include "base/invariant.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"

void invariant_fail(const char *file, int line, const char *condition)
{
	dprintf(STDERR_FILENO,
		"tare: a bug, at %s:%d: '%s' does not hold; report it with a run under TARE_LOG='*'\n",
		base_name(file), line, condition);
	abort();
}
