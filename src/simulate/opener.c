#include "simulate/opener.h"

#include <string.h>

#include "base/thread.h"
#include "simulate/sleepers.h"

static struct opened_module open_module(struct opener *opener, struct cache_module *shared)
{
	shared->path[sizeof(shared->path) - 1] = '\0';
	struct mapping mapping = { .start = shared->start,
				   .end = shared->end,
				   .offset = shared->file_offset,
				   .inode = shared->inode,
				   .path = shared->path };
	scoped(mappings) struct mappings all = { 0 };
	if (mapping_is_nameless(&mapping)) {
		error_free(proc_mappings(shared->pid, &all));
		mapping = modules_origin(&opener->modules, shared->pid, &all, &mapping);
	}
	struct opened_module opened = { .module = modules_find(&opener->modules, shared->pid, &mapping) };
	if (opened.module && !image_bias(opened.module->image, mapping.start, mapping.offset, &opened.bias))
		opened.module = NULL;
	if (opened.module)
		image_symbols(opened.module->image); // A large file is only mapped: see binary/elf_file.h.
	opened.path = mapping_is_nameless(&mapping) ? NULL : estrdup(mapping.path);
	return opened;
}

void opener_open(struct opener *opener, uint64_t key, struct cache_module shared)
{
	struct opened_module opened = open_module(opener, &shared);
	LOCKED(&opener->lock);
	struct map_entry *entry = map_insert(&opener->opened, key);
	if (entry->pointer)
		free(opened.path);
	else
		entry->pointer = memcpy(ecalloc(1, sizeof(opened)), &opened, sizeof(opened));
}

static void answer(struct opener *opener, uint64_t key)
{
	struct cache_module shared;
	uint64_t place = cache_image_offset(key / CACHE_MAX_MODULES) + offsetof(struct cache_image, modules) +
			 key % CACHE_MAX_MODULES * sizeof(shared);
	if (pread(opener->channel_fd, &shared, sizeof(shared), (off_t)place) == sizeof(shared))
		opener_open(opener, key, shared);
}

static void *run(void *argument)
{
	struct opener *opener = argument;
	struct cache_channel *channel = opener->channel;
	pthread_setname_np(pthread_self(), "tare-opener");
	for (;;) {
		atomic_store(&channel->opener_asleep, 1);
		uint64_t key = atomic_load(&channel->module_to_open);
		if (atomic_load(&opener->stopping))
			return NULL;
		if (!key) {
			sleep_on(&channel->opener_asleep);
			continue;
		}
		answer(opener, key);
		atomic_store(&channel->module_to_open, 0);
		wake(&channel->askers_asleep);
	}
}

struct error *opener_start(struct opener *opener, struct cache_channel *channel, int channel_fd)
{
	opener->channel = channel;
	opener->channel_fd = channel_fd;
	int failure = thread_start(&opener->thread, run, opener);
	if (failure)
		opener->channel = NULL;
	return failure ? error_os(failure, "start a thread") : NULL;
}

void opener_stop(struct opener *opener)
{
	if (!opener->channel)
		return;
	atomic_store(&opener->stopping, true);
	wake(&opener->channel->opener_asleep);
	pthread_join(opener->thread, NULL);
	opener->channel = NULL;
}

struct opened_module opener_take(struct opener *opener, uint32_t image, uint16_t module)
{
	LOCKED(&opener->lock);
	uint64_t key = cache_module_key(image, module);
	scoped(mem) struct opened_module *opened = map_pointer(&opener->opened, key);
	map_remove(&opener->opened, key);
	return opened ? *opened : (struct opened_module){ 0 };
}

void drop_opener(struct opener *opener)
{
	map_each (entry, &opener->opened) {
		struct opened_module *opened = entry->pointer;
		free(opened->path);
		free(opened);
	}
	drop_map(&opener->opened);
	drop_modules(&opener->modules);
}
