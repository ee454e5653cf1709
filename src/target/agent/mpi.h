// mpi.h: what the handler of MPI's routines is made of.
#pragma once

#include "target/agent/ledger.h"
#include "wire/mpi_routines.h"

#pragma GCC visibility push(hidden)

// mpi_handles.c: what a handle stands for. It asks the library, through functions that talk to no other rank,
// and only about handles that a call has just accepted.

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
uint64_t type_size(struct ledger *ledger, uint64_t type);
// Its team is 0 for an intercommunicator.
const struct mpi_fact *comm_facts(struct ledger *ledger, uint64_t comm);
// NO_PEER for one of another world.
int32_t world_rank(struct ledger *ledger, uint64_t comm, int32_t rank);

struct arrival {
	int32_t source; // negative if nothing has arrived
	uint64_t bytes;
};

struct arrival read_status(uint64_t statuses, uint64_t index);

// mpi_ledger.c

static inline uint8_t size_class(uint64_t bytes)
{
	return bytes ? 64 - __builtin_clzll(bytes) : 0;
}

// A call that was not timed has no weight.
void book_call(struct ledger *ledger, struct row_key *key, uint64_t ticks, uint32_t weight);
void book_message(struct ledger *ledger, struct row_key key, uint64_t bytes);
// The number of the team's collective call that begins, from 1; 0 if the members might not agree on it.
uint64_t next_meeting(uint64_t team);
void book_meeting(struct ledger *ledger, struct meeting meeting, uint64_t end);
// A cleared entry, or NULL.
struct mpi_request *add_request(struct ledger *ledger, uint64_t handle);
// One that is active or persistent, also another thread's; or NULL.
struct mpi_request *find_request(struct ledger *ledger, uint64_t handle);

#pragma GCC visibility pop
