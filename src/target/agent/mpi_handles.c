#include "target/agent/mpi.h"

#define ASKS_LIBRARY __attribute__((force_align_arg_pointer, noinline))
// ask(Group_size, group, &size): every argument is a word, and so is Open MPI's result of Comm_f2c.
#define ask(function, ...) ASK_PADDED(function, __VA_ARGS__, 0, 0, 0, 0)
#define ASK_PADDED(function, a, b, c, d, e, ...)                                                             \
	((uint64_t(*)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t))agent->parallel.library.function)(   \
		(uint64_t)(a), (uint64_t)(b), (uint64_t)(c), (uint64_t)(d), (uint64_t)(e))

enum { MPICH_COMM_WORLD = 0x44000000 };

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

static struct mpi_freeing *freeing_of(uint64_t handle)
{
	return &agent->parallel.freeings[hash_of(handle) % MPI_GENERATIONS];
}

// The wait is bounded, since an asker may need a lock that this thread holds.
void forget_handle(uint64_t handle)
{
	enum { MOST_YIELDS = 100000 };
	struct mpi_freeing *freeing = freeing_of(handle);
	if (freeing->handle != handle)
		freeing->others_when = freeing->when;
	freeing->when = __atomic_add_fetch(&agent->parallel.frees, 1, __ATOMIC_SEQ_CST);
	__atomic_store_n(&freeing->handle, handle, __ATOMIC_SEQ_CST);
	__atomic_add_fetch(generation_of(handle), 1, __ATOMIC_SEQ_CST);
	for (int i = 0; i < MOST_YIELDS && __atomic_load_n(&freeing->askers, __ATOMIC_SEQ_CST) && in_touch();
	     i++)
		sys(sched_yield);
}

static void let_go(uint64_t handle)
{
	__atomic_sub_fetch(&freeing_of(handle)->askers, 1, __ATOMIC_RELEASE);
}

// Keeps it from being freed until let_go(). False if it may have been during the call: to ask would then
// abort the job. Nor can one ask before the call, where an invalid handle would raise an error of tare's
// making.
static bool hold(struct ledger *ledger, uint64_t handle)
{
	struct mpi_freeing *freeing = freeing_of(handle);
	__atomic_add_fetch(&freeing->askers, 1, __ATOMIC_SEQ_CST);
	bool is_last = __atomic_load_n(&freeing->handle, __ATOMIC_SEQ_CST) == handle;
	if (handle == agent->parallel.world ||
	    (is_last ? freeing->when : freeing->others_when) <= ledger->frees_before)
		return true;
	let_go(handle);
	ledger->lost++;
	return false;
}

ASKS_LIBRARY void learn_type(struct ledger *ledger, struct mpi_fact *fact, uint64_t type)
{
	uint32_t generation = *generation_of(type);
	if (!hold(ledger, type)) {
		*fact = (struct mpi_fact){ 0 };
		ledger->lacks_size = true;
		return;
	}
	int64_t size = 0;
	ask(Type_size_x, type, &size);
	let_go(type);
	*fact = (struct mpi_fact){ type, generation, .value = size > 0 ? size : 0 };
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

ASKS_LIBRARY void learn_comm(struct ledger *ledger, struct mpi_fact *fact, uint64_t comm)
{
	uint32_t generation = *generation_of(comm);
	if (!hold(ledger, comm)) {
		*fact = (struct mpi_fact){ .is_inter = true }; // of which nothing is booked
		return;
	}
	uint64_t group = 0;
	int32_t is_inter = 0, size = 0, rank = 0;
	ask(Comm_test_inter, comm, &is_inter);
	ask(Comm_group, comm, &group);
	let_go(comm);
	ask(Group_size, group, &size);
	ask(Group_rank, group, &rank);
	uint64_t team = is_inter || !agent->parallel.world ? 0 : name_team(group, size);
	ask(Group_free, &group);
	*fact = (struct mpi_fact){ comm, generation, rank, team, size, is_inter };
}

// The rank may come from the status of another request with the same handle. To ask about one that is out of
// range would abort the job.
ASKS_LIBRARY void learn_peer(struct ledger *ledger, struct mpi_fact *fact, uint64_t comm, int32_t rank)
{
	uint32_t generation = *generation_of(comm);
	if (!hold(ledger, comm)) {
		*fact = (struct mpi_fact){ .value = NO_PEER };
		return;
	}
	uint64_t group = 0;
	int32_t is_inter = 0, size = 0, in_world = NO_PEER;
	ask(Comm_test_inter, comm, &is_inter);
	if (is_inter)
		ask(Comm_remote_group, comm, &group);
	else
		ask(Comm_group, comm, &group);
	let_go(comm);
	ask(Group_size, group, &size);
	if (rank >= 0 && rank < size)
		translate(group, 1, &rank, &in_world);
	ask(Group_free, &group);
	*fact = (struct mpi_fact){ comm, generation, rank, in_world < 0 ? NO_PEER : in_world };
}
