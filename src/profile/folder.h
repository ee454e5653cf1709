// folder.h: a profile that is a folder, with one file for each rank of a job or task of an array.
//
// Writers never wait for each other, and need no lock: a file's name tells its launch, so no two launches
// share a name, and a reader chooses among them.
#pragma once

#include "base/vec.h"
#include "profile/rank.h"

// rank-0003.LAUNCH.tare, or in an array rank-0003.LAUNCH.task-7.array-4211.tare. The caller frees it.
char *folder_file_name(const struct rank *rank);

// The paths of the files that make up the profile, in the order of their names: those of the latest launch
// (in an array, of each task's latest), and profiles with other names, which may be jobs' folders. Adds
// the number of the rest to `*left_out`.
struct error *folder_list(const char *folder, strings_t *paths, size_t *left_out);

// Moves the files of earlier launches to the folder `old`, in place of those there. An array's files stay.
void folder_retire(const char *folder, const struct rank *current, const char *old);
// Whether it is a folder that holds ranks' files, and nothing else.
bool folder_is_profile(const char *path);
// Deletes a folder of which folder_is_profile() holds.
void folder_remove(const char *folder);
