// library_search.h: where glibc's dynamic loader would look for a shared library, without running it.
//
// Files for other processors are passed over. The caller frees a path; NULL means that there is none.
#pragma once

// The list of folders, which may be NULL, with $ORIGIN replaced by the folder of the file at `owner`.
char *library_folders_of(const char *list, const char *owner);
// `list` is like LD_LIBRARY_PATH, and may be NULL.
char *library_in_folders(const char *list, const char *name);
// In the loader's cache, and then in its default folders.
char *library_in_system(const char *name);
