// Sequences of short kernels that repeat.
//
// A queue's launches are cut into runs at each long kernel and each transfer. A run that repeats itself is
// reduced to its period, and any other is a sequence as it stands.
#include <sys/param.h>

#include "advice/rule.h"

#define LEAST_SHARE 0.02 // of all sequences together
#define LEAST_OWN_SHARE 0.005

enum {
	LONGEST_RUN = 512,
	LONGEST_SEQUENCE = 64,
	LEAST_REPEATS = 16,
	MOST_QUEUES = 64,
	MOST_SEQUENCES = 1024,
	MOST_SHAPES = 1 << 16,
};

struct launch {
	const char *name;
	double device_s, overhead_s;
};

struct run {
	struct launch launches[LONGEST_RUN];
	size_t length;
};

struct sequence {
	const char *names[LONGEST_SEQUENCE];
	size_t length;
	int64_t repeats;
	double device_s, overhead_s;
};

struct fusion {
	struct map runs;      // by queue
	struct map votes;     // by kernel and size: its short launches less its long ones
	struct map sequences; // by the hash of their names
};

// By majority, so that one slow launch does not cut a sequence in two.
static bool is_short(struct fusion *fusion, const struct operation *kernel)
{
	int vote = kernel->end - kernel->start < SHORT_KERNEL_S ? 1 : -1;
	if (fusion->votes.count >= MOST_SHAPES)
		return vote > 0;
	struct map_entry *votes =
		map_insert(&fusion->votes, hash_pair((uintptr_t)kernel->name, kernel->work_items));
	votes->number += vote;
	return (int64_t)votes->number > 0;
}

// The same wherever a loop is entered: it adds up the steps from each name to the next.
static uint64_t sequence_key(const struct launch *launches, size_t length)
{
	uint64_t key = 0;
	for (size_t i = 0; i < length; i++)
		key += hash_pair((uintptr_t)launches[i].name, (uintptr_t)launches[(i + 1) % length].name);
	return key;
}

static void count_sequence(struct fusion *fusion, const struct launch *launches, size_t length,
			   size_t repeats)
{
	struct sequence *sequence = map_state(&fusion->sequences, sequence_key(launches, length),
					      sizeof(*sequence), MOST_SEQUENCES);
	if (!sequence)
		return;
	for (; sequence->length < length; sequence->length++)
		sequence->names[sequence->length] = launches[sequence->length].name;
	sequence->repeats += (int64_t)repeats;
	for (size_t i = 0; i < length * repeats; i++) {
		sequence->device_s += launches[i].device_s;
		sequence->overhead_s += launches[i].overhead_s;
	}
}

// How many launches the best period covers in whole repeats; 0 if none repeats.
static size_t find_period(const struct launch *launches, size_t length, size_t *best_period)
{
	size_t best = 0;
	for (size_t period = 1; period <= MIN(length / 2, LONGEST_SEQUENCE); period++) {
		size_t end = period;
		while (end < length && launches[end].name == launches[end - period].name)
			end++;
		if (end >= 2 * period && end - end % period > best) {
			best = end - end % period;
			*best_period = period;
		}
		if (end == length)
			break;
	}
	return best;
}

static void end_run(struct fusion *fusion, struct run *run)
{
	size_t length = run->length, period = 0;
	run->length = 0;
	if (length < 2)
		return;
	if (length <= LONGEST_SEQUENCE && find_period(run->launches, length, &period) < length) {
		count_sequence(fusion, run->launches, length, 1);
		return;
	}
	for (size_t at = 0, covered; at < length; at += MAX(covered, 1)) {
		covered = find_period(run->launches + at, length - at, &period);
		if (covered)
			count_sequence(fusion, run->launches + at, period, covered / period);
	}
}

static void observe(void *state, const struct operation *operation)
{
	struct fusion *fusion = state;
	if (!runs_on_device(operation))
		return;
	struct run *run = map_state(&fusion->runs, hash_pair(operation->device, operation->queue),
				    sizeof(*run), MOST_QUEUES);
	if (!run)
		return;
	if (operation->kind != COMMAND_KERNEL || operation->flags & REPLAYED ||
	    !is_short(fusion, operation)) {
		end_run(fusion, run);
		return;
	}
	// The host's call and the device's wait for it overlap.
	double overhead = fmax(fmax(operation->returned - operation->called, operation->dispatch_s), 0);
	run->launches[run->length++] =
		(struct launch){ operation->name, fmax(operation->end - operation->start, 0),
				 fmin(overhead, DEAREST_LAUNCH_S) };
	if (run->length == LONGEST_RUN)
		end_run(fusion, run);
}

static char *join_names(const struct sequence *sequence)
{
	char *names = estrdup(sequence->names[0]);
	for (size_t i = 1; i < sequence->length; i++) {
		scoped(mem) char *before = names;
		names = eformat("%s, %s", before, sequence->names[i]);
	}
	return names;
}

// 0 if it is not worth a word. Fusing leaves one launch a repeat; one kernel's repeats can themselves be a
// single launch.
static double saving_of(const struct sequence *sequence, double span_s)
{
	double fused = (double)(sequence->length > 1 ? (int64_t)sequence->length : sequence->repeats);
	double saving = sequence->overhead_s * (fused - 1) / fused;
	return sequence->repeats >= LEAST_REPEATS && is_significant(saving, span_s, LEAST_OWN_SHARE) ? saving
												     : 0;
}

static void tell(const struct sequence *sequence, double span_s, findings_t *findings)
{
	double length = (double)sequence->length, launches = length * (double)sequence->repeats;
	double saving = saving_of(sequence, span_s);
	if (saving == 0)
		return;
	scoped(mem) char *what =
		length > 1 ? eformat("These %zu kernels", sequence->length) : estrdup("This kernel");
	vec_push(
		findings,
		{ "fuse-kernels", join_names(sequence), sequence->repeats, fmin(saving, span_s),
		  eformat("%s ran back to back %s times; on average a launch ran for %s and cost %s to make.",
			  what, format_count(sequence->repeats).text,
			  format_duration(sequence->device_s / launches).text,
			  format_duration(sequence->overhead_s / launches).text),
		  length > 1 ? "Fuse them into one kernel."
			     : "Give each launch more work, or loop in the kernel." });
}

static void conclude(void *state, double span_s, findings_t *findings)
{
	struct fusion *fusion = state;
	map_each (run, &fusion->runs)
		end_run(fusion, run->pointer);
	double saving = 0;
	map_each (sequence, &fusion->sequences)
		saving += saving_of(sequence->pointer, span_s);
	if (is_significant(saving, span_s, LEAST_SHARE))
		map_each (sequence, &fusion->sequences)
			tell(sequence->pointer, span_s, findings);
}

static void drop(void *state)
{
	struct fusion *fusion = state;
	drop_map_and_values(&fusion->runs);
	drop_map(&fusion->votes);
	drop_map_and_values(&fusion->sequences);
}

const struct rule fusion_rule = { sizeof(struct fusion), observe, conclude, drop };
