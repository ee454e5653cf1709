#include "collect/sde/contents.h"

#include <math.h>

#include "collect/sde/bytes.h"
#include "collect/sde/track.h"
#include "profile/names.h"
#include "wire/sde_pattern.h"

// Past MOST_VALUES, each further recorder keeps only FEWEST_VALUES.
enum { MOST_VALUES = 500000, FEWEST_VALUES = 64, MOST_CONTAINERS = 8192 };

static const char *const type_names[] = { "long long", "int", "double", "float", "bytes" };

// A checked copy of a recording.
struct recorded {
	uint64_t count, stride;
	size_t size, kept; // of `values`, after which there is room for `extras`
	unsigned char *values;
	bool has_last, has_quartiles;
	enum sde_type type;
	bool inferred;
};

// They follow the kept values, so that the type is inferred from them too.
enum { EXTRA_LAST, EXTRA_QUARTILES, EXTRAS = EXTRA_QUARTILES + SDE_QUARTILES };

static unsigned char *value_at(const struct recorded *recorded, size_t index)
{
	return recorded->values + index * recorded->size;
}

static void copy_extras(struct recorded *recorded, const struct sde_recording *recording)
{
	recorded->has_last = recording->summarised == recorded->count;
	recorded->has_quartiles = recorded->has_last && recording->has_quartiles;
	if (recorded->has_last)
		memcpy(value_at(recorded, recorded->kept + EXTRA_LAST), recording->last, recorded->size);
	for (unsigned i = 0; recorded->has_quartiles && i < SDE_QUARTILES; i++)
		memcpy(value_at(recorded, recorded->kept + EXTRA_QUARTILES + i), recording->quartiles[i],
		       recorded->size);
}

static bool copy_recording(const struct sde_window *window, const struct registration *registration,
			   size_t most, struct recorded *recorded)
{
	const struct sde_recording *recording =
		sde_heap_at(window, registration->entry->detail, sizeof(*recording));
	if (!recording)
		return false;
	uint64_t size = recording->size, kept = recording->kept, stride = recording->stride, step = 1;
	size = size < SDE_KEPT_BYTES ? size : SDE_KEPT_BYTES;
	const unsigned char *values = sde_heap_at(window, recording->values, size * kept);
	if (!values || !size || !kept || kept > SDE_KEPT_VALUES || !stride || stride > UINT64_C(1) << 40)
		return false;
	while (kept > most * step)
		step *= 2;
	*recorded = (struct recorded){
		.count = registration->value.number.bits,
		.stride = stride * step,
		.size = size,
		.kept = (kept + step - 1) / step,
		.values = ecalloc(kept + EXTRAS, size),
		.type = registration->type,
		.inferred = registration->type == SDE_OPAQUE || size != sde_type_size(registration->type),
	};
	for (size_t i = 0; i < recorded->kept; i++)
		memcpy(value_at(recorded, i), values + i * step * size, size);
	copy_extras(recorded, recording);
	if (recorded->inferred)
		recorded->type = sde_infer_type(recorded->values, recorded->kept + EXTRAS, size);
	return true;
}

static struct sql_value number_at(const struct recorded *recorded, size_t index)
{
	if (recorded->type == SDE_OPAQUE)
		return sql_real(NAN);
	union sde_number number = sde_number_from(value_at(recorded, index), recorded->type);
	return sql_sde_value((struct sde_value){ number, sde_type_is_real(recorded->type) });
}

static int compare_numbers(const void *first, const void *second)
{
	const struct sql_value *a = first, *b = second;
	if (a->type == SQLITE_INTEGER)
		return ORDER(a->integer, b->integer);
	return isnan(a->real) || isnan(b->real) ? ORDER(isnan(a->real), isnan(b->real))
						: ORDER(a->real, b->real);
}

// Returns whether they are exact. libsde's are; after a crash there are only the kept values to go by.
static bool find_quartiles(const struct recorded *recorded, struct sql_value quartiles[SDE_QUARTILES])
{
	if (recorded->has_quartiles) {
		for (unsigned i = 0; i < SDE_QUARTILES; i++)
			quartiles[i] = number_at(recorded, recorded->kept + EXTRA_QUARTILES + i);
		return true;
	}
	scoped(mem) struct sql_value *sorted = ecalloc(recorded->kept, sizeof(*sorted));
	for (size_t i = 0; i < recorded->kept; i++)
		sorted[i] = number_at(recorded, i);
	qsort(sorted, recorded->kept, sizeof(*sorted), compare_numbers);
	for (unsigned i = 0; i < SDE_QUARTILES; i++)
		quartiles[i] = sorted[sde_quartile_rank(recorded->kept, i)];
	return recorded->kept == recorded->count;
}

static void write_value(struct session *session, int64_t recorder, const struct recorded *recorded,
			size_t index, uint64_t position, uint64_t weight)
{
	struct sde_text hex =
		sde_bytes_as_hex(value_at(recorded, index), recorded->inferred ? recorded->size : 0);
	profile_write(session->profile, "INSERT INTO sde_value VALUES (?, ?, ?, ?, ?, nullif(?, ''))",
		      session->run, recorder, position, weight, number_at(recorded, index), hex.text);
}

static void write_recorded(struct session *session, int64_t counter, int64_t process,
			   const struct recorded *recorded)
{
	struct sql_value quartiles[SDE_QUARTILES];
	bool exact = find_quartiles(recorded, quartiles);
	int64_t recorder =
		profile_write(session->profile,
			      "INSERT INTO sde_recorder VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
			      session->run, counter, process, recorded->count, type_names[recorded->type],
			      recorded->inferred && recorded->type != SDE_OPAQUE, recorded->stride,
			      quartiles[0], quartiles[1], quartiles[2], quartiles[3], quartiles[4], exact);
	for (size_t i = 0; i < recorded->kept; i++)
		write_value(session, recorder, recorded, i, i * recorded->stride, recorded->stride);
	if (recorded->has_last && (recorded->kept - 1) * recorded->stride < recorded->count - 1)
		write_value(session, recorder, recorded, recorded->kept + EXTRA_LAST, recorded->count - 1, 0);
}

static bool has_room(struct contents *contents, struct session *session)
{
	if (contents->containers++ < MOST_CONTAINERS)
		return true;
	session_notice(session, "only the first %d recorders and counting sets have their contents kept",
		       MOST_CONTAINERS);
	contents->incomplete = true;
	return false;
}

static void write_recorder(struct contents *contents, struct session *session,
			   const struct publisher *publisher, const struct registration *registration)
{
	const struct sde_window *window = publisher->mapping.window;
	const char *name = registration->tally->name;
	if (registration->untouched)
		return;
	scoped(mem) char *description = sde_heap_string(window, registration->entry->description);
	int64_t counter = profile_counter(session->profile, name, NULL, description, "sum");
	if (registration->entry->ordered && !map_find(&contents->ordered, (uint64_t)counter))
		map_insert(&contents->ordered, (uint64_t)counter)->pointer = estrdup(name);
	if (registration->value.number.integer <= 0 || !has_room(contents, session))
		return;
	struct recorded recorded;
	size_t most = contents->values < MOST_VALUES ? SDE_KEPT_VALUES : FEWEST_VALUES;
	if (!copy_recording(window, registration, most, &recorded)) {
		contents->incomplete = true;
		return;
	}
	write_recorded(session, counter, publisher->process->id, &recorded);
	contents->values += recorded.kept;
	free(recorded.values);
}

static void write_member(struct session *session, int64_t counter, int64_t process, struct sde_member member)
{
	int64_t number = 0;
	bool is_number = sde_bytes_as_integer(member.bytes, member.key_size, &number);
	struct sde_text key = sde_bytes_as_hex(member.bytes, member.key_size);
	struct sde_text text = sde_bytes_as_string(member.bytes, member.key_size);
	struct sde_text whole =
		sde_bytes_as_hex(member.bytes, member.size > member.key_size ? member.size : 0);
	profile_write(session->profile,
		      "INSERT INTO sde_member VALUES (?, ?, ?, ?, ?, ?, nullif(?, ''), nullif(?, ''), ?)",
		      session->run, counter, process, member.type_id, key.text,
		      sql_integer_if(is_number, number), text.text, whole.text, member.count);
}

static void write_set(struct contents *contents, struct session *session, const struct publisher *publisher,
		      const struct registration *registration)
{
	const struct sde_window *window = publisher->mapping.window;
	uint32_t offset = registration->entry->detail;
	const struct sde_members *listing = sde_heap_at(window, offset, sizeof(*listing));
	uint64_t kept = listing ? listing->kept : 0;
	if (!listing && registration->value.number.integer > 0)
		session_notice(session, "the members of %s are unknown, as its process did not end by exit",
			       registration->tally->name);
	if (!kept || kept > SDE_KEPT_MEMBERS ||
	    !sde_heap_at(window, offset, sizeof(*listing) + kept * sizeof(*listing->members)) ||
	    !has_room(contents, session))
		return;
	int64_t counter = track_counter(session, publisher, registration->tally);
	for (uint64_t i = 0; i < kept; i++)
		write_member(session, counter, publisher->process->id, listing->members[i]);
}

void contents_write(struct contents *contents, struct session *session, const struct publisher *publisher)
{
	vec_each (registration, &publisher->registrations) {
		if (!registration->tally || !registration->tally->selected)
			continue;
		if (registration->kind == SDE_ENTRY_RECORDER)
			write_recorder(contents, session, publisher, registration);
		else if (registration->kind == SDE_ENTRY_SET)
			write_set(contents, session, publisher, registration);
	}
}

struct distribution {
	struct sql_value quartiles[SDE_QUARTILES];
	bool ends_exact, quartiles_exact;
	const char *excuse;
};

static void write_quartiles(struct session *session, const char *patterns, const char *recorder,
			    const struct distribution *distribution)
{
	static const char *const combinations[SDE_QUARTILES] = { "min", "mean", "mean", "mean", "max" };
	for (unsigned i = 0; i < SDE_QUARTILES; i++) {
		const char *suffix = sde_recorder_suffixes[i + 1];
		if (!sde_name_is_selected(patterns, recorder, "") &&
		    !sde_name_is_selected(patterns, recorder, suffix))
			continue;
		scoped(mem) char *name = eformat("%s%s", recorder, suffix);
		bool is_end = i == 0 || i == SDE_QUARTILES - 1,
		     known = distribution->quartiles[i].type != SQLITE_NULL;
		profile_write(session->profile,
			      "INSERT INTO counter_value (run, counter, value, exact, not_measured) VALUES "
			      "(?, ?, ?, ?, ?)",
			      session->run,
			      profile_counter(session->profile, name, NULL, NULL, combinations[i]),
			      distribution->quartiles[i],
			      is_end ? distribution->ends_exact : distribution->quartiles_exact,
			      known ? NULL : distribution->excuse);
	}
}

static struct distribution distribution_from(sqlite3_stmt *row, bool complete)
{
	struct distribution distribution = {
		.ends_exact = complete && sqlite3_column_int(row, SDE_QUARTILES),
		.quartiles_exact = complete && sqlite3_column_int(row, SDE_QUARTILES + 1),
		.excuse = sqlite3_column_type(row, SDE_QUARTILES) == SQLITE_NULL
				  ? "it holds no values"
				  : "its values are not plain numbers",
	};
	for (int i = 0; i < SDE_QUARTILES; i++) {
		int type = sqlite3_column_type(row, i);
		distribution.quartiles[i] =
			type == SQLITE_FLOAT
				? sql_real(sqlite3_column_double(row, i))
				: sql_integer_if(type == SQLITE_INTEGER, sqlite3_column_int64(row, i));
	}
	return distribution;
}

void contents_finish(struct contents *contents, struct session *session, const char *patterns)
{
	if (!contents->ordered.count)
		return;
	scoped(query) sqlite3_stmt *query = NULL;
	scoped(error) struct error *error =
		profile_prepare(session->profile,
				"SELECT min, q1, median, q3, max, ends_exact, quartiles_exact, id "
				"FROM counter LEFT JOIN _sde_quartiles ON counter = id WHERE id <= (SELECT "
				"max(id) FROM counter) ORDER BY id",
				&query);
	while (!error && profile_next_row(session->profile, query, &error)) {
		const char *name = map_pointer(&contents->ordered,
					       (uint64_t)sqlite3_column_int64(query, SDE_QUARTILES + 2));
		struct distribution distribution = distribution_from(query, !contents->incomplete);
		if (name)
			write_quartiles(session, patterns, name, &distribution);
	}
	if (error)
		session_notice(session, "recorders have no quartiles: %s", error_message(error));
}

void drop_contents(struct contents *contents)
{
	map_each (entry, &contents->ordered)
		free(entry->pointer);
	drop_map(&contents->ordered);
}
