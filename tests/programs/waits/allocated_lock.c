// Waits for 200 ms on a lock within a block that is large enough to be sampled.
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

struct table {
	long size;
	pthread_mutex_t lock;
	char rows[1 << 16];
};

__attribute__((noipa)) static struct table *make_table(void)
{
	struct table *table = calloc(1, sizeof(*table));
	pthread_mutex_lock(&table->lock);
	return table;
}

static void *look_up(void *table)
{
	return pthread_mutex_lock(&((struct table *)table)->lock) ? NULL : table;
}

int main(void)
{
	struct table *table = make_table();
	pthread_t thread;
	usleep(100000);
	pthread_create(&thread, NULL, look_up, table);
	usleep(200000);
	pthread_mutex_unlock(&table->lock);
	return pthread_join(thread, NULL);
}
