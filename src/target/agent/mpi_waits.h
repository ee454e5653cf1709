// mpi_waits.h: books a request as it begins and ends, and whom the call that ends it waited for.
//
// A header, so that mpi_handler.c can inline it all.
#pragma once

#include "target/agent/mpi_call.h"

static __attribute__((noinline)) void book_awaited_at(struct ledger *ledger, uint64_t site, uint16_t routine,
						      int32_t peer)
{
	book_message(ledger, (struct row_key){ site, 0, peer, routine, MPI_ROLE_AWAITED }, 0);
}

static inline void book_awaited(const struct outcome *out, int32_t peer)
{
	if (peer >= 0)
		book_awaited_at(out->ledger, out->key.site, out->key.routine, peer);
}

// The call could not end before this had gone to the peer, or come from it.
static inline void await(struct outcome *out, int32_t peer, uint64_t bytes)
{
	out->bytes += bytes;
	out->key.role = MPI_ROLE_BLOCKED;
	if (out->key.peer == NO_PEER || out->key.peer == peer) {
		out->key.peer = peer;
	} else if (peer != NO_PEER) {
		book_awaited(out, out->key.peer);
		book_awaited(out, peer);
		out->key.peer = SEVERAL_PEERS;
	}
}

static inline void await_team(struct outcome *out, const struct mpi_request *request)
{
	await(out, request->key.peer, request->amount << request->key.size_class);
	out->key.role = request->kind == MPI_KIND_TO_ALL ? MPI_ROLE_MET : MPI_ROLE_BLOCKED;
	out->key.team = request->key.team;
	out->sequence = request->sequence;
	out->is_to_root = request->kind == MPI_KIND_TO_ROOT;
}

// A receive is booked once it is known what came.
static inline void begin(struct ledger *ledger, struct mpi_request *request)
{
	struct row_key key = request->key;
	request->is_active = true;
	if (key.role == MPI_ROLE_COLLECTIVE) {
		request->sequence = next_meeting(key.team);
		key.peer = NO_PEER;
	}
	if (key.role != MPI_ROLE_RECEIVED && key.role != MPI_ROLE_NONE && !ledger->lacks_size)
		book_message(ledger, key, request->amount);
}

static inline int32_t sender_of(struct ledger *ledger, const struct mpi_request *request, int32_t source)
{
	if (!request->amount)
		return request->key.peer;
	return request->sequence == *generation_of(request->amount)
		       ? world_rank(ledger, request->amount, source)
		       : NO_PEER;
}

static inline void finish(struct outcome *out, struct mpi_request *request, uint32_t status_index)
{
	request->is_active = false;
	if (request->key.role == MPI_ROLE_COLLECTIVE) {
		await_team(out, request);
	} else if (request->key.role == MPI_ROLE_SENT) {
		await(out, request->key.peer, request->amount);
	} else if (request->key.role == MPI_ROLE_RECEIVED) {
		struct arrival arrival = read_status(notes_of(out->call)->statuses, status_index);
		if (arrival.source < 0)
			return;
		struct row_key key = request->key;
		key.peer = sender_of(out->ledger, request, arrival.source);
		book_message(out->ledger, key, arrival.bytes);
		await(out, key.peer, arrival.bytes);
	}
}

// A blocking call is a request that begins and ends at once.
static inline void carry_out(struct outcome *out, struct mpi_request request)
{
	if (out->routine->mode != MPI_PREPARES)
		begin(out->ledger, &request);
	if (out->routine->mode == MPI_BLOCKS) {
		finish(out, &request, 0);
		return;
	}
	request.handle = handle_at(argument(out->call, out->routine->requests), 0);
	request.is_persistent = out->routine->mode == MPI_PREPARES;
	struct mpi_request *entry = add_request(out->ledger, request.handle);
	if (entry)
		*entry = request;
}
