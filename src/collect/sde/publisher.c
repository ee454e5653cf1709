#include "collect/sde/publisher.h"

#include <errno.h>
#include <signal.h>
#include <sys/uio.h>

#include "wire/sde_pattern.h"

struct publisher *publisher_create(struct sde_mapping mapping)
{
	struct publisher *publisher = ecalloc(1, sizeof(*publisher));
	publisher->mapping = mapping;
	publisher->pid = (pid_t)(mapping.window->pid & INT32_MAX);
	publisher->token_address = mapping.window->token_address;
	publisher->token = mapping.window->token;
	return publisher;
}

void publisher_destroy(struct publisher *publisher)
{
	vec_each (tally, &publisher->tallies) {
		free((*tally)->name);
		free(*tally);
	}
	vec_free(&publisher->tallies);
	vec_free(&publisher->registrations);
	drop_map(&publisher->tallies_by_hash);
	free(publisher);
}

bool sde_name_is_selected(const char *patterns, const char *name, const char *suffix)
{
	if (!*patterns)
		return true;
	scoped(mem) char *whole = eformat("%s%s", name + strlen(SDE_NAME_PREFIX), suffix);
	return sde_patterns_match(patterns, whole);
}

bool sde_is_selected(const char *patterns, const char *name, enum sde_entry_kind kind)
{
	bool selected = sde_name_is_selected(patterns, name, "");
	for (unsigned i = 0; kind == SDE_ENTRY_RECORDER && i < SDE_RECORDER_PARTS; i++)
		selected |= sde_name_is_selected(patterns, name, sde_recorder_suffixes[i]);
	return selected;
}

static void take_reading(struct registration *registration, union sde_number number, bool exact)
{
	bool is_source = registration->kind == SDE_ENTRY_VARIABLE || registration->kind == SDE_ENTRY_CALLBACK;
	enum sde_type type = is_source ? registration->type : SDE_LONG_LONG;
	union sde_number baseline = { .bits = registration->entry->baseline };
	registration->untouched = registration->inherited && number.bits == baseline.bits;
	if (!is_source || !registration->instant)
		number = sde_number_since(number, baseline, type);
	bool is_same = registration->value.number.bits == number.bits;
	registration->value = (struct sde_value){ number, sde_type_is_real(type) };
	registration->known = true;
	// A process that is leaving may be read once more, which must not undo its last reading.
	registration->exact = exact || (registration->exact && is_same);
}

static uint64_t sum_mirrors(const struct sde_window *window, uint32_t slot)
{
	uint32_t count = slot < SDE_MIRROR_SLOTS ? window->mirror_count : 0;
	uint64_t sum = 0;
	for (uint32_t i = 0; i < count && i < SDE_MAX_MIRRORS; i++)
		sum += (uint64_t)atomic_load_explicit(&window->mirrors[i][slot], memory_order_relaxed);
	return sum;
}

// Reads what is in the window, which leaves out live variables and groups.
static void read_published(const struct sde_window *window, struct registration *registration)
{
	const struct sde_entry *entry = registration->entry;
	union sde_number number = { .bits = entry->value };
	if (registration->kind == SDE_ENTRY_COUNTER)
		number.bits += sum_mirrors(window, entry->slot);
	// After the mirrors: once the entry is settled, its slots may count for the next registration.
	uint32_t state = entry->state;
	registration->state = state < SDE_STATES ? state : SDE_UNREADABLE;
	if (registration->kind == SDE_ENTRY_GROUP)
		return;
	bool is_count = registration->kind == SDE_ENTRY_RECORDER || registration->kind == SDE_ENTRY_SET ||
			(registration->kind == SDE_ENTRY_COUNTER && state != SDE_SETTLED);
	if (is_count)
		take_reading(registration, number, true);
	else if (state == SDE_SETTLED || state == SDE_SAMPLED)
		take_reading(registration, (union sde_number){ .bits = entry->reading },
			     state == SDE_SETTLED);
	else if (state == SDE_INHERITED)
		registration->untouched = true;
}

enum { BATCH = 128 };

// Variables are read many to a system call, behind the token that proves whose they are.
struct batch {
	struct registration *registrations[BATCH];
	struct iovec places[BATCH + 1];
	size_t count;
};

// Returns how many variables it read before one that is not mapped, or -1 with errno set. ESTALE says that
// the process runs another image.
static ssize_t read_batch(const struct publisher *publisher, pid_t tid, struct batch *batch, bool exact)
{
	uint64_t words[BATCH + 1] = { 0 };
	struct iovec copies[BATCH + 1];
	batch->places[0] = (struct iovec){ (void *)publisher->token_address, sizeof(uint64_t) };
	for (size_t i = 0; i <= batch->count; i++)
		copies[i] = (struct iovec){ &words[i], batch->places[i].iov_len };
	ssize_t left = process_vm_readv(tid, copies, batch->count + 1, batch->places, batch->count + 1, 0);
	if (left < 0 && errno != EFAULT)
		return -1;
	if (words[0] != publisher->token) {
		errno = ESTALE;
		return -1;
	}
	left -= (ssize_t)sizeof(uint64_t);
	size_t done = 0;
	for (; done < batch->count && (left -= (ssize_t)copies[done + 1].iov_len) >= 0; done++) {
		struct registration *registration = batch->registrations[done];
		// If it was unregistered meanwhile, its memory may have been freed.
		if (registration->entry->state == SDE_LIVE)
			take_reading(registration, sde_number_from(&words[done + 1], registration->type),
				     exact);
	}
	return (ssize_t)done;
}

// Fills the batch from tally `next` on, and notes which tally follows each variable.
static void fill_batch(struct publisher *publisher, struct batch *batch, size_t next, size_t after[BATCH])
{
	for (batch->count = 0; next < publisher->tallies.count && batch->count < BATCH;) {
		struct registration *registration = tally_latest(publisher, publisher->tallies.items[next++]);
		if (registration->kind != SDE_ENTRY_VARIABLE || registration->state != SDE_LIVE)
			continue;
		after[batch->count] = next;
		batch->registrations[batch->count++] = registration;
		batch->places[batch->count] = (struct iovec){ (void *)registration->entry->address,
							      sde_type_size(registration->type) };
	}
}

static bool read_variables(struct publisher *publisher, pid_t tid, bool exact)
{
	struct batch batch;
	size_t after[BATCH];
	for (size_t next = 0;;) {
		fill_batch(publisher, &batch, next, after);
		ssize_t done = read_batch(publisher, tid, &batch, exact);
		if (done < 0) // ESRCH alone may only mean that the main thread has ended.
			return errno != ESTALE && (!kill(publisher->pid, 0) || errno != ESRCH);
		if ((size_t)done == batch.count && batch.count < BATCH)
			return true;
		next = after[(size_t)done < batch.count ? (size_t)done : batch.count - 1];
	}
}

// A level that was registered again is no longer there under its old registration.
static bool is_superseded(const struct publisher *publisher, const struct registration *member)
{
	return member->continued || (member->instant && tally_latest(publisher, member->tally) != member);
}

static void add_member(struct registration *group, const struct registration *member, bool is_first)
{
	group->value =
		is_first ? member->value : sde_value_combine(group->value, member->value, group->operation);
	group->instant = (is_first || group->instant) && member->instant && member->kind != SDE_ENTRY_COUNTER;
	group->known &= member->known;
	group->exact &= member->exact;
	group->untouched &= member->untouched;
	if (!member->known)
		group->state = member->state;
}

static void add_up_group(struct publisher *publisher, struct registration *group, unsigned depth)
{
	enum { DEEPEST = 64 };
	const struct sde_window *window = publisher->mapping.window;
	if (group->round == publisher->round || depth > DEEPEST)
		return;
	group->round = publisher->round;
	group->known = group->exact = true;
	group->untouched = group->inherited;
	group->value = (struct sde_value){ 0 };
	bool is_first = true;
	// A link leads to one that was made before it, which rules out a loop.
	for (uint32_t offset = group->entry->detail, limit = UINT32_MAX; offset < limit;) {
		const struct sde_link *shared = sde_heap_at(window, offset, sizeof(*shared));
		if (!shared)
			break;
		struct sde_link link = *shared;
		limit = offset;
		offset = link.next;
		if (link.entry >= publisher->registrations.count)
			continue;
		struct registration *member = &publisher->registrations.items[link.entry];
		if (!member->tally || member->state == SDE_INHERITED || is_superseded(publisher, member))
			continue;
		if (member->kind == SDE_ENTRY_GROUP)
			add_up_group(publisher, member, depth + 1);
		add_member(group, member, is_first);
		is_first = false;
	}
}

// The registration has ended, and another follows it.
static void carry_over(struct publisher *publisher, struct tally *tally, bool continued)
{
	struct registration *old = tally_latest(publisher, tally);
	read_published(publisher->mapping.window, old);
	if (old->kind == SDE_ENTRY_GROUP) {
		publisher->round++;
		add_up_group(publisher, old, 0);
	}
	old->continued = continued;
	if (old->instant || continued || old->untouched)
		return;
	tally->earlier_exact &= old->known && old->exact;
	if (!old->known)
		return;
	unsigned operation = old->kind == SDE_ENTRY_GROUP ? old->operation : SDE_SUM;
	tally->earlier =
		tally->has_earlier ? sde_value_combine(tally->earlier, old->value, operation) : old->value;
	tally->has_earlier = true;
}

static struct tally *find_tally(struct publisher *publisher, char *name, enum sde_entry_kind kind)
{
	for (uint64_t key = hash_text(name) + kind;; key++) {
		struct map_entry *slot = map_insert(&publisher->tallies_by_hash, key);
		struct tally *tally = slot->pointer;
		if (!tally) {
			tally = slot->pointer = ecalloc(1, sizeof(*tally));
			*tally = (struct tally){ .name = estrdup(name),
						 .latest = UINT32_MAX,
						 .earlier_exact = true };
			return *vec_push(&publisher->tallies, tally);
		}
		if (tally_latest(publisher, tally)->kind == kind && !strcmp(tally->name, name))
			return tally;
	}
}

static void add_registration(struct publisher *publisher, const char *patterns)
{
	const struct sde_window *window = publisher->mapping.window;
	uint32_t index = (uint32_t)publisher->registrations.count;
	const struct sde_entry *entry = &window->entries[index];
	uint8_t kind = entry->kind, type = entry->type, operation = entry->operation;
	struct registration *registration = vec_push(&publisher->registrations, { .entry = entry });
	scoped(mem) char *short_name = sde_heap_string(window, entry->name);
	if (!short_name || kind >= SDE_ENTRY_KINDS || type > SDE_OPAQUE || operation > SDE_MIN)
		return;
	scoped(mem) char *name = eformat(SDE_NAME_PREFIX "%s", short_name);
	struct tally *tally = find_tally(publisher, name, kind);
	if (tally->latest == UINT32_MAX)
		tally->selected = sde_is_selected(patterns, name, kind);
	else
		carry_over(publisher, tally, entry->continues);
	tally->latest = index;
	*registration = (struct registration){
		.entry = entry,
		.tally = tally,
		.kind = kind,
		.type = type,
		.operation = operation,
		.instant = entry->instant,
		.inherited = entry->inherited,
	};
	if (registration->inherited && kind == SDE_ENTRY_VARIABLE)
		take_reading(registration, (union sde_number){ .bits = entry->baseline }, false);
	read_published(window, registration);
}

bool publisher_read(struct publisher *publisher, const char *patterns, pid_t tid, bool leaving)
{
	const struct sde_window *window = publisher->mapping.window;
	for (uint32_t count = sde_entry_count(window); publisher->registrations.count < count;)
		add_registration(publisher, patterns);
	vec_each (tally, &publisher->tallies)
		read_published(window, tally_latest(publisher, *tally));
	bool runs = read_variables(publisher, tid, leaving);
	publisher->round++;
	vec_each (tally, &publisher->tallies)
		if (tally_latest(publisher, *tally)->kind == SDE_ENTRY_GROUP)
			add_up_group(publisher, tally_latest(publisher, *tally), 0);
	return runs;
}

bool tally_value(const struct publisher *publisher, const struct tally *tally, struct sde_value *value,
		 bool *exact)
{
	const struct registration *latest = tally_latest(publisher, tally);
	unsigned operation = latest->kind == SDE_ENTRY_GROUP ? latest->operation : SDE_SUM;
	*value = tally->has_earlier ? sde_value_combine(tally->earlier, latest->value, operation)
				    : latest->value;
	*exact = latest->exact && tally->earlier_exact;
	return latest->known;
}

const char *tally_excuse(const struct publisher *publisher, const struct tally *tally)
{
	const struct registration *latest = tally_latest(publisher, tally);
	switch (latest->state) {
	case SDE_ON_STACK:
		return "its data was on a stack at exit: unregister it first, or make it static";
	case SDE_UNLOADED:
		return "its library was unloaded";
	case SDE_FAULTED:
		return "its callback crashed";
	case SDE_TIMED_OUT:
		return "its callback did not return in time";
	case SDE_UNREADABLE:
		return "its address or type is not valid";
	default:
		return latest->kind == SDE_ENTRY_CALLBACK
			       ? "the process ended before a safe point for its callback"
			       : "the process ended before it was read";
	}
}
