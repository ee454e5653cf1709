// mpi_routines.h: the routines of MPI that are measured, and where each has its arguments.
#pragma once

#include <stdint.h>

enum mpi_kind {
	MPI_KIND_OTHER, // only timed
	MPI_KIND_INIT,
	MPI_KIND_FINALIZE,
	MPI_KIND_FREE, // of a datatype or a communicator
	MPI_KIND_SEND,
	MPI_KIND_RECEIVE,
	MPI_KIND_EXCHANGE,
	MPI_KIND_PROBE,
	MPI_KIND_START,
	MPI_KIND_COMPLETE,
	MPI_KIND_ONE_SIDED,
	// Collectives, by who needs whose data.
	MPI_KIND_TO_ALL,
	MPI_KIND_TO_ROOT,
	MPI_KIND_FROM_ROOT,
};

enum mpi_mode { MPI_BLOCKS, MPI_POSTS, MPI_PREPARES, MPI_POLLS };

// How many items a rank contributes, given a count or an array of them.
enum mpi_shape {
	SHAPE_COUNT,
	SHAPE_COUNT_FOR_EACH,
	SHAPE_OWN_OF_COUNTS,
	SHAPE_ALL_COUNTS,
	SHAPE_TYPED_COUNTS
};

struct mpi_amount {
	uint8_t count, type, shape;
};

// Arguments are numbered from 1; 0 is none.
struct mpi_routine {
	uint8_t arguments, kind, mode;
	uint8_t comm, target, source; // a collective's target is its root
	struct mpi_amount amount;
	uint8_t buffer; // if this is MPI_IN_PLACE, `amount` may be anything, and `in_place` holds
	struct mpi_amount in_place;
	uint8_t status, flag, message;
	uint8_t requests, request_count, indices, index_count;
};

// An intercept's detail: the routine's place in the list below, and these.
enum { MPI_DETAIL_ROUTINE = 0xff, MPI_DETAIL_LARGE_COUNTS = 1 << 8, MPI_DETAIL_BINDING = 1 << 9 };

// clang-format off
#define MPI_ALL_MODES(X, name, immediate, n, ...) \
	X(name, n, __VA_ARGS__) \
	X(immediate, (n) + 1, __VA_ARGS__, .mode = MPI_POSTS, .requests = (n) + 1)
#define MPI_SENDS(X, name, immediate) \
	MPI_ALL_MODES(X, name, immediate, 6, MPI_KIND_SEND, .amount = { 2, 3 }, .target = 4, .comm = 6) \
	X(name##_init, 7, MPI_KIND_SEND, MPI_PREPARES, .amount = { 2, 3 }, .target = 4, .comm = 6, .requests = 7)
#define MPI_COLLECTIVE(X, name, immediate, n, ...) \
	MPI_ALL_MODES(X, name, immediate, n, __VA_ARGS__, .comm = n) \
	X(name##_init, (n) + 2, __VA_ARGS__, .comm = n, .mode = MPI_PREPARES, .requests = (n) + 2)
#define MPI_TIMED(X, name, n) X(name, n, MPI_KIND_OTHER)
#define MPI_ONE_SIDED(X, name, n) X(name, n, MPI_KIND_ONE_SIDED, .amount = { 2, 3 })

#define MPI_ROUTINES(X) \
	X(Init, 2, MPI_KIND_INIT) \
	X(Init_thread, 4, MPI_KIND_INIT) \
	X(Finalize, 0, MPI_KIND_FINALIZE) \
	X(Type_free, 1, MPI_KIND_FREE) \
	X(Comm_free, 1, MPI_KIND_FREE) \
	X(Comm_disconnect, 1, MPI_KIND_FREE) \
	MPI_SENDS(X, Send, Isend) \
	MPI_SENDS(X, Bsend, Ibsend) \
	MPI_SENDS(X, Rsend, Irsend) \
	MPI_SENDS(X, Ssend, Issend) \
	X(Recv, 7, MPI_KIND_RECEIVE, .source = 4, .comm = 6, .status = 7) \
	X(Irecv, 7, MPI_KIND_RECEIVE, MPI_POSTS, .source = 4, .comm = 6, .requests = 7) \
	X(Recv_init, 7, MPI_KIND_RECEIVE, MPI_PREPARES, .source = 4, .comm = 6, .requests = 7) \
	X(Mrecv, 5, MPI_KIND_RECEIVE, .message = 4, .status = 5) \
	X(Imrecv, 5, MPI_KIND_RECEIVE, MPI_POSTS, .message = 4, .requests = 5) \
	X(Sendrecv, 12, MPI_KIND_EXCHANGE, .amount = { 2, 3 }, .target = 4, .source = 9, .comm = 11, .status = 12) \
	X(Sendrecv_replace, 9, MPI_KIND_EXCHANGE, .amount = { 2, 3 }, .target = 4, .source = 6, .comm = 8, .status = 9) \
	X(Probe, 4, MPI_KIND_PROBE, .source = 1, .comm = 3, .status = 4) \
	X(Iprobe, 5, MPI_KIND_PROBE, MPI_POLLS, .source = 1, .comm = 3, .flag = 4, .status = 5) \
	X(Mprobe, 5, MPI_KIND_PROBE, .source = 1, .comm = 3, .message = 4, .status = 5) \
	X(Improbe, 6, MPI_KIND_PROBE, MPI_POLLS, .source = 1, .comm = 3, .flag = 4, .message = 5, .status = 6) \
	X(Start, 1, MPI_KIND_START, MPI_POSTS, .requests = 1) \
	X(Startall, 2, MPI_KIND_START, MPI_POSTS, .request_count = 1, .requests = 2) \
	X(Wait, 2, MPI_KIND_COMPLETE, .requests = 1, .status = 2) \
	X(Test, 3, MPI_KIND_COMPLETE, MPI_POLLS, .requests = 1, .flag = 2, .status = 3) \
	X(Waitall, 3, MPI_KIND_COMPLETE, .request_count = 1, .requests = 2, .status = 3) \
	X(Testall, 4, MPI_KIND_COMPLETE, MPI_POLLS, .request_count = 1, .requests = 2, .flag = 3, .status = 4) \
	X(Waitany, 4, MPI_KIND_COMPLETE, .request_count = 1, .requests = 2, .indices = 3, .status = 4) \
	X(Testany, 5, MPI_KIND_COMPLETE, MPI_POLLS, .request_count = 1, .requests = 2, .indices = 3, .flag = 4, .status = 5) \
	X(Waitsome, 5, MPI_KIND_COMPLETE, .request_count = 1, .requests = 2, .index_count = 3, .indices = 4, .status = 5) \
	X(Testsome, 5, MPI_KIND_COMPLETE, MPI_POLLS, .request_count = 1, .requests = 2, .index_count = 3, .flag = 3, \
	  .indices = 4, .status = 5) \
	MPI_COLLECTIVE(X, Barrier, Ibarrier, 1, MPI_KIND_TO_ALL) \
	MPI_COLLECTIVE(X, Bcast, Ibcast, 5, MPI_KIND_FROM_ROOT, .amount = { 2, 3 }, .target = 4) \
	MPI_COLLECTIVE(X, Scatter, Iscatter, 8, MPI_KIND_FROM_ROOT, .amount = { 5, 6 }, .target = 7, .buffer = 4, \
		       .in_place = { 2, 3 }) \
	MPI_COLLECTIVE(X, Scatterv, Iscatterv, 9, MPI_KIND_FROM_ROOT, .amount = { 6, 7 }, .target = 8, .buffer = 5, \
		       .in_place = { 2, 4, SHAPE_OWN_OF_COUNTS }) \
	MPI_COLLECTIVE(X, Reduce, Ireduce, 7, MPI_KIND_TO_ROOT, .amount = { 3, 4 }, .target = 6) \
	MPI_COLLECTIVE(X, Scan, Iscan, 6, MPI_KIND_TO_ROOT, .amount = { 3, 4 }) \
	MPI_COLLECTIVE(X, Exscan, Iexscan, 6, MPI_KIND_TO_ROOT, .amount = { 3, 4 }) \
	MPI_COLLECTIVE(X, Gather, Igather, 8, MPI_KIND_TO_ROOT, .amount = { 2, 3 }, .target = 7, .buffer = 1, \
		       .in_place = { 5, 6 }) \
	MPI_COLLECTIVE(X, Gatherv, Igatherv, 9, MPI_KIND_TO_ROOT, .amount = { 2, 3 }, .target = 8, .buffer = 1, \
		       .in_place = { 5, 7, SHAPE_OWN_OF_COUNTS }) \
	MPI_COLLECTIVE(X, Allreduce, Iallreduce, 6, MPI_KIND_TO_ALL, .amount = { 3, 4 }) \
	MPI_COLLECTIVE(X, Allgather, Iallgather, 7, MPI_KIND_TO_ALL, .amount = { 5, 6 }) \
	MPI_COLLECTIVE(X, Allgatherv, Iallgatherv, 8, MPI_KIND_TO_ALL, .amount = { 5, 7, SHAPE_OWN_OF_COUNTS }) \
	MPI_COLLECTIVE(X, Alltoall, Ialltoall, 7, MPI_KIND_TO_ALL, .amount = { 5, 6, SHAPE_COUNT_FOR_EACH }) \
	MPI_COLLECTIVE(X, Alltoallv, Ialltoallv, 9, MPI_KIND_TO_ALL, .amount = { 2, 4, SHAPE_ALL_COUNTS }, .buffer = 1, \
		       .in_place = { 6, 8, SHAPE_ALL_COUNTS }) \
	MPI_COLLECTIVE(X, Alltoallw, Ialltoallw, 9, MPI_KIND_TO_ALL, .amount = { 2, 4, SHAPE_TYPED_COUNTS }, .buffer = 1, \
		       .in_place = { 6, 8, SHAPE_TYPED_COUNTS }) \
	MPI_COLLECTIVE(X, Reduce_scatter, Ireduce_scatter, 6, MPI_KIND_TO_ALL, .amount = { 3, 4, SHAPE_ALL_COUNTS }) \
	MPI_COLLECTIVE(X, Reduce_scatter_block, Ireduce_scatter_block, 6, MPI_KIND_TO_ALL, \
		       .amount = { 3, 4, SHAPE_COUNT_FOR_EACH }) \
	X(Comm_dup, 2, MPI_KIND_TO_ALL, .comm = 1) \
	X(Comm_dup_with_info, 3, MPI_KIND_TO_ALL, .comm = 1) \
	X(Comm_create, 3, MPI_KIND_TO_ALL, .comm = 1) \
	X(Comm_split, 4, MPI_KIND_TO_ALL, .comm = 1) \
	X(Comm_split_type, 5, MPI_KIND_TO_ALL, .comm = 1) \
	X(Cart_create, 6, MPI_KIND_TO_ALL, .comm = 1) \
	X(Cart_sub, 3, MPI_KIND_TO_ALL, .comm = 1) \
	X(Graph_create, 6, MPI_KIND_TO_ALL, .comm = 1) \
	X(Dist_graph_create, 9, MPI_KIND_TO_ALL, .comm = 1) \
	X(Dist_graph_create_adjacent, 10, MPI_KIND_TO_ALL, .comm = 1) \
	X(Win_create, 6, MPI_KIND_TO_ALL, .comm = 5) \
	X(Win_create_dynamic, 3, MPI_KIND_TO_ALL, .comm = 2) \
	X(Win_allocate, 6, MPI_KIND_TO_ALL, .comm = 4) \
	X(Win_allocate_shared, 6, MPI_KIND_TO_ALL, .comm = 4) \
	X(File_open, 5, MPI_KIND_TO_ALL, .comm = 1) \
	MPI_ONE_SIDED(X, Put, 8) MPI_ONE_SIDED(X, Get, 8) MPI_ONE_SIDED(X, Accumulate, 9) \
	MPI_ONE_SIDED(X, Rput, 9) MPI_ONE_SIDED(X, Rget, 9) MPI_ONE_SIDED(X, Raccumulate, 10) \
	MPI_TIMED(X, Get_accumulate, 12) MPI_TIMED(X, Fetch_and_op, 7) MPI_TIMED(X, Compare_and_swap, 7) \
	MPI_TIMED(X, Win_fence, 2) MPI_TIMED(X, Win_free, 1) MPI_TIMED(X, Win_start, 3) MPI_TIMED(X, Win_complete, 1) \
	MPI_TIMED(X, Win_post, 3) MPI_TIMED(X, Win_wait, 1) MPI_TIMED(X, Win_lock, 4) MPI_TIMED(X, Win_unlock, 2) \
	MPI_TIMED(X, Win_lock_all, 2) MPI_TIMED(X, Win_unlock_all, 1) MPI_TIMED(X, Win_flush, 2) \
	MPI_TIMED(X, Win_flush_all, 1) MPI_TIMED(X, Win_flush_local, 2) MPI_TIMED(X, Win_flush_local_all, 1) \
	MPI_TIMED(X, Neighbor_allgather, 7) MPI_TIMED(X, Neighbor_allgatherv, 8) MPI_TIMED(X, Neighbor_alltoall, 7) \
	MPI_TIMED(X, Neighbor_alltoallv, 9) MPI_TIMED(X, Neighbor_alltoallw, 9) \
	MPI_TIMED(X, Comm_create_group, 4) MPI_TIMED(X, Intercomm_create, 6) MPI_TIMED(X, Intercomm_merge, 3) \
	MPI_TIMED(X, Comm_spawn, 8) MPI_TIMED(X, Comm_accept, 5) MPI_TIMED(X, Comm_connect, 5) \
	MPI_TIMED(X, Session_init, 3) MPI_TIMED(X, Session_finalize, 1) MPI_TIMED(X, Buffer_detach, 2) \
	MPI_TIMED(X, File_close, 1) MPI_TIMED(X, File_sync, 1) MPI_TIMED(X, File_set_view, 6) \
	MPI_TIMED(X, File_set_size, 2) MPI_TIMED(X, File_read, 5) MPI_TIMED(X, File_write, 5) \
	MPI_TIMED(X, File_read_all, 5) MPI_TIMED(X, File_write_all, 5) MPI_TIMED(X, File_read_at, 6) \
	MPI_TIMED(X, File_write_at, 6) MPI_TIMED(X, File_read_at_all, 6) MPI_TIMED(X, File_write_at_all, 6) \
	MPI_TIMED(X, File_read_shared, 5) MPI_TIMED(X, File_write_shared, 5) MPI_TIMED(X, File_read_ordered, 5) \
	MPI_TIMED(X, File_write_ordered, 5)
// clang-format on

#define MPI_ROUTINE_ROW(name, ...) { __VA_ARGS__ },
static const struct mpi_routine mpi_routines[] = { MPI_ROUTINES(MPI_ROUTINE_ROW) };

#define MPI_ROUTINE_NUMBER(name, ...) MPI_ROUTINE_##name,
enum { MPI_ROUTINES(MPI_ROUTINE_NUMBER) MPI_ROUTINE_COUNT };
_Static_assert(MPI_ROUTINE_COUNT <= MPI_DETAIL_ROUTINE + 1, "a routine's number fits");
