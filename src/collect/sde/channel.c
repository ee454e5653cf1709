#include "collect/sde/channel.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

enum { MOST_WINDOWS = 1 << 20, LONGEST_STRING = 1 << 16 };

static off_t offset_of_window(uint32_t index)
{
	return ((off_t)index + 1) * SDE_WINDOW_SIZE;
}

struct error *sde_channel_create(struct sde_channel *channel)
{
	channel->window_limit = MIN(MAX(shared_memory_limit() / SDE_WINDOW_SIZE, 2) - 1, MOST_WINDOWS);
	TRY(shared_memory_create(&channel->memory, "tare-sde",
				 (size_t)offset_of_window(channel->window_limit),
				 sizeof(struct sde_session)));
	channel->session = channel->memory.base;
	channel->session->layout = SDE_LAYOUT;
	channel->session->window_limit = channel->window_limit;
	return NULL;
}

void drop_sde_channel(struct sde_channel *channel)
{
	shared_memory_destroy(&channel->memory);
	vec_free(&channel->unready);
}

char *sde_channel_offer(const struct sde_channel *channel, const char *place, bool observed)
{
	scoped(mem) char *offer = shared_memory_offer(&channel->memory, place);
	return eformat("%s%s", observed ? "+" : "", offer);
}

static const struct sde_window *map_if_ready(const struct sde_channel *channel, uint32_t index)
{
	uint32_t pid = 0;
	off_t offset = offset_of_window(index);
	if (pread(channel->memory.fd, &pid, sizeof(pid), offset + (off_t)offsetof(struct sde_window, pid)) <
		    0 ||
	    !pid)
		return NULL;
	return shared_memory_map(&channel->memory, offset, sizeof(struct sde_window), PROT_READ);
}

bool sde_channel_accept(struct sde_channel *channel, struct sde_mapping *mapping)
{
	for (size_t i = 0; i < channel->unready.count; i++) {
		uint32_t index = channel->unready.items[i];
		*mapping = (struct sde_mapping){ map_if_ready(channel, index), index };
		if (mapping->window) {
			vec_swap_remove(&channel->unready, i);
			return true;
		}
	}
	enum { MOST_UNREADY = 1024 };
	uint32_t claimed = channel->session->windows;
	while (channel->windows_seen < claimed && channel->windows_seen < channel->window_limit &&
	       channel->unready.count < MOST_UNREADY) {
		uint32_t index = channel->windows_seen++;
		*mapping = (struct sde_mapping){ map_if_ready(channel, index), index };
		if (mapping->window)
			return true;
		vec_push(&channel->unready, index);
	}
	return false;
}

void sde_channel_release(struct sde_channel *channel, struct sde_mapping mapping)
{
	munmap((void *)mapping.window, sizeof(*mapping.window));
	shared_memory_discard(&channel->memory, offset_of_window(mapping.index), SDE_WINDOW_SIZE);
}

uint32_t sde_entry_count(const struct sde_window *window)
{
	uint32_t count = window->entry_count;
	return count < SDE_MAX_ENTRIES ? count : SDE_MAX_ENTRIES;
}

const void *sde_heap_at(const struct sde_window *window, uint32_t offset, uint64_t size)
{
	bool inside = offset && offset % 8 == 0 && offset <= SDE_HEAP_SIZE && size <= SDE_HEAP_SIZE - offset;
	return inside ? &window->heap[offset] : NULL;
}

char *sde_heap_string(const struct sde_window *window, uint32_t offset)
{
	const char *string = sde_heap_at(window, offset, 1);
	size_t room = SDE_HEAP_SIZE - offset;
	return string ? estrndup(string, room < LONGEST_STRING ? room : LONGEST_STRING) : NULL;
}
