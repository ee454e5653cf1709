// parallel_ledger.h: what a thread notes of its calls to MPI and its OpenMP regions.
//
// A thread that has any takes a second block (thread_block.h) for its ledger. It is the one writer; tare
// reads at any time, and trusts no index. A zeroed ledger is ready for use, and nothing that the program's
// correctness depends on is kept there. Times are TSC ticks, and ranks those of MPI_COMM_WORLD.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	LEDGER_AT = 4096, // in its block
	MOST_CALL_ROWS = 1 << 13,
	MOST_MESSAGE_ROWS = 1 << 16,
	MOST_REGION_ROWS = 1 << 12,
	MOST_MEETINGS = 256,
	MOST_AT_ONCE = 1 << 15, // requests in one call
	CALL_BUCKETS = 64,

	NO_PEER = -1,
	SEVERAL_PEERS = -2, // rows with MPI_ROLE_AWAITED tell which
};

enum mpi_role {
	MPI_ROLE_NONE,
	// Of calls.
	MPI_ROLE_BOUND,   // it starts or ends MPI
	MPI_ROLE_BLOCKED, // until the ranks that it needs had come
	MPI_ROLE_MET,     // until all of its team had
	MPI_ROLE_POLLED,  // and found nothing
	// Of messages.
	MPI_ROLE_SENT,
	MPI_ROLE_RECEIVED,
	MPI_ROLE_COLLECTIVE,
	MPI_ROLE_ONE_SIDED,
	MPI_ROLE_AWAITED,
};

struct row_key {
	uint64_t site; // a return address, or a region's function
	uint64_t team; // names a communicator's members, the same on each of them; or 0
	int32_t peer;
	uint16_t routine;
	uint8_t role;
	uint8_t size_class; // the number of bits in the number of bytes
};

struct call_row {
	struct row_key key;
	uint64_t calls;
	struct {
		uint64_t weight, ticks; // of the timed calls, each for all that it stands for
	} buckets[CALL_BUCKETS];        // two to each power of two
};

struct message_row {
	struct row_key key;
	uint64_t messages, bytes;
};

// One collective call. A team's members all keep about the same ones, with no word between them: see
// target/agent/mpi_ledger.c.
struct meeting {
	uint64_t team, sequence;
	uint64_t site;
	uint64_t ticks;
	uint64_t period; // since the team's last one ended
	uint64_t priority;
	uint16_t routine;
	uint8_t size_class;
	bool is_to_root;
};

struct region_row {
	struct row_key key;
	uint64_t entries, elapsed;
	uint64_t serial; // since the region before, outside MPI
	// Of the entries whose threads were watched, each for all that it stands for. The last three are
	// means over the threads.
	uint64_t watched, watched_elapsed, threads_times_elapsed;
	uint64_t working, at_barriers, at_locks;
	uint64_t last_elapsed;
	uint32_t gap, left; // entries that are not watched: after the last one that was, and from now on
	bool is_nested, has_tasks, is_estimated;
};

// What a request, or a message that was matched, is for.
struct mpi_request {
	uint64_t handle;
	struct row_key key; // of its message
	uint64_t amount;    // bytes; for a receive from any source, the communicator
	uint64_t sequence;  // of a collective; for such a receive, the communicator's generation
	uint8_t kind;       // of a collective
	bool is_active, is_persistent;
};

// Of a datatype, a communicator, or one of its ranks.
struct mpi_fact {
	uint64_t handle;
	uint32_t generation;
	int32_t rank;
	uint64_t value; // the datatype's size, the communicator's team, or the rank in MPI_COMM_WORLD
	int32_t size;
	bool is_inter;
};

enum { MPI_REQUESTS = 1 << 15, MPI_FACTS = 64, MPI_PEER_FACTS = 4096, MPI_STATUS_WORDS = 3 };

#define ROWS(type, most)                                                                                     \
	struct {                                                                                             \
		uint32_t count;                                                                              \
		uint32_t index[2 * (most)]; /* by hash: a row's number plus one */                           \
		type rows[most];                                                                             \
	}

struct ledger {
	uint32_t space;
	int32_t tid;
	uint64_t lost;             // calls and messages that there was no room for, or no facts about
	uint64_t passes, readings; // of the agent's gate, and of the clock, that held the program up
	uint64_t own_ticks;        // that the handlers took besides
	uint64_t mpi_ticks;
	int32_t rank, ranks; // both 0 until they are known
	bool saw_init, has_thinned;
	uint32_t most_beside; // other threads that were in MPI as one of its calls ended
	uint32_t meeting_count;
	uint64_t meeting_threshold; // the greatest priority that was dropped

	// The agent's own.
	uint64_t open_call;    // its frame
	uint64_t frees_before; // the process's, when it began
	bool lacks_size;       // its datatype was freed meanwhile
	struct mpi_binding {
		uint64_t sp, return_address;
		uint32_t routine;
	} binding;
	uint64_t brief_calls, brief_end; // of those that do not block; when the last timed one ended
	uint32_t brief_gap, brief_left, spin;
	uint64_t serial_from, not_serial; // when the last region ended, and `mpi_ticks` then
	struct mpi_fact types[MPI_FACTS], comms[MPI_FACTS], peers[MPI_PEER_FACTS];

	struct meeting meetings[MOST_MEETINGS];
	ROWS(struct call_row, MOST_CALL_ROWS) calls;
	ROWS(struct message_row, MOST_MESSAGE_ROWS) messages;
	ROWS(struct region_row, MOST_REGION_ROWS) regions;

	// The agent's own again.
	struct mpi_request requests[MPI_REQUESTS];
	uint64_t handles[MOST_AT_ONCE], statuses[MOST_AT_ONCE][MPI_STATUS_WORDS];
};
