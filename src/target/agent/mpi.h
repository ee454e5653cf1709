// mpi.h: what the handler of MPI's routines is made of.
#pragma once

#include "target/agent/call.h"
#include "target/agent/ledger.h"
#include "wire/mpi_routines.h"

#pragma GCC visibility push(hidden)

// mpi_handler.c
bool before_mpi(struct call *call);
void after_mpi(struct call *call, int result);

// mpi_handles.c: what a handle stands for. It asks the library, through functions that talk to no other rank,
// and only about handles that a call has just accepted and no thread has freed since it began.

static inline bool is_open_mpi(void)
{
	return agent->parallel.library.is_open_mpi;
}

// Open MPI's are pointers, and MPICH's ints.
static inline uint64_t as_handle(uint64_t argument)
{
	return is_open_mpi() ? argument : (uint32_t)argument;
}

static inline uint64_t handle_at(uint64_t array, uint64_t index)
{
	return is_open_mpi() ? ((const uint64_t *)array)[index] : ((const uint32_t *)array)[index];
}

// It changes when the handle is freed, and so may come to mean something else.
static inline uint32_t *generation_of(uint64_t handle)
{
	return &agent->parallel.generations[hash_of(handle) % MPI_GENERATIONS];
}

// False if there is no MPI_COMM_WORLD.
bool find_world(void);
// Before the library frees it.
void forget_handle(uint64_t handle);
void learn_type(struct ledger *ledger, struct mpi_fact *fact, uint64_t type);
void learn_comm(struct ledger *ledger, struct mpi_fact *fact, uint64_t comm);
void learn_peer(struct ledger *ledger, struct mpi_fact *fact, uint64_t comm, int32_t rank);

static inline bool is_current(const struct mpi_fact *fact, uint64_t handle)
{
	return fact->handle == handle && fact->generation == *generation_of(handle);
}

static inline uint64_t type_size(struct ledger *ledger, uint64_t type)
{
	enum { MPICH_BUILT_IN = 1 };
	if (!is_open_mpi() && type >> 30 == MPICH_BUILT_IN)
		return type >> 8 & 0xff;
	struct mpi_fact *fact = &ledger->types[hash_of(type) % MPI_FACTS];
	if (!is_current(fact, type))
		learn_type(ledger, fact, type);
	return fact->value;
}

// Its team is 0 for an intercommunicator.
static inline const struct mpi_fact *comm_facts(struct ledger *ledger, uint64_t comm)
{
	struct mpi_fact *fact = &ledger->comms[hash_of(comm) % MPI_FACTS];
	if (!is_current(fact, comm))
		learn_comm(ledger, fact, comm);
	return fact;
}

// NO_PEER for one of another world.
static inline int32_t world_rank(struct ledger *ledger, uint64_t comm, int32_t rank)
{
	if (comm == agent->parallel.world)
		return rank;
	if (!agent->parallel.world)
		return NO_PEER;
	struct mpi_fact *fact = &ledger->peers[(hash_of(comm) + rank) % MPI_PEER_FACTS];
	if (!is_current(fact, comm) || fact->rank != rank)
		learn_peer(ledger, fact, comm, rank);
	return (int32_t)fact->value;
}

struct arrival {
	int32_t source; // negative if nothing has arrived
	uint64_t bytes;
};

struct __attribute__((packed)) open_mpi_status {
	int32_t source, tag, error, is_cancelled;
	uint64_t bytes;
};

struct mpich_status {
	uint32_t low_bytes, is_cancelled : 1, high_bytes : 31;
	int32_t source, tag, error;
};

static inline struct arrival read_status(uint64_t statuses, uint64_t index)
{
	if (is_open_mpi()) {
		const struct open_mpi_status *status = (const struct open_mpi_status *)statuses + index;
		return (struct arrival){ status->is_cancelled ? NO_PEER : status->source, status->bytes };
	}
	const struct mpich_status *status = (const struct mpich_status *)statuses + index;
	return (struct arrival){ status->is_cancelled ? NO_PEER : status->source,
				 (uint64_t)status->high_bytes << 32 | status->low_bytes };
}

// What follows is on the way of every message.

static inline uint8_t size_class(uint64_t bytes)
{
	return bytes ? 64 - __builtin_clzll(bytes) : 0;
}

static inline unsigned bucket_of(uint64_t ticks)
{
	enum { LEAST_EXPONENT = 5 };
	unsigned exponent = 63 - __builtin_clzll(ticks | 1 << LEAST_EXPONENT);
	unsigned bucket = 2 * (exponent - LEAST_EXPONENT) + (ticks >> (exponent - 1) & 1);
	return bucket < CALL_BUCKETS ? bucket : CALL_BUCKETS - 1;
}

// A call that was not timed has no weight.
static inline void book_call(struct ledger *ledger, struct row_key key, uint64_t ticks, uint32_t weight)
{
	struct call_row *row = find_row(&ledger->calls, key);
	ledger->mpi_ticks += ticks;
	if (!row) {
		ledger->lost++;
		return;
	}
	row->calls++;
	if (weight) {
		unsigned bucket = bucket_of(weight == 1 ? ticks : ticks / weight);
		row->buckets[bucket].weight += weight;
		row->buckets[bucket].ticks += ticks;
	}
}

static inline void book_message(struct ledger *ledger, struct row_key key, uint64_t bytes)
{
	key.team = 0;
	key.size_class = size_class(bytes);
	struct message_row *row = find_row(&ledger->messages, key);
	if (!row) {
		ledger->lost++;
		return;
	}
	row->messages++;
	row->bytes += bytes;
}

// mpi_ledger.c

// The number of the team's collective call that begins, from 1; 0 if the members might not agree on it.
uint64_t next_meeting(uint64_t team);
void book_meeting(struct ledger *ledger, struct meeting *meeting, uint64_t end);
void count_threads_beside(struct ledger *ledger);
// An entry with that handle, for the caller to fill in; or NULL.
struct mpi_request *add_request(struct ledger *ledger, uint64_t handle);
// One that is active or persistent, also another thread's; or NULL.
struct mpi_request *find_request(struct ledger *ledger, uint64_t handle);

#pragma GCC visibility pop
