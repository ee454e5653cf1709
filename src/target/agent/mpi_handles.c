#include "target/agent/mpi.h"

#define ASKS_LIBRARY __attribute__((force_align_arg_pointer, noinline))
// ask(Group_size, group, &size): every argument is a word, and so is Open MPI's result of Comm_f2c.
#define ask(function, ...) ASK_PADDED(function, __VA_ARGS__, 0, 0, 0, 0)
#define ASK_PADDED(function, a, b, c, d, e, ...)                                                             \
	((uint64_t(*)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t))agent->parallel.library.function)(   \
		(uint64_t)(a), (uint64_t)(b), (uint64_t)(c), (uint64_t)(d), (uint64_t)(e))

enum { MPICH_COMM_WORLD = 0x44000000, MPICH_BUILT_IN = 1 };

ASKS_LIBRARY bool find_world(void)
{
	struct parallel_process *process = &agent->parallel;
	int is_initialized = 0;
	ask(Initialized, &is_initialized);
	if (!is_initialized)
		return false;
	// The program may have its own copy of Open MPI's variable, so its address says nothing.
	uint64_t world = is_open_mpi() ? ask(Comm_f2c, 0) : MPICH_COMM_WORLD, group = 0;
	ask(Comm_group, world, &group);
	ask(Group_size, group, &process->ranks);
	ask(Group_rank, group, &process->rank);
	ask(Group_free, &group);
	__atomic_store_n(&process->world, world, __ATOMIC_RELEASE);
	return true;
}

static bool is_current(const struct mpi_fact *fact, uint64_t handle)
{
	return fact->handle == handle && fact->generation == *generation_of(handle);
}

static ASKS_LIBRARY void learn_type(struct mpi_fact *fact, uint64_t type)
{
	int64_t size = 0;
	ask(Type_size_x, type, &size);
	*fact = (struct mpi_fact){ type, *generation_of(type), .value = size > 0 ? size : 0 };
}

uint64_t type_size(struct ledger *ledger, uint64_t type)
{
	if (!is_open_mpi() && type >> 30 == MPICH_BUILT_IN)
		return type >> 8 & 0xff;
	struct mpi_fact *fact = &ledger->types[hash_of(type) % MPI_FACTS];
	if (!is_current(fact, type))
		learn_type(fact, type);
	return fact->value;
}

// Each becomes that of the same process in MPI_COMM_WORLD, or negative.
static void translate(uint64_t group, int count, const int32_t *ranks, int32_t *in_world)
{
	uint64_t world = 0;
	ask(Comm_group, agent->parallel.world, &world);
	ask(Group_translate_ranks, group, count, ranks, world, in_world);
	ask(Group_free, &world);
}

// Translating every member would take Open MPI the square of their number, so a few stand for all.
static uint64_t name_team(uint64_t group, int32_t size)
{
	enum { LANDMARKS = 4 };
	int32_t ranks[LANDMARKS] = { 0, size > 1, size / 2, size - 1 }, in_world[LANDMARKS] = { 0 };
	translate(group, LANDMARKS, ranks, in_world);
	uint64_t name = size;
	for (int i = 0; i < LANDMARKS; i++)
		name = (name ^ name >> 29) * 0xbf58476d1ce4e5b9 + (uint32_t)in_world[i];
	return name >> 16 ?: 1;
}

static ASKS_LIBRARY void learn_comm(struct mpi_fact *fact, uint64_t comm)
{
	uint64_t group = 0;
	int32_t is_inter = 0, size = 0, rank = 0;
	ask(Comm_test_inter, comm, &is_inter);
	ask(Comm_group, comm, &group);
	ask(Group_size, group, &size);
	ask(Group_rank, group, &rank);
	uint64_t team = is_inter || !agent->parallel.world ? 0 : name_team(group, size);
	ask(Group_free, &group);
	*fact = (struct mpi_fact){ comm, *generation_of(comm), rank, team, size, is_inter };
}

const struct mpi_fact *comm_facts(struct ledger *ledger, uint64_t comm)
{
	struct mpi_fact *fact = &ledger->comms[hash_of(comm) % MPI_FACTS];
	if (!is_current(fact, comm))
		learn_comm(fact, comm);
	return fact;
}

static ASKS_LIBRARY void learn_peer(struct mpi_fact *fact, uint64_t comm, int32_t rank)
{
	uint64_t group = 0;
	int32_t is_inter = 0, in_world = NO_PEER;
	ask(Comm_test_inter, comm, &is_inter);
	if (is_inter)
		ask(Comm_remote_group, comm, &group);
	else
		ask(Comm_group, comm, &group);
	translate(group, 1, &rank, &in_world);
	ask(Group_free, &group);
	*fact = (struct mpi_fact){ comm, *generation_of(comm), rank, in_world < 0 ? NO_PEER : in_world };
}

int32_t world_rank(struct ledger *ledger, uint64_t comm, int32_t rank)
{
	if (comm == agent->parallel.world)
		return rank;
	if (!agent->parallel.world)
		return NO_PEER;
	struct mpi_fact *fact = &ledger->peers[(hash_of(comm) + rank) % MPI_PEER_FACTS];
	if (!is_current(fact, comm) || fact->rank != rank)
		learn_peer(fact, comm, rank);
	return (int32_t)fact->value;
}

struct __attribute__((packed)) open_mpi_status {
	int32_t source, tag, error, is_cancelled;
	uint64_t bytes;
};

struct mpich_status {
	uint32_t low_bytes, is_cancelled : 1, high_bytes : 31;
	int32_t source, tag, error;
};

struct arrival read_status(uint64_t statuses, uint64_t index)
{
	if (is_open_mpi()) {
		const struct open_mpi_status *status = (const struct open_mpi_status *)statuses + index;
		return (struct arrival){ status->is_cancelled ? NO_PEER : status->source, status->bytes };
	}
	const struct mpich_status *status = (const struct mpich_status *)statuses + index;
	return (struct arrival){ status->is_cancelled ? NO_PEER : status->source,
				 (uint64_t)status->high_bytes << 32 | status->low_bytes };
}
