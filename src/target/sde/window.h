// window.h: this process's part of the file that tare reads. See wire/sde.h.
//
// No descriptor stays open. Every function keeps errno, and those that allocate are async-signal-safe.
#pragma once

#include <stddef.h>

#include "wire/sde.h"

// Both NULL unless tare is recording. Set once, before the first event.
extern struct sde_session *sde_session;
extern struct sde_window *sde_window;

// Whether the environment names a session. Remembers it, in case the program then clears its own.
bool sde_window_is_offered(void);
bool sde_window_wants_changes(void);
void sde_window_open(void);
// In a forked child: puts an empty window at the same address.
void sde_window_reopen(void);
// False in a child that got no window of its own, as after a raw clone.
bool sde_window_is_ours(void);

// These count a loss, and give NULL or 0, when there is no room.
_Atomic int64_t *sde_window_claim_mirror(void);
uint32_t sde_window_allocate(size_t bytes);
uint32_t sde_window_add_string(const char *string);
// The next entry, which tare sees after sde_window_commit_entry. Needs the registry's lock.
struct sde_entry *sde_window_next_entry(void);
void sde_window_commit_entry(void);

static inline void *sde_window_at(size_t offset)
{
	return &sde_window->heap[offset];
}

uint64_t sde_now_ns(void);
// Charges the time since `start_ns` to tare's budget.
void sde_window_charge(uint64_t start_ns);
