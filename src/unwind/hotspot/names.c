#include "unwind/hotspot/names.h"

#include <string.h>

#include "base/text.h"

// A hidden class, such as a lambda's, has its address appended, which would differ from run to run.
static int lasting_length(const char *class)
{
	const char *address = strstr(class, "+0x") ?: strchrnul(class, '.');
	return (int)(address - class);
}

char *java_source_path(struct java_name name)
{
	const char *simple_name = base_name(name.class);
	int package = (int)(simple_name - name.class);
	return *name.source_file
		       ? eformat("%.*s%s", package, name.class, name.source_file)
		       : eformat("%.*s.class", package + (int)strcspn(simple_name, "$+."), name.class);
}

int64_t java_function(struct codebook *book, struct java_name name)
{
	scoped(mem) char *path = java_source_path(name);
	scoped(mem) char *full_name = eformat("%.*s.%s", lasting_length(name.class), name.class, name.method);
	for (char *slash = full_name; (slash = strchr(slash, '/'));)
		*slash = '.';
	return codebook_source_function(book, "Java", path, 0, full_name);
}
