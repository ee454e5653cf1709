// file.h: whole-file reads and writes, and where tare's own files are.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "base/error.h"

// Reads a file of at most `limit` bytes, also one of unknown size such as those in /proc.
// The caller frees `*data`, which ends in an extra NUL. `size` may be NULL.
struct error *file_read(const char *path, size_t limit, char **data, size_t *size);

// The same for text that people edit: gives UTF-8 with LF line ends, whether the file has a byte-order mark,
// is UTF-16, or ends its lines in CRLF or CR.
struct error *file_read_text(const char *path, size_t limit, char **text);

// The number that a small file such as a kernel setting starts with, or `otherwise` if it cannot be read.
long file_read_number(const char *path, long otherwise);

// Replaces the file in one step: a reader sees the old contents or the new, whatever happens.
// A link is followed. A device or pipe is simply written to, for as long as it takes unless a signal has
// asked tare to end.
struct error *file_replace(const char *path, const void *data, size_t size);
// The same, and the new file allows no more than `widest`.
struct error *file_replace_within(const char *path, mode_t widest, const void *data, size_t size);
// The mode to create a file with, so that it is no more open to others than the one that it will replace.
mode_t file_mode_to_replace(const char *path);

// Whether both paths lead to one regular file.
bool file_is_same(const char *a, const char *b);
// A number that changes when the file is written to or replaced; 0 if there is none at the path.
uint64_t file_identity(const struct stat *status);
uint64_t file_identity_at(const char *path);
// $TMPDIR, or /tmp.
const char *file_temporary_folder(void);

// The path of a file in lib/tare/ beside this executable's bin/, built or installed. The caller frees it.
char *file_in_private_lib(const char *name);
