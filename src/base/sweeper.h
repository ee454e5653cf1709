// sweeper.h: temporary files that need a name, and must go however tare ends.
//
// While there are any, a small process in a session of its own waits to remove them if tare dies first.
// Call these from one thread.
#pragma once

#include "base/error.h"

// A new folder in file_temporary_folder() that only this user can enter. The caller frees the path.
struct error *sweeper_make_folder(char **path);
// The file need not exist yet.
void sweeper_add_file(const char *path);
// Removes one of those now, a folder with all that is in it. Any other path is left alone.
void sweeper_remove(const char *path);
