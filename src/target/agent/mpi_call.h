// mpi_call.h: what a call's arguments say of its messages: their peers, teams and sizes.
//
// A header, so that mpi_handler.c can inline it all.
#pragma once

#include "target/agent/mpi.h"

struct mpi_notes {
	uint64_t start, site;
	uint32_t weight, proof;
	uint64_t message, statuses;
	uint64_t status[MPI_STATUS_WORDS];
};

_Static_assert(sizeof(struct mpi_notes) <= sizeof(((struct call *)0)->notes), "the notes fit");

// A call that has returned, and what is known of it so far.
struct outcome {
	struct ledger *ledger;
	struct call *call;
	const struct mpi_routine *routine;
	struct row_key key;
	uint64_t bytes;
	uint64_t sequence; // of the collective that it ends
	bool is_to_root;
};

static inline struct mpi_notes *notes_of(struct call *call)
{
	return (struct mpi_notes *)call->notes;
}

#define PLACE(field) (offsetof(struct call, field) / sizeof(uint64_t))

// As the program passed it.
static inline uint64_t argument(struct call *call, unsigned number)
{
	static const uint8_t places[] = { 0,
					  PLACE(registers.rdi),
					  PLACE(registers.rsi),
					  PLACE(registers.rdx),
					  PLACE(registers.rcx),
					  PLACE(registers.r8),
					  PLACE(registers.r9),
					  PLACE(stack_arguments[0]),
					  PLACE(stack_arguments[1]),
					  PLACE(stack_arguments[2]),
					  PLACE(stack_arguments[3]),
					  PLACE(stack_arguments[4]),
					  PLACE(stack_arguments[5]) };
	return ((const uint64_t *)call)[places[number]];
}

static inline int32_t int_at(struct call *call, unsigned number, uint32_t index)
{
	return ((const int32_t *)argument(call, number))[index];
}

static inline int32_t request_count(struct call *call, const struct mpi_routine *routine)
{
	return routine->request_count ? (int32_t)argument(call, routine->request_count) : 1;
}

static inline uint64_t comm_of(const struct outcome *out)
{
	return as_handle(argument(out->call, out->routine->comm));
}

static inline uint64_t count_at(const struct outcome *out, uint64_t counts, uint32_t index)
{
	return out->call->detail & MPI_DETAIL_LARGE_COUNTS ? ((const uint64_t *)counts)[index]
							   : ((const uint32_t *)counts)[index];
}

// The datatype of no items may be anything.
static inline uint64_t bytes_of(const struct outcome *out, uint64_t items, uint64_t type)
{
	return items ? items * type_size(out->ledger, as_handle(type)) : 0;
}

// `comm` is needed for any shape but the plain one.
static inline uint64_t measure(const struct outcome *out, struct mpi_amount amount,
			       const struct mpi_fact *comm)
{
	if (!amount.count)
		return 0;
	uint64_t count = argument(out->call, amount.count), type = argument(out->call, amount.type), sum = 0;
	uint64_t items = out->call->detail & MPI_DETAIL_LARGE_COUNTS ? count : (uint32_t)count;
	if (amount.shape == SHAPE_COUNT || !comm)
		return bytes_of(out, items, type);
	if (amount.shape == SHAPE_COUNT_FOR_EACH)
		return bytes_of(out, items * comm->size, type);
	if (amount.shape == SHAPE_OWN_OF_COUNTS)
		return bytes_of(out, count_at(out, count, comm->rank), type);
	for (int32_t i = 0; i < comm->size; i++)
		sum += amount.shape == SHAPE_ALL_COUNTS
			       ? count_at(out, count, i)
			       : bytes_of(out, count_at(out, count, i), handle_at(type, i));
	return amount.shape == SHAPE_ALL_COUNTS ? bytes_of(out, sum, type) : sum;
}

static inline struct row_key message_key(const struct outcome *out, enum mpi_role role, int32_t peer)
{
	return (struct row_key){ out->key.site, 0, peer, out->key.routine, role };
}

static inline struct mpi_request describe_send(const struct outcome *out)
{
	int32_t target = (int32_t)argument(out->call, out->routine->target);
	if (target < 0) // MPI_PROC_NULL
		return (struct mpi_request){ 0 };
	return (struct mpi_request){ .key = message_key(out, MPI_ROLE_SENT,
							world_rank(out->ledger, comm_of(out), target)),
				     .amount = measure(out, out->routine->amount, NULL) };
}

static inline struct mpi_request describe_receive(const struct outcome *out)
{
	struct mpi_request request = { .key = message_key(out, MPI_ROLE_RECEIVED, NO_PEER) };
	if (out->routine->message) {
		struct mpi_request *matched = find_request(out->ledger, notes_of(out->call)->message);
		if (matched) {
			request.key.peer = matched->key.peer;
			matched->is_active = false;
		}
		return request;
	}
	int32_t source = (int32_t)argument(out->call, out->routine->source);
	if (source >= 0) {
		request.key.peer = world_rank(out->ledger, comm_of(out), source);
	} else {
		request.amount = comm_of(out);
		request.sequence = *generation_of(request.amount);
	}
	return request;
}

// Across an intercommunicator most arguments may be anything.
static inline struct mpi_request describe_collective(const struct outcome *out)
{
	const struct mpi_routine *routine = out->routine;
	struct mpi_fact comm = *comm_facts(out->ledger, comm_of(out));
	struct mpi_request request = { .key = message_key(out, MPI_ROLE_COLLECTIVE, NO_PEER),
				       .kind = routine->kind };
	if (comm.is_inter)
		return (struct mpi_request){ 0 };
	uint64_t in_place = is_open_mpi() ? 1 : -1;
	bool is_in_place = routine->buffer && argument(out->call, routine->buffer) == in_place;
	request.amount = measure(out, is_in_place ? routine->in_place : routine->amount, &comm);
	request.key.team = comm.value;
	int32_t root = routine->target ? (int32_t)argument(out->call, routine->target) : comm.rank;
	if (routine->kind == MPI_KIND_FROM_ROOT && root != comm.rank)
		request.key.peer = world_rank(out->ledger, comm_of(out), root);
	if (routine->target && routine->buffer && root == comm.rank) // It gathers or scatters for all.
		request.key.size_class = size_class(comm.size) - 1;
	return request;
}
