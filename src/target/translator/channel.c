#include "target/translator/channel.h"

#include "target/translator/own_memory.h"

enum { MOST_NAPS = 100 };

struct shared_file channel_file = { CACHE_LAYOUT };
struct cache_channel *channel;
struct cache_options options;

static uint64_t file_size;

// Not by shared_file_map(), since the translator must know its own memory from the program's.
bool channel_connect(const char *offer, uint64_t mark)
{
	shared_file_note_offer(&channel_file, offer);
	own_call_mark = channel_file.mark = mark;
	file_size = shared_file_size(&channel_file);
	int fd = shared_file_open(&channel_file, sizeof(*channel));
	channel = fd < 0 ? NULL : own_map(sizeof(*channel), PROT_READ | PROT_WRITE, MAP_SHARED, fd);
	shared_file_close(&channel_file, fd);
	if (!channel)
		return false;
	sys(SYS_madvise, channel, sizeof(*channel), MADV_DONTDUMP);
	own_call_mark = channel_file.mark = mark ?: page_floor(channel->header.identity);
	options = channel->options;
	return true;
}

void *channel_map_place(uint32_t place, size_t bytes)
{
	uint64_t offset = cache_image_offset(place);
	return tare_attends(&channel->header) && offset + bytes <= file_size
		       ? own_map_further(channel, offset, bytes)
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
	while (atomic_load(&channel->backlog) >= CACHE_BACKLOG_HIGH && tare_attends(&channel->header)) {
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
	for (unsigned naps = 0; naps < MOST_NAPS && tare_attends(&channel->header);) {
		uint32_t served = bell_rings(&request->served), seen = CACHE_NO_REQUEST;
		if (atomic_compare_exchange_strong(&request->kind, &seen, CACHE_REQUEST_CLAIMED))
			break;
		naps = seen == CACHE_REQUEST_CLAIMED ? naps + 1 : 0;
		bell_wait(&request->served, served, CACHE_NAP_MS);
	}
	uint32_t served = bell_rings(&request->served);
	memcpy(request->name, name, sizeof(request->name));
	atomic_store(&request->kind, kind);
	while (bell_rings(&request->served) == served && tare_attends(&channel->header))
		bell_wait(&request->served, served, CACHE_NAP_MS);
}

// The wait is bounded, since the file may lie in a file system that this very process serves.
void channel_have_opened(uint64_t key)
{
	bool has_asked = false;
	for (unsigned naps = 0; naps < MOST_NAPS && tare_attends(&channel->header);) {
		uint64_t none = 0;
		uint32_t rings = bell_rings(&channel->askers);
		if (has_asked && atomic_load(&channel->module_to_open) != key)
			return;
		has_asked = has_asked || atomic_compare_exchange_strong(&channel->module_to_open, &none, key);
		bell_ring(&channel->opener);
		naps += !bell_wait(&channel->askers, rings, CACHE_NAP_MS);
	}
}
