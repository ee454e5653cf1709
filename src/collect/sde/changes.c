#include "collect/sde/changes.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "collect/sde/track.h"
#include "launch/proc.h"

#define FIRST_GUESS_S 0.5e-6 // for a pair of calls to the observer

struct change_sum {
	int64_t counter, function;
	uint64_t integer, calls;
	double real;
	bool estimated;
};

static uint64_t observer_in(struct session *session, pid_t pid, const struct mapping *mapping)
{
	struct module *module = modules_find(&session->modules, pid, mapping);
	const struct symbol *symbol = module ? image_symbol_named(module->image, SDE_OBSERVER_SYMBOL) : NULL;
	uint64_t bias;
	return symbol && image_bias(module->image, mapping->start, mapping->offset, &bias)
		       ? bias + symbol->address
		       : 0;
}

// Looks in libsde, and in the program for the static archive. A plugin's copy could be unloaded.
static uint64_t find_observer(struct session *session, pid_t pid)
{
	scoped(mappings) struct mappings mappings = { 0 };
	error_free(proc_mappings(pid, &mappings));
	scoped(mem) char *program = proc_executable(pid);
	uint64_t address = 0;
	vec_each (mapping, &mappings.list)
		if (!address && mapping->executable &&
		    (starts_with(base_name(mapping->path), "libsde.so") ||
		     (program && !strcmp(mapping->path, program))))
			address = observer_in(session, pid, mapping);
	return address;
}

void changes_connect(struct changes *changes, struct session *session, pid_t pid)
{
	if (map_find(&changes->observers, (uint64_t)pid))
		return;
	uint64_t address = find_observer(session, pid);
	if (address && follower_set_observer(&session->follower, pid, address, FIRST_GUESS_S))
		map_insert(&changes->observers, (uint64_t)pid)->number = address;
}

void changes_disconnect(struct changes *changes, pid_t pid)
{
	map_remove(&changes->observers, (uint64_t)pid);
}

void changes_pace(struct changes *changes, struct session *session, struct publisher *publisher)
{
	enum { ENOUGH_CALLS = 8 };
	const struct sde_window *window = publisher->mapping.window;
	const struct map_entry *observer = map_find(&changes->observers, (uint64_t)publisher->pid);
	uint64_t calls = window->observer_calls - publisher->observer_calls;
	uint64_t nanoseconds = window->observer_ns - publisher->observer_ns;
	if (!observer || calls < ENOUGH_CALLS)
		return;
	publisher->observer_calls += calls;
	publisher->observer_ns += nanoseconds;
	follower_set_observer(&session->follower, publisher->pid, observer->number,
			      fmin(2e-9 * (double)nanoseconds / (double)calls, 1));
}

static struct change_sum *sum_for(struct changes *changes, int64_t counter, int64_t function)
{
	struct map_entry *entry = map_insert(&changes->sums, (uint64_t)counter << 32 | (uint64_t)function);
	if (!entry->pointer) {
		struct change_sum *sum = entry->pointer = ecalloc(1, sizeof(*sum));
		*sum = (struct change_sum){ .counter = counter, .function = function };
	}
	return entry->pointer;
}

void changes_add(struct changes *changes, struct session *session, const struct publisher *publisher)
{
	const struct sde_window *window = publisher->mapping.window;
	if (window->unwatched)
		session_notice(session,
			       "only %d software-defined events are measured inside functions: narrow -e",
			       SDE_MAX_WATCHED);
	for (size_t i = 0; window->has_changes && i < SDE_MAX_CHANGES; i++) {
		const struct sde_change *change = &window->changes[i];
		uint64_t key = change->key;
		uint32_t index = (uint32_t)key - 1;
		const struct tally *tally = index < publisher->registrations.count
						    ? publisher->registrations.items[index].tally
						    : NULL;
		int64_t function = tally ? follower_function_id(&session->follower, publisher->pid,
								(uint32_t)(key >> 32))
					 : 0;
		if (!function)
			continue;
		struct change_sum *sum = sum_for(changes, track_counter(session, publisher, tally), function);
		sum->integer += change->integer;
		sum->real += (union sde_number){ .bits = change->real }.real;
		sum->calls += change->calls;
		sum->estimated |= change->estimated;
	}
}

static void write_sum(struct session *session, const struct change_sum *sum)
{
#define OF_FUNCTION                                                                                          \
	" FROM probe_stat JOIN thread ON thread.id = thread JOIN process ON process.id = process "           \
	"WHERE run = ? AND function = ?"
	struct profile *profile = session->profile;
	bool all_timed =
		profile_write(profile, "SELECT min(time_exact)" OF_FUNCTION, session->run, sum->function);
	int64_t calls = profile_write(profile, "SELECT sum(calls)" OF_FUNCTION, session->run, sum->function);
	// The calls that were not timed are taken to be like the rest.
	double scale = !all_timed && calls > 0 ? (double)calls / (double)sum->calls : 1;
	struct sql_value total = scale == 1 && sum->real == 0
					 ? sql_integer((int64_t)sum->integer)
					 : sql_real(scale * ((double)(int64_t)sum->integer + sum->real));
	profile_write(profile,
		      "INSERT OR REPLACE INTO counter_function (run, counter, function, total, exact) "
		      "VALUES (?, ?, ?, ?, ?)",
		      session->run, sum->counter, sum->function, total, all_timed && !sum->estimated);
}

void changes_write(const struct changes *changes, struct session *session)
{
	map_each (entry, &changes->sums) {
		const struct change_sum *sum = entry->pointer;
		if (sum->calls)
			write_sum(session, sum);
	}
}

void drop_changes(struct changes *changes)
{
	map_each (entry, &changes->sums)
		free(entry->pointer);
	drop_map(&changes->sums);
	drop_map(&changes->observers);
}
