#include "unwind/inline_reader.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/thread.h"

struct private_image {
	struct inline_finder finder; // its image is NULL if the file is gone or has changed
	char *source, *path;
	uint64_t identity;
	bool is_opened;
};

struct inline_reader {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct map images; // by the owner's image
	inline_questions_t asked, answered;
	size_t open_questions;
	double rest;
	bool is_running, is_abandoned;

	// The thread's own.
	inline_questions_t waiting;
	double worked_at, worked_s; // the last slow answer, and all work since
};

static void wait_until(struct inline_reader *reader, double time)
{
	struct timespec limit = { (time_t)time, (long)(1e9 * fmod(time, 1)) };
	pthread_cond_timedwait(&reader->changed, &reader->lock, &limit);
}

static void answer(struct inline_question *question)
{
	struct private_image *own = question->image;
	if (!own->is_opened)
		own->finder.image = image_reopen(own->source, own->path, own->identity);
	own->is_opened = true;
	if (!own->finder.image)
		return;
	inline_finder_seek(&own->finder, question->address);
	vec_each (call, &own->finder.calls)
		vec_push(&question->calls, *call);
}

static void free_reader(struct inline_reader *reader)
{
	map_each (entry, &reader->images) {
		struct private_image *own = entry->pointer;
		drop_inline_finder(&own->finder);
		image_close(own->finder.image);
		free(own->source);
		free(own->path);
	}
	drop_map_and_values(&reader->images);
	vec_each (question, &reader->answered)
		vec_free(&question->calls);
	vec_free(&reader->answered);
	vec_free(&reader->asked);
	vec_free(&reader->waiting);
	free(reader);
}

// What takes time is to open a module, and to index a unit.
static bool is_quick(const struct inline_question *question)
{
	const struct private_image *own = question->image;
	return own->is_opened &&
	       (!own->finder.image || inline_finder_has_read(&own->finder, question->address));
}

// Moves to `answers` the quick ones from `first` on. So all of a unit's functions get their calls together.
static void answer_quick(inline_questions_t *waiting, size_t first, inline_questions_t *answers)
{
	size_t kept = first;
	for (size_t i = first; i < waiting->count; i++)
		if (is_quick(&waiting->items[i]))
			answer(vec_push(answers, waiting->items[i]));
		else
			waiting->items[kept++] = waiting->items[i];
	waiting->count = kept;
}

// Holds the lock, but for the reading. The oldest question goes first, since samples leave in order.
static void answer_some(struct inline_reader *reader, bool has_rested)
{
	inline_questions_t *waiting = &reader->waiting;
	size_t first_new = waiting->count;
	vec_each (question, &reader->asked)
		vec_push(waiting, *question);
	reader->asked.count = 0;
	pthread_mutex_unlock(&reader->lock);
	scoped(vec) inline_questions_t answers = { 0 };
	double before = clock_own_cpu();
	if (has_rested) {
		answer(vec_push(&answers, *waiting->items));
		memmove(waiting->items, waiting->items + 1, --waiting->count * sizeof(*waiting->items));
		reader->worked_s = 0;
		reader->worked_at = clock_now();
	}
	answer_quick(waiting, has_rested ? 0 : first_new, &answers);
	reader->worked_s += clock_own_cpu() - before;
	pthread_mutex_lock(&reader->lock);
	vec_each (question, &answers)
		vec_push(&reader->answered, *question);
	if (!(reader->open_questions -= answers.count))
		pthread_cond_broadcast(&reader->changed);
}

static void *read_on(void *context)
{
	struct inline_reader *reader = context;
	pthread_mutex_lock(&reader->lock);
	while (!reader->is_abandoned) {
		double rests_until = reader->worked_at + reader->worked_s * reader->rest;
		bool has_rested = clock_now() >= rests_until;
		if (!reader->open_questions)
			pthread_cond_wait(&reader->changed, &reader->lock);
		else if (has_rested || reader->asked.count)
			answer_some(reader, has_rested);
		else
			wait_until(reader, rests_until);
	}
	pthread_mutex_unlock(&reader->lock);
	free_reader(reader);
	return NULL;
}

struct inline_reader *inline_reader_start(void)
{
	struct inline_reader *reader = ecalloc(1, sizeof(*reader));
	pthread_condattr_t monotonic;
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&reader->changed, &monotonic);
	pthread_t thread;
	reader->is_running = !thread_start(&thread, read_on, reader);
	if (reader->is_running)
		pthread_detach(thread);
	return reader;
}

void inline_reader_ask(struct inline_reader *reader, const struct image *image, uint64_t address,
		       void *subject)
{
	LOCKED(&reader->lock);
	struct map_entry *entry = map_insert(&reader->images, (uintptr_t)image);
	if (!entry->pointer) {
		struct private_image *own = entry->pointer = ecalloc(1, sizeof(*own));
		*own = (struct private_image){ .finder.skips_files = true,
					       .source = estrdup(image->source ?: image->path),
					       .path = estrdup(image->path),
					       .identity = image->identity };
	}
	vec_push(&reader->asked, { subject, entry->pointer, address });
	reader->open_questions++;
	if (reader->asked.count == 1)
		pthread_cond_broadcast(&reader->changed);
}

void inline_reader_pace(struct inline_reader *reader, double rest)
{
	LOCKED(&reader->lock);
	if (rest < reader->rest / 2)
		pthread_cond_broadcast(&reader->changed);
	reader->rest = rest;
}

inline_questions_t inline_reader_answers(struct inline_reader *reader, double patience)
{
	LOCKED(&reader->lock);
	for (double limit = clock_now() + patience; reader->open_questions && clock_now() < limit;)
		wait_until(reader, limit);
	inline_questions_t answers = reader->answered;
	reader->answered = (inline_questions_t){ 0 };
	return answers;
}

void inline_reader_abandon(struct inline_reader *reader)
{
	if (!reader->is_running) {
		free_reader(reader);
		return;
	}
	LOCKED(&reader->lock);
	reader->is_abandoned = true;
	pthread_cond_broadcast(&reader->changed);
}
