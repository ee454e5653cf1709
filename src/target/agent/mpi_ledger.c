// Samples collective calls, and remembers requests.
#include "base/random.h"
#include "target/agent/mpi.h"

enum { REQUEST_TRIES = 32 };

static struct mpi_team *find_team(uint64_t name)
{
	enum { TRIES = 16 };
	for (int i = 0; name && agent->parallel.started && i < TRIES; i++) {
		struct mpi_team *team = &agent->parallel.teams[(hash_of(name) + i) % MPI_TEAMS];
		if (!team->name)
			*team = (struct mpi_team){ name, .last_end = agent->parallel.started };
		if (team->name == name)
			return team;
	}
	return NULL;
}

uint64_t next_meeting(uint64_t team)
{
	struct mpi_team *found = find_team(team);
	return found ? ++found->meetings : 0;
}

// Priority sampling (Duffield, Lund and Thorup), by the time since the team last met. That time is about the
// same on every member that waited or was waited for, and the random number is the same on all. So they keep
// the same meetings, and among them all that lost much time.
void book_meeting(struct ledger *ledger, struct meeting *meeting, uint64_t end)
{
	enum { RANDOM_BITS = 24 };
	struct mpi_team *team = find_team(meeting->team);
	if (!team || end < team->last_end)
		return;
	meeting->period = end - team->last_end;
	team->last_end = end;
	uint64_t seed = meeting->team + meeting->sequence;
	unsigned __int128 scaled = (unsigned __int128)meeting->period << RANDOM_BITS;
	uint64_t divisor = (random_next(&seed) >> (64 - RANDOM_BITS)) + 1;
	if (scaled <= (unsigned __int128)ledger->meeting_threshold * divisor)
		return;
	meeting->priority = (scaled >> 64 ? UINT64_MAX : (uint64_t)scaled) / divisor;
	uint32_t count = ledger->meeting_count;
	if (count < MOST_MEETINGS) {
		ledger->meetings[count] = *meeting;
		__atomic_store_n(&ledger->meeting_count, count + 1, __ATOMIC_RELEASE);
		return;
	}
	struct meeting *least = meeting;
	for (struct meeting *kept = ledger->meetings; kept < ledger->meetings + MOST_MEETINGS; kept++)
		least = kept->priority < least->priority ? kept : least;
	ledger->meeting_threshold = least->priority;
	*least = *meeting;
}

// Libraries use their handles again, so an entry is never removed, only taken over.
static inline struct mpi_request *entry_for(struct ledger *ledger, uint64_t handle)
{
	struct mpi_request *spare = NULL;
	for (int i = 0; i < REQUEST_TRIES; i++) {
		struct mpi_request *entry = &ledger->requests[(hash_of(handle) + i) % MPI_REQUESTS];
		if (entry->handle == handle)
			return entry;
		if (!spare && !entry->is_active && !entry->is_persistent)
			spare = entry;
		if (!entry->handle)
			break;
	}
	return spare;
}

struct mpi_request *add_request(struct ledger *ledger, uint64_t handle)
{
	struct mpi_request *entry = entry_for(ledger, handle);
	if (entry)
		entry->handle = handle;
	else
		ledger->lost++;
	return entry;
}

static struct mpi_request *request_in(struct ledger *ledger, uint64_t handle)
{
	struct mpi_request *entry = entry_for(ledger, handle);
	return entry && entry->handle == handle && (entry->is_active || entry->is_persistent) ? entry : NULL;
}

// NULL unless it is another thread's of this process.
static struct ledger *other_ledger(const struct ledger *own, uint32_t index)
{
	struct ledger *other = (struct ledger *)agent->parallel.ledgers[index];
	return other && other != own && other->space == agent->space ? other : NULL;
}

void count_threads_beside(struct ledger *ledger)
{
	uint32_t beside = 0;
	for (uint32_t i = 0; i < agent->parallel.ledger_count && i < MOST_LEDGERS; i++) {
		const struct ledger *other = other_ledger(ledger, i);
		beside += other && other->open_call;
	}
	if (beside > ledger->most_beside)
		ledger->most_beside = beside;
}

static __attribute__((noinline)) struct mpi_request *request_of_others(struct ledger *ledger, uint64_t handle)
{
	struct mpi_request *found = NULL;
	for (uint32_t i = 0; !found && i < agent->parallel.ledger_count && i < MOST_LEDGERS; i++) {
		struct ledger *other = other_ledger(ledger, i);
		if (other && other->calls.count)
			found = request_in(other, handle);
	}
	return found;
}

struct mpi_request *find_request(struct ledger *ledger, uint64_t handle)
{
	return request_in(ledger, handle) ?: request_of_others(ledger, handle);
}
