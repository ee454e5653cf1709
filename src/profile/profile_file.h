// profile_file.h: the bytes of a saved profile, checked and made fit for SQLite to read from memory.
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

enum {
	PROFILE_APPLICATION_ID = 0x74617265, // "tare"
	PROFILE_FORMAT = 1,
};

struct profile_file {
	void *bytes; // a private mapping: the file is never changed
	size_t size;
};

// Drop `file` even if it fails.
struct error *profile_file_map(const char *path, struct profile_file *file);
void drop_profile_file(struct profile_file *file);

// By its header alone.
bool profile_is_in(int fd);

// The last failure of the database that is known as `path`.
struct error *profile_file_error(sqlite3 *database, const char *path);
