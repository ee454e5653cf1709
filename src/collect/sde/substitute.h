// substitute.h: has a program load our libsde in the place of any other.
//
// The agent does it as the other is opened, which leaves the environment alone. The environment reaches
// processes that have no agent too, so it is changed where the command is known to use libsde.
#pragma once

#include "collect/sde/linkage.h"
#include "follow/follower.h"

struct substitute sde_substitute(void);

// Puts the folder that holds only our libsde first on the library path, so that a program which needs no
// libsde loads nothing more. Fails if some other library goes by that name.
struct error *sde_substitute_by_path(strings_t *environment);

// Whether the program, read with that path, would still get another libsde, as DT_RPATH makes it.
bool sde_substitute_is_bypassed(const struct linkage *linkage);
// Whether the file is a libsde, but not ours.
bool sde_is_other_libsde(const char *path);
// Whether the program links a library called libsde that has nothing to do with events.
bool sde_links_namesake(const struct linkage *linkage);

// Preloads a library from that folder.
void sde_preload(strings_t *environment, const char *name);
#define OUR_LIBSDE "libtare-sde.so"
