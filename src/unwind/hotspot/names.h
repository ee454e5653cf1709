// names.h: the profile's row for a Java method, however it came to be known.
#pragma once

#include "unwind/code.h"

// As the JVM spells them: java/util/HashMap, put, and HashMap.java or "".
struct java_name {
	const char *class, *method, *source_file;
};

// java.util.HashMap.put, which stands for all its overloads.
int64_t java_function(struct codebook *book, struct java_name name);
// java/util/HashMap.java. The caller frees it.
char *java_source_path(struct java_name name);
