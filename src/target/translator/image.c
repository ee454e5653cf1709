#include "target/translator/image.h"

#include "target/translator/channel.h"
#include "target/translator/context.h"
#include "target/translator/own_memory.h"

struct cache_image *image;
uint32_t image_id;

bool image_renew(void)
{
	if (image)
		own_unmap(image, sizeof(*image));
	image_id = atomic_fetch_add(&channel->images, 1) + 1;
	image = channel_map_place(image_id, sizeof(*image));
	if (!image) {
		image_id = 0;
		image = own_reserve(sizeof(*image), PROT_READ | PROT_WRITE);
	}
	if (!image)
		return false;
	image->path_count = CACHE_NO_PATH + 1;
	image->module_count = CACHE_NO_MODULE + 1;
	return true;
}

static int32_t add_entries(_Atomic uint32_t *used, uint32_t count, uint32_t capacity)
{
	if (atomic_load(used) >= capacity)
		return -1;
	uint32_t first = atomic_fetch_add(used, count);
	return first + count <= capacity ? (int32_t)first : -1;
}

int32_t image_add_paths(uint32_t count)
{
	return add_entries(&image->path_count, count, CACHE_NOTE_PATH);
}

int32_t image_add_steps(uint32_t count)
{
	return add_entries(&image->step_count, count, CACHE_MAX_STEPS);
}

int32_t image_add_module(const struct mapping *mapping, uint64_t *key)
{
	if (text_length(mapping->path) >= sizeof(image->modules[0].path))
		return CACHE_NO_MODULE;
	int32_t id = add_entries(&image->module_count, 1, CACHE_MAX_MODULES);
	if (id < 0)
		return id;
	image->modules[id] = (struct cache_module){ .start = mapping->start,
						    .end = mapping->end,
						    .file_offset = mapping->file_offset,
						    .inode = mapping->inode,
						    .pid = (int32_t)pid_for_tare(&channel_file) };
	append_text(image->modules[id].path, mapping->path);
	if (image_id)
		channel_have_opened(*key = cache_module_key(image_id, id));
	return id;
}

bool image_had_file_at(uint64_t address)
{
	for (uint32_t i = 0; i < image->module_count && i < CACHE_MAX_MODULES; i++)
		if (image->modules[i].start <= address && address < image->modules[i].end &&
		    image->modules[i].inode)
			return true;
	return false;
}

const struct cache_mark *image_find_mark(uint16_t module, uint64_t pc)
{
	uint32_t low = image->modules[module].first_mark, high = low + image->modules[module].mark_count;
	while (low < high && high <= CACHE_MAX_MARKS) {
		uint32_t middle = (low + high) / 2;
		if (image->marks[middle].address == pc)
			return &image->marks[middle];
		if (image->marks[middle].address < pc)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

// The last entry also counts the runs of all the instructions that found no room.
void image_note_untranslated(uint64_t address, unsigned length, uint16_t module)
{
	struct cache_untranslated *entry = image->untranslated;
	while (entry->address != address && entry->runs &&
	       entry < &image->untranslated[CACHE_MAX_UNTRANSLATED - 1])
		entry++;
	if (atomic_fetch_add(&entry->runs, 1))
		return;
	entry->address = address;
	entry->module = module;
	if (guest_copy(entry->bytes, as_pointer(address), length))
		entry->length = length;
}
