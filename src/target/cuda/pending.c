#include "target/cuda/pending.h"

#include <pthread.h>

enum { REMEMBERED_CALLS = 1 << 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct remembered {
	uint32_t correlation;
	struct host_call call;
} remembered[REMEMBERED_CALLS];

void pending_keep(uint32_t correlation, const struct host_call *call)
{
	pthread_mutex_lock(&lock);
	remembered[correlation % REMEMBERED_CALLS] = (struct remembered){ correlation, *call };
	pthread_mutex_unlock(&lock);
}

struct host_call pending_find(uint32_t correlation)
{
	struct host_call call = { 0 };
	struct remembered *slot = &remembered[correlation % REMEMBERED_CALLS];
	pthread_mutex_lock(&lock);
	if (slot->correlation == correlation) {
		call = slot->call;
		slot->call.command.returned = slot->call.command.called;
	}
	pthread_mutex_unlock(&lock);
	return call;
}

enum command_kind pending_find_kind(uint32_t correlation)
{
	const struct remembered *slot = &remembered[correlation % REMEMBERED_CALLS];
	pthread_mutex_lock(&lock);
	enum command_kind kind = slot->correlation == correlation ? slot->call.command.kind : COMMAND_KINDS;
	pthread_mutex_unlock(&lock);
	return kind;
}
