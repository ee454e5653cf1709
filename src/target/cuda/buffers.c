#include "target/cuda/buffers.h"

#include <pthread.h>
#include <stdlib.h>

#include "target/device/channel.h"

// About a thousand kernels: few enough that their calls are still remembered when it comes back.
enum { BUFFER_SIZE = 256 << 10 };

struct buffer {
	alignas(8) uint8_t bytes[BUFFER_SIZE];
	uint64_t lent_at;
	struct buffer *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer *lent; // oldest first
static bool is_finished;

static void tell_of_oldest(void)
{
	channel_hold_since(lent && !is_finished ? lent->lent_at : 0);
}

static struct buffer **find_link(const struct buffer *buffer)
{
	struct buffer **link = &lent;
	while (*link && *link != buffer)
		link = &(*link)->next;
	return link;
}

void buffer_lend(uint8_t **bytes, size_t *size, size_t *most_records)
{
	KEEP_ERRNO;
	struct buffer *buffer = malloc(sizeof(*buffer));
	*bytes = buffer ? buffer->bytes : NULL;
	*size = buffer ? BUFFER_SIZE : 0;
	*most_records = 0;
	if (!buffer)
		return;
	pthread_mutex_lock(&lock);
	buffer->lent_at = now_ns();
	buffer->next = NULL;
	*find_link(NULL) = buffer;
	tell_of_oldest();
	pthread_mutex_unlock(&lock);
}

void buffer_take_back(uint8_t *bytes)
{
	pthread_mutex_lock(&lock);
	struct buffer **link = find_link((struct buffer *)bytes), *buffer = *link;
	if (buffer)
		*link = buffer->next;
	tell_of_oldest();
	pthread_mutex_unlock(&lock);
	free(buffer);
}

void buffers_finish(void)
{
	pthread_mutex_lock(&lock);
	is_finished = true;
	tell_of_oldest();
	pthread_mutex_unlock(&lock);
}
