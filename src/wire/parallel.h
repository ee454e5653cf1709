// parallel.h: the agent's state for MPI and OpenMP, in a thread and in a process. See also parallel_ledger.h.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// By a file's base name. tare hears of these whatever the budget.
static inline bool is_parallel_library(const char *name)
{
	static const char prefixes[][8] = { "libmpi", "libgomp", "libomp", "libiomp" };
	for (unsigned i = 0; i < sizeof(prefixes) / sizeof(*prefixes); i++) {
		unsigned same = 0;
		while (prefixes[i][same] && name[same] == prefixes[i][same])
			same++;
		if (!prefixes[i][same])
			return true;
	}
	return false;
}

// An intercept's detail.
enum openmp_event {
	OPENMP_BARRIER,
	OPENMP_LOCK,
	OPENMP_TASK,
	OPENMP_GNU_REGION,
	OPENMP_GNU_REDUCING_REGION,
	OPENMP_LLVM_REGION,
};

// In a thread's block.
struct parallel_thread {
	uint64_t ledger;
	bool is_refused; // one
	// By enum openmp_event: calls that may pass the handler by. The trampoline counts them down.
	uint64_t left[OPENMP_TASK + 1];
	struct team_member { // while it is in a region that is watched
		bool is_watched, is_waiting, made_tasks;
		uint32_t timed;
		struct member_waits {
			uint64_t ticks, last, gap;
		} waits[OPENMP_LOCK + 1];
	} member;
};

// What tare tells the agent of the process's MPI library. The addresses are of its PMPI_ functions.
// clang-format off
#define MPI_QUERIES(X) X(Initialized) X(Comm_f2c) X(Comm_group) X(Comm_remote_group) X(Comm_test_inter) X(Group_size) \
	X(Group_rank) X(Group_translate_ranks) X(Group_free) X(Type_size_x)
// clang-format on
#define MPI_QUERY_FIELD(name) uint64_t name;
struct mpi_library {
	uint64_t start, size;
	bool is_open_mpi; // else it has MPICH's ABI
	MPI_QUERIES(MPI_QUERY_FIELD)
};

enum { MPI_GENERATIONS = 256, MPI_TEAMS = 1024, MOST_LEDGERS = 256 };

// In the agent's private state.
struct parallel_process {
	struct mpi_library library;
	uint32_t has_openmp_tool;
	uint64_t world;
	int32_t rank, ranks;
	uint64_t started;                      // when MPI_Init() returned, or 0
	uint32_t generations[MPI_GENERATIONS]; // by hash: how often such a handle was freed
	uint64_t frees;
	struct mpi_freeing {                        // by the same hash
		uint64_t handle, when, others_when; // the last one freed; `frees` then, and at the last other
		uint32_t askers;                    // threads that are asking the library about such a handle
	} freeings[MPI_GENERATIONS];
	struct mpi_team {
		uint64_t name, meetings, last_end;
	} teams[MPI_TEAMS];
	uint32_t ledger_count;
	uint64_t ledgers[MOST_LEDGERS];
};
