#include "profile/row_writer.h"

#include <string.h>

#include "base/thread.h"

enum { BATCHES = 32, BATCH_BYTES = 128 << 10 };

// Rows for one statement. While it is queued, a text's or blob's `integer` is its offset in `bytes`.
struct batch {
	const struct row_statement *statement;
	size_t width;
	char *origin;
	VEC(struct sql_value) values;
	VEC(char) bytes;
};

struct row_writer {
	struct profile *profile;
	char *origin;
	pthread_t thread;
	struct batch batches[BATCHES]; // a ring; the one at `queued` is being filled

	pthread_mutex_t lock; // guards what follows
	pthread_cond_t changed;
	size_t queued, written;
	bool stopping;
	struct error *failure;
};

static bool has_bytes(const struct sql_value *value)
{
	return value->type == SQLITE_TEXT || value->type == SQLITE_BLOB;
}

static struct error *write_batch(struct profile *profile, struct batch *batch)
{
	vec_each (value, &batch->values)
		if (has_bytes(value))
			value->bytes = batch->bytes.items + value->integer;
	struct error *error = NULL;
	for (size_t at = 0; !error && at < batch->values.count;) {
		bool many = batch->statement->many && batch->values.count - at >= ROWS_AT_ONCE * batch->width;
		sqlite3_stmt *statement = many ? batch->statement->many : batch->statement->one;
		for (size_t i = 1; i <= batch->width * (many ? ROWS_AT_ONCE : 1); i++)
			profile_bind(statement, (int)i, &batch->values.items[at++]);
		profile_next_row(profile, statement, &error);
		sqlite3_reset(statement);
	}
	return error_wrap(error, "copy %s", batch->origin);
}

static void empty_batch(struct batch *batch)
{
	free(take(batch->origin));
	batch->values.count = batch->bytes.count = 0;
	if (batch->bytes.capacity > 4 * BATCH_BYTES)
		vec_free(&batch->bytes);
}

static void *write_batches(void *context)
{
	struct row_writer *writer = context;
	pthread_mutex_lock(&writer->lock);
	while (!writer->stopping) {
		if (writer->written == writer->queued) {
			pthread_cond_wait(&writer->changed, &writer->lock);
			continue;
		}
		struct batch *batch = &writer->batches[writer->written % BATCHES];
		bool has_failed = writer->failure;
		pthread_mutex_unlock(&writer->lock);
		struct error *error = has_failed ? NULL : write_batch(writer->profile, batch);
		empty_batch(batch);
		pthread_mutex_lock(&writer->lock);
		writer->failure = writer->failure ?: error;
		writer->written++;
		pthread_cond_signal(&writer->changed);
	}
	pthread_mutex_unlock(&writer->lock);
	return NULL;
}

struct error *row_writer_start(struct profile *profile, struct row_writer **writer)
{
	scoped(mem) struct row_writer *started = ecalloc(1, sizeof(*started));
	started->profile = profile;
	pthread_mutex_init(&started->lock, NULL);
	pthread_cond_init(&started->changed, NULL);
	int errnum = thread_start(&started->thread, write_batches, started);
	if (errnum)
		return error_os(errnum, "start a thread");
	*writer = take(started);
	return NULL;
}

// Queues the batch being filled, and waits until at most `most_behind` are unwritten.
static void submit(struct row_writer *writer, size_t most_behind)
{
	pthread_mutex_lock(&writer->lock);
	writer->queued += writer->batches[writer->queued % BATCHES].values.count > 0;
	pthread_cond_signal(&writer->changed);
	while (writer->queued - writer->written > most_behind)
		pthread_cond_wait(&writer->changed, &writer->lock);
	pthread_mutex_unlock(&writer->lock);
}

static struct error *failure_so_far(struct row_writer *writer)
{
	pthread_mutex_lock(&writer->lock);
	struct error *error = writer->failure ? error_new("%s", error_message(writer->failure)) : NULL;
	pthread_mutex_unlock(&writer->lock);
	return error;
}

struct error *row_writer_begin(struct row_writer *writer, const char *origin)
{
	submit(writer, BATCHES - 1);
	free(writer->origin);
	writer->origin = estrdup(origin);
	return failure_so_far(writer);
}

static struct batch *batch_for(struct row_writer *writer, const struct row_statement *statement)
{
	struct batch *batch = &writer->batches[writer->queued % BATCHES];
	size_t size = batch->values.count * sizeof(struct sql_value) + batch->bytes.count;
	if (size && batch->statement == statement && size < BATCH_BYTES)
		return batch;
	submit(writer, BATCHES - 1);
	batch = &writer->batches[writer->queued % BATCHES];
	batch->statement = statement;
	batch->width = sqlite3_bind_parameter_count(statement->one);
	batch->origin = estrdup(writer->origin);
	return batch;
}

void row_writer_add(struct row_writer *writer, const struct row_statement *statement,
		    const struct sql_value *values)
{
	struct batch *batch = batch_for(writer, statement);
	vec_reserve(&batch->values, batch->values.count + batch->width);
	for (const struct sql_value *value = values; value < values + batch->width; value++) {
		struct sql_value *copy = &batch->values.items[batch->values.count++];
		*copy = *value;
		if (!has_bytes(value))
			continue;
		vec_reserve(&batch->bytes, batch->bytes.count + value->size + 1);
		memcpy(batch->bytes.items + batch->bytes.count, value->bytes, value->size);
		copy->integer = (int64_t)batch->bytes.count;
		batch->bytes.count += value->size;
		batch->bytes.items[batch->bytes.count++] = '\0';
	}
}

struct error *row_writer_wait(struct row_writer *writer)
{
	submit(writer, 0);
	return failure_so_far(writer);
}

void row_writer_stop(struct row_writer *writer)
{
	if (!writer)
		return;
	pthread_mutex_lock(&writer->lock);
	writer->stopping = true;
	pthread_cond_signal(&writer->changed);
	pthread_mutex_unlock(&writer->lock);
	pthread_join(writer->thread, NULL);
	for (struct batch *batch = writer->batches; batch < writer->batches + BATCHES; batch++) {
		free(batch->origin);
		vec_free(&batch->values);
		vec_free(&batch->bytes);
	}
	error_free(writer->failure);
	free(writer->origin);
	free(writer);
}
