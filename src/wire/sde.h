// sde.h: what libsde publishes for tare.
//
// One sparse shared file holds a session and, after it, one window for each process image that calls
// papi_sde_init. libsde keeps the values that the program can see in private memory and only copies
// them here, so nothing written to this file can change what the program computes.
//
// Invariants: a count moves (release) only past whole items, so a killed writer tears nothing.
// Threads: many writers, one reader. The reader treats every count, index and offset as untrusted.
// Fork: the child claims a window of its own, and publishes only what happens after the fork.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "wire/handshake.h"

// See handshake.h. A "+" in front says that the agent will call the observer.
#define SDE_SESSION_VARIABLE "TARE_SDE"
// For the lister: lines of "OFFSET OLD PATH", one for each papi_sde_hook_list_events. OLD is 1 if the hook
// expects PAPI 6's table.
#define SDE_HOOKS_VARIABLE "TARE_SDE_HOOKS"
// For the lister: set if the program's main should run after the hooks.
#define SDE_RUN_VARIABLE "TARE_SDE_RUN"

// libsde exports a call_observer (see wire/observer.h) under this name.
#define SDE_OBSERVER_SYMBOL "tare_sde_observe_call"

#define SDE_NAME_PREFIX "sde:::"

enum {
	SDE_WINDOW_SIZE = 128 << 20, // Window i starts at (i + 1) * SDE_WINDOW_SIZE.
	SDE_PATTERNS_SIZE = 16384,
	SDE_MAX_ENTRIES = 1 << 18,
	SDE_MAX_MIRRORS = 1024,
	SDE_MIRROR_SLOTS = 4096,
	SDE_MAX_CHANGES = 1 << 14,
	SDE_HEAP_SIZE = 64 << 20,
	SDE_KEPT_VALUES = 16384, // of a recorder; more than that are thinned
	SDE_KEPT_MEMBERS = 100,  // of a counting set: the most frequent
	SDE_KEPT_BYTES = 64,     // of one value or member
	SDE_QUARTILES = 5,       // the least, three quartiles, the greatest
	SDE_MAX_WATCHED = 32,    // events whose change inside functions is measured
};

struct sde_session {
	uint64_t layout;
	uint32_t window_limit;
	_Atomic uint32_t windows;         // claimed so far; may pass window_limit
	_Atomic uint32_t unrecorded;      // processes that could not map a window
	uint32_t listing;                 // only names are wanted: read no variable, call no callback
	char patterns[SDE_PATTERNS_SIZE]; // from -e, without the prefix: strings, then an empty one
};

_Static_assert(offsetof(struct sde_session, patterns) == 24, "programs hold the released layout");

enum sde_entry_kind {
	SDE_ENTRY_VARIABLE,
	SDE_ENTRY_CALLBACK,
	SDE_ENTRY_COUNTER,
	SDE_ENTRY_GROUP,
	SDE_ENTRY_RECORDER,
	SDE_ENTRY_SET,
	SDE_ENTRY_KINDS,
};

// The first four are the PAPI_SDE_* types.
enum sde_type { SDE_LONG_LONG, SDE_INT, SDE_DOUBLE, SDE_FLOAT, SDE_OPAQUE };

// The PAPI_SDE_* group operations.
enum sde_operation { SDE_SUM, SDE_MAX, SDE_MIN };

enum sde_entry_state {
	SDE_LIVE,    // A variable is at `address`, a counter is in the mirrors, a callback has not run.
	SDE_SAMPLED, // `reading` is what a callback last returned.
	SDE_SETTLED, // `reading` is final.
	// The rest say why there is no final value.
	SDE_ON_STACK,
	SDE_UNLOADED,
	SDE_FAULTED,
	SDE_TIMED_OUT,
	SDE_UNREADABLE,
	SDE_INHERITED, // a callback that a forked child does not call
	SDE_STATES,
};

// An integer, or a double for both floating-point types.
union sde_number {
	int64_t integer;
	double real;
	uint64_t bits;
};

// One registration of an event. Registering the name again makes another entry.
struct sde_entry {
	uint32_t name;                // a heap offset, as are the next two; 0 is none
	_Atomic uint32_t description; // like the name, a string
	_Atomic uint32_t detail;      // struct sde_link, sde_recording or sde_members, by kind
	_Atomic uint32_t state;
	uint8_t kind, type, operation;
	uint8_t instant;
	uint8_t inherited; // across a fork
	uint8_t continues; // the value includes that of the name's previous entry
	uint8_t ordered;   // a recorder with a comparison function
	uint32_t slot;     // a counter's place in each mirror, if below SDE_MIRROR_SLOTS
	uint64_t address;
	_Atomic uint64_t baseline; // the value at the fork

	// A live counter is this plus its mirror slots. For a recorder or set, the number of items.
	_Atomic uint64_t value;
	_Atomic uint64_t reading; // a union sde_number, once sampled or settled
};

struct sde_link {
	uint32_t entry, next;
};

// A recorder's values since its last reset: every stride-th, beginning with the first.
struct sde_recording {
	uint64_t size; // of one value; the first SDE_KEPT_BYTES are kept
	uint64_t stride;
	uint32_t values; // a heap offset
	_Atomic uint32_t kept;
	uint8_t has_quartiles;
	_Atomic uint64_t summarised; // `last` and `quartiles` describe this many values
	unsigned char last[SDE_KEPT_BYTES];
	unsigned char quartiles[SDE_QUARTILES][SDE_KEPT_BYTES];
};

struct sde_member {
	uint64_t count, size, key_size;
	uint32_t type_id;
	unsigned char bytes[SDE_KEPT_BYTES];
};

struct sde_members {
	uint64_t kept;
	struct sde_member members[]; // most frequent first
};

// How much an event changed inside the timed calls of a function.
struct sde_change {
	_Atomic uint64_t key;      // the observer's slot << 32 | (entry + 1); 0 is free
	_Atomic uint64_t calls;    // that the sum stands for, recursive ones included
	_Atomic uint64_t integer;  // the sum is these two
	_Atomic uint64_t real;     // the bits of a double
	_Atomic uint8_t estimated; // some calls were weighted, or lost
};

struct sde_window {
	_Atomic uint32_t pid; // stored last
	_Atomic uint32_t entry_count, mirror_count;
	_Atomic uint8_t has_changes;
	_Atomic uint8_t unwatched; // more than SDE_MAX_WATCHED events were named
	_Atomic uint32_t lost;     // events and details that found no room

	// Private memory at token_address holds token for as long as this image runs: not after an exec,
	// and not in another process with the same pid.
	uint64_t token_address, token;
	_Atomic uint64_t cost_ns;                     // spent in the program, reading for tare
	_Atomic uint64_t observer_ns, observer_calls; // of some of the observer's calls

	_Alignas(4096) struct sde_entry entries[SDE_MAX_ENTRIES];
	_Atomic int64_t mirrors[SDE_MAX_MIRRORS][SDE_MIRROR_SLOTS]; // one a thread
	struct sde_change changes[SDE_MAX_CHANGES];
	unsigned char heap[SDE_HEAP_SIZE];
};

_Static_assert(sizeof(struct sde_entry) == 64, "an entry is one cache line");
_Static_assert(sizeof(struct sde_window) <= SDE_WINDOW_SIZE, "a window fits its part of the file");

static inline bool sde_type_is_real(unsigned type)
{
	return type == SDE_DOUBLE || type == SDE_FLOAT;
}

static inline unsigned sde_type_size(unsigned type)
{
	return type == SDE_INT || type == SDE_FLOAT ? 4 : 8;
}

// Widens the bytes of a value of one of the four types.
static inline union sde_number sde_number_from(const void *bytes, unsigned type)
{
	union sde_number number;
	if (type == SDE_INT) {
		int32_t narrow;
		__builtin_memcpy(&narrow, bytes, sizeof(narrow));
		number.integer = narrow;
	} else if (type == SDE_FLOAT) {
		float narrow;
		__builtin_memcpy(&narrow, bytes, sizeof(narrow));
		number.real = narrow;
	} else {
		__builtin_memcpy(&number, bytes, sizeof(number));
	}
	return number;
}

// Which of `count` sorted values is quartile 0 (the least) to 4 (the greatest). count > 0.
static inline uint64_t sde_quartile_rank(uint64_t count, unsigned quartile)
{
	return quartile == SDE_QUARTILES - 1 ? count - 1 : count * quartile / 4;
}

// A number that knows its type, as groups need.
struct sde_value {
	union sde_number number;
	bool real;
};

static inline double sde_value_as_real(struct sde_value value)
{
	return value.real ? value.number.real : (double)value.number.integer;
}

// Integers wrap. The result is real if either operand is.
static inline struct sde_value sde_value_combine(struct sde_value a, struct sde_value b, unsigned operation)
{
	if (a.real || b.real) {
		double x = sde_value_as_real(a), y = sde_value_as_real(b);
		double chosen = (operation == SDE_MAX ? y > x : y < x) ? y : x;
		return (struct sde_value){ .number.real = operation == SDE_SUM ? x + y : chosen,
					   .real = true };
	}
	if (operation == SDE_SUM)
		return (struct sde_value){ .number.bits = a.number.bits + b.number.bits };
	return (operation == SDE_MAX) == (b.number.integer > a.number.integer) ? b : a;
}

// now - before. An int wraps at 32 bits, as the producer's does.
static inline union sde_number sde_number_since(union sde_number now, union sde_number before, unsigned type)
{
	if (sde_type_is_real(type))
		return (union sde_number){ .real = now.real - before.real };
	uint64_t change = now.bits - before.bits;
	return (union sde_number){ .integer = type == SDE_INT ? (int32_t)change : (int64_t)change };
}
