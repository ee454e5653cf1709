#include "target/translator/channel.h"

#include "target/translator/own_memory.h"

#include <sys/stat.h>

enum { MOST_NAPS = 100 };

struct cache_channel *channel;
struct cache_options options;

// No descriptor stays open, since the program expects all of them to be its own.
static void *map_shared(const char *path, uint64_t offset, size_t bytes)
{
	long fd = sys(SYS_open, path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	if (fd < 0)
		return NULL;
	struct stat status = { 0 };
	bool fits = sys(SYS_fstat, fd, &status) == 0 && (uint64_t)status.st_size >= offset + bytes;
	void *memory = fits ? own_map(bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset) : NULL;
	sys(SYS_close, fd);
	if (memory)
		sys(SYS_madvise, memory, bytes, MADV_DONTDUMP);
	return memory;
}

bool channel_connect(const char *path, uint64_t key)
{
	own_call_mark = page_floor(key);
	channel = map_shared(path, 0, sizeof(*channel));
	if (!channel || channel->version != CACHE_CHANNEL_VERSION || channel->key != key)
		return false;
	options = channel->options;
	return true;
}

void *channel_map_place(uint32_t place, size_t bytes)
{
	return cache_collector_lives(channel) ? map_shared(channel->path, cache_image_offset(place), bytes)
					      : NULL;
}

uint32_t channel_new_thread(void)
{
	return atomic_fetch_add(&channel->threads, 1) + 1;
}

uint32_t channel_new_process(void)
{
	return atomic_fetch_add(&channel->processes, 1) + 1;
}

long futex_call(void *word, int operation, uint32_t value, const struct timespec *timeout)
{
	return sys(SYS_futex, word, operation, value, timeout);
}

// The helper is woken just before this thread sleeps, so the scheduler gives it this core.
void channel_lend_core_while_behind(void)
{
	while (atomic_load(&channel->backlog) >= CACHE_BACKLOG_HIGH && cache_collector_lives(channel)) {
		uint32_t rings = bell_rings(&channel->writers);
		bell_ring(&channel->helper);
		bell_wait(&channel->writers, rings, CACHE_NAP_MS);
	}
}

void channel_submit(uint32_t chunk)
{
	if (cache_chunk_submit(channel, chunk) >= CACHE_BACKLOG_WAKE)
		bell_ring(&channel->workers);
}

// A claim that stays unfilled is that of a process that was killed, and is taken over.
void channel_request(enum cache_request_kind kind, const char name[CACHE_NAME_BYTES])
{
	struct cache_request *request = &channel->request;
	for (unsigned naps = 0; naps < MOST_NAPS && cache_collector_lives(channel);) {
		uint32_t served = bell_rings(&request->served), seen = CACHE_NO_REQUEST;
		if (atomic_compare_exchange_strong(&request->kind, &seen, CACHE_REQUEST_CLAIMED))
			break;
		naps = seen == CACHE_REQUEST_CLAIMED ? naps + 1 : 0;
		bell_wait(&request->served, served, CACHE_NAP_MS);
	}
	uint32_t served = bell_rings(&request->served);
	memcpy(request->name, name, sizeof(request->name));
	atomic_store(&request->kind, kind);
	while (bell_rings(&request->served) == served && cache_collector_lives(channel))
		bell_wait(&request->served, served, CACHE_NAP_MS);
}

// The wait is bounded, since the file may lie in a file system that this very process serves.
void channel_have_opened(uint64_t key)
{
	bool has_asked = false;
	for (unsigned naps = 0; naps < MOST_NAPS && cache_collector_lives(channel);) {
		uint64_t none = 0;
		uint32_t rings = bell_rings(&channel->askers);
		if (has_asked && atomic_load(&channel->module_to_open) != key)
			return;
		has_asked = has_asked || atomic_compare_exchange_strong(&channel->module_to_open, &none, key);
		bell_ring(&channel->opener);
		naps += !bell_wait(&channel->askers, rings, CACHE_NAP_MS);
	}
}

// In a pid namespace getpid() would differ. A /proc that has the channel is the collector's own.
int32_t channel_own_pid(void)
{
	char link[16] = { 0 };
	const char *digits = link;
	if (sys(SYS_access, channel->path, 0) != 0 ||
	    sys(SYS_readlink, "/proc/self", link, sizeof(link) - 1) < 0)
		return 0;
	return (int32_t)scan_number(&digits, 10);
}
