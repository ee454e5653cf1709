// event.h: libraries and events, the two things that handles point to.
//
// Neither is ever freed, so a stale handle is safe and readers need no lock. Registering a name again
// revives its event under a new id, so memory follows the number of names.
#pragma once

#include <sde_lib.h>

#include "target/sde/module.h"
#include "wire/sde.h"

// The other TLS models call into the dynamic linker, which is slower and may allocate.
#define fast_thread_local __attribute__((tls_model("initial-exec"))) _Thread_local

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

// Unique among live threads, and one load away.
static inline uintptr_t this_thread(void)
{
	uintptr_t control_block;
	__asm__("mov %%fs:0, %0" : "=r"(control_block));
	return control_block;
}

// Says why, if PAPI_VERBOSE is set, and gives the code.
#define refuse(code, ...) (SDE_ERROR(__VA_ARGS__), (code))

// The first word of every handle. One comparison with it tells a producer's call that the handle is of
// the right kind, alive and enabled, and that nothing else needs to hear of the call.
//
// The hottest calls skip even that, and compare a later word with the calling thread: the second for a
// counter, the third for a recorder. In no other kind of handle can those words hold a thread.
#define GATE_LIBRARY UINT64_C(0x5de11b0000000000)
#define GATE_ALIAS UINT64_C(0x5dea11a500000000)
#define GATE_CLOSED UINT64_C(0x5dee7e0000000000) // an event; take the slow path
#define GATE_SET (GATE_CLOSED + 1)
#define GATE_COUNTER (GATE_CLOSED + 2) // plus the counter's slot
#define OWNER_MIRRORS 1

enum event_kind {
	EVENT_VARIABLE = SDE_ENTRY_VARIABLE,
	EVENT_CALLBACK = SDE_ENTRY_CALLBACK,
	EVENT_COUNTER = SDE_ENTRY_COUNTER,
	EVENT_GROUP = SDE_ENTRY_GROUP,
	EVENT_RECORDER = SDE_ENTRY_RECORDER,
	EVENT_SET = SDE_ENTRY_SET,
	EVENT_RECORDER_PART, // NAME:CNT or a quartile
	EVENT_PLACEHOLDER,   // named by a tool before any library registered it
	EVENT_DEAD,
};

struct library {
	_Atomic uint64_t gate;
	struct library *next;
	_Atomic bool open, disabled;
	_Atomic uint32_t first_id; // None of its live events has a lower id.
	char name[];
};

// Starts a handle that stands for an event.
struct alias {
	uint64_t gate;
	struct event *event;
};

// Where the value of a variable or callback comes from.
struct source {
	void *address; // the variable, or the callback's argument
	papi_sde_fptr_t callback;
	struct module module; // holds the variable or the callback
	bool on_stack;        // known only under tare, as is the next
	_Atomic bool unloaded;
};

struct event {
	_Atomic uint64_t gate;
	_Atomic uintptr_t
		owner_gate; // a counter's owner, while its gate is open; plus OWNER_MIRRORS under tare
	_Atomic int64_t *owned_mirror; // where tare sees `owned`, or NULL
	struct recorder *recorder;     // Like the set, made on first need and kept.
	struct set *set;
	uint32_t slot; // of a counter, in each thread's shard
	bool has_slot;
	_Atomic uintptr_t owner; // the first thread to increment the counter

	// Cache lines are fetched in pairs, and other threads read the gates.
	_Alignas(128) _Atomic int64_t owned; // the owner's increments

	// A reader's writes stay off the cache lines that producers use.
	_Alignas(64) _Atomic uint32_t pins;
	_Atomic uint32_t first_readers_pins; // These need no atomic instruction.
	_Atomic uintptr_t first_reader;
	_Atomic uint32_t id;
	_Atomic enum event_kind kind; // Stored last: it publishes the fields below.
	_Atomic enum sde_type type;
	bool instant;
	struct library *_Atomic library;
	char *_Atomic description;   // the name, or last_description
	char *last_description;      // never freed, as tools borrow it
	_Atomic uint64_t baseline;   // the tools'; 0 if it is INSTANT
	const void *_Atomic lasting; // a variable that can never be unmapped, or NULL

	struct source source;
	_Atomic int64_t base; // of a counter: the part of its value that is in no shard
	_Atomic int overflow_requests;
	_Atomic enum sde_operation operation;
	struct member *_Atomic members;
	struct event *whole; // of a recorder's part
	unsigned part;       // index into sde_recorder_suffixes

	struct sde_entry *_Atomic entry; // what tare sees; NULL without tare
	struct sde_entry *last_entry;    // of the name's previous registration
	_Atomic bool wanted;             // by tare, itself or through a group

	struct event *next_with_hash;
	char name[]; // "LIBRARY::NAME"
};

// The event that a handle points to, or NULL if it points to something else.
static inline struct event *event_from_handle(void *handle)
{
	uint64_t gate = atomic_load_explicit((_Atomic uint64_t *)handle, memory_order_acquire);
	if (gate == GATE_ALIAS)
		return ((struct alias *)handle)->event;
	return gate >> 32 == GATE_CLOSED >> 32 ? handle : NULL;
}
