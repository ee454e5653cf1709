#include "simulate/opener.h"

#include <string.h>

#include "base/thread.h"
#include "simulate/marks.h"

static const variables_t *variables_of(struct opener *opener, struct module *module)
{
	struct map_entry *entry = map_insert(&opener->variables, (uintptr_t)module);
	if (!entry->pointer) {
		variables_t variables = image_read_variables(module->image);
		entry->pointer = memcpy(ecalloc(1, sizeof(variables)), &variables, sizeof(variables));
	}
	return entry->pointer;
}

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
	if (opened.module && opener->model && opener->model->data)
		opened.variables = variables_of(opener, opened.module);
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

// The images are mapped only for reading.
static void write_marks(struct opener *opener, uint64_t key, off_t image, off_t module)
{
	struct opened_module opened = opener_find(opener, key);
	scoped(vec) marks_t marks = { 0 };
	if (opened.module)
		marks = marks_find(opener->model, opened.module->image, opened.bias, opener->matched_toggles);
	int fd = opener->channel_fd;
	off_t count_place = image + (off_t)offsetof(struct cache_image, mark_count);
	uint32_t first;
	if (!marks.count || pread(fd, &first, sizeof(first), count_place) != sizeof(first))
		return;
	uint32_t end = first + marks.count, range[2] = { first, marks.count };
	if (first > CACHE_MAX_MARKS || end > CACHE_MAX_MARKS ||
	    pwrite(fd, marks.items, marks.count * sizeof(*marks.items),
		   image + (off_t)(offsetof(struct cache_image, marks) + first * sizeof(*marks.items))) < 0 ||
	    pwrite(fd, &end, sizeof(end), count_place) < 0 ||
	    pwrite(fd, range, sizeof(range), module + (off_t)offsetof(struct cache_module, first_mark)) < 0)
		opener->lost_marks = true;
}

static void answer(struct opener *opener, uint64_t key)
{
	struct cache_module shared;
	off_t image = (off_t)cache_image_offset(key / CACHE_MAX_MODULES);
	off_t module = image + (off_t)(offsetof(struct cache_image, modules) +
				       key % CACHE_MAX_MODULES * sizeof(shared));
	if (pread(opener->channel_fd, &shared, sizeof(shared), module) != sizeof(shared))
		return;
	opener_open(opener, key, shared);
	write_marks(opener, key, image, module);
}

static void *run(void *argument)
{
	struct opener *opener = argument;
	struct cache_channel *channel = opener->channel;
	pthread_setname_np(pthread_self(), "tare-opener");
	for (;;) {
		uint32_t rings = bell_rings(&channel->opener);
		uint64_t key = atomic_load(&channel->module_to_open);
		if (atomic_load(&opener->stopping))
			return NULL;
		if (!key) {
			bell_wait(&channel->opener, rings, CACHE_NAP_MS);
			continue;
		}
		answer(opener, key);
		atomic_store(&channel->module_to_open, 0);
		bell_ring(&channel->askers);
	}
}

struct error *opener_start(struct opener *opener, const struct model *model, struct cache_channel *channel,
			   int channel_fd)
{
	opener->model = model;
	opener->matched_toggles = ecalloc(model->toggles.count, sizeof(*opener->matched_toggles));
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
	bell_ring(&opener->channel->opener);
	pthread_join(opener->thread, NULL);
	opener->channel = NULL;
}

struct opened_module opener_find(struct opener *opener, uint64_t key)
{
	LOCKED(&opener->lock);
	const struct opened_module *opened = map_pointer(&opener->opened, key);
	return opened ? *opened : (struct opened_module){ 0 };
}

void opener_forget(struct opener *opener, uint64_t key)
{
	LOCKED(&opener->lock);
	scoped(mem) struct opened_module *opened = map_pointer(&opener->opened, key);
	map_remove(&opener->opened, key);
	if (opened)
		free(opened->path);
}

void drop_opener(struct opener *opener)
{
	map_each (entry, &opener->opened) {
		struct opened_module *opened = entry->pointer;
		free(opened->path);
		free(opened);
	}
	drop_map(&opener->opened);
	map_each (entry, &opener->variables)
		drop_variables(entry->pointer);
	drop_map_and_values(&opener->variables);
	free(opener->matched_toggles);
	drop_modules(&opener->modules);
}
