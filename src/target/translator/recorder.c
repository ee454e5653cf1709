#include "target/translator/recorder.h"

#include "target/translator/counters.h"
#include "target/translator/own_memory.h"

#include <limits.h>
#include <sys/stat.h>

enum { NAP_NS = 50000000, MOST_NAPS = 100 };

struct cache_channel *channel;
struct cache_image *image;
struct cache_options options;
static uint32_t image_id; // 0 if the collector cannot see the image.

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

bool recorder_connect(const char *path, uint64_t key)
{
	own_call_mark = page_floor(key);
	channel = map_shared(path, 0, sizeof(*channel));
	if (!channel || channel->version != CACHE_CHANNEL_VERSION || channel->key != key)
		return false;
	options = channel->options;
	return true;
}

void *recorder_map_place(uint32_t place, size_t bytes)
{
	return cache_collector_lives(channel) ? map_shared(channel->path, cache_image_offset(place), bytes)
					      : NULL;
}

bool recorder_new_image(void)
{
	if (image)
		own_unmap(image, sizeof(*image));
	image_id = atomic_fetch_add(&channel->images, 1) + 1;
	image = recorder_map_place(image_id, sizeof(*image));
	if (!image) {
		image_id = 0;
		image = own_reserve(sizeof(*image), PROT_READ | PROT_WRITE);
	}
	if (!image)
		return false;
	image->path_count = CACHE_NO_PATH + 1;
	image->module_count = CACHE_NO_MODULE + 1;
	if (options.counts_only)
		counters_new_image();
	return true;
}

uint32_t recorder_new_thread(void)
{
	return atomic_fetch_add(&channel->threads, 1) + 1;
}

uint32_t recorder_new_process(void)
{
	return atomic_fetch_add(&channel->processes, 1) + 1;
}

static void wake(_Atomic uint32_t *asleep)
{
	if (atomic_load(asleep) && atomic_exchange(asleep, 0))
		sys(SYS_futex, asleep, FUTEX_WAKE, INT_MAX);
}

// False if it was not woken.
static bool sleep_on(_Atomic uint32_t *asleep)
{
	return sys(SYS_futex, asleep, FUTEX_WAIT, 1, &((struct timespec){ .tv_nsec = NAP_NS })) != -ETIMEDOUT;
}

// The helper is woken just before this thread sleeps, so the scheduler gives it this core.
static void lend_core_while_behind(void)
{
	while (atomic_load(&channel->backlog) >= CACHE_BACKLOG_HIGH && cache_collector_lives(channel)) {
		atomic_store(&channel->writers_asleep, 1);
		wake(&channel->helper_asleep);
		sleep_on(&channel->writers_asleep);
	}
}

static uint32_t take_chunk(void)
{
	if (!cache_collector_lives(channel))
		return 0;
	return image_id ? cache_chunk_take(channel) : 0;
}

static void submit(uint32_t chunk)
{
	if (cache_chunk_submit(channel, chunk) >= CACHE_BACKLOG_WAKE)
		wake(&channel->workers_asleep);
}

static void start_bank(struct thread *thread)
{
	thread->records = counters_take(thread, thread->process->is_instrumented && thread->is_collecting);
	thread->context.cursor = thread->records;
	atomic_store(&thread->context.minus_limit, -UINT64_MAX);
}

static void start_chunk(struct thread *thread)
{
	bool is_instrumented = thread->process->is_instrumented;
	bool is_wanted = is_instrumented || options.follows_data;
	thread->chunk = is_wanted ? take_chunk() : 0;
	thread->loses_records = is_wanted && !thread->chunk;
	thread->records = thread->chunk ? channel->records[thread->chunk] : thread->discard;
	thread->context.cursor = thread->records;
	size_t room = thread->chunk ? CACHE_CHUNK_FILL : sizeof(thread->discard) / 2;
	atomic_store(&thread->context.minus_limit, -((uint64_t)thread->records + room));
	if (thread->chunk)
		channel->chunks[thread->chunk].origin = (struct cache_origin){
			.thread = thread->id,
			.process = thread->process->id,
			.image = image_id,
			.flags = !is_instrumented         ? CACHE_UNCOUNTED | CACHE_UNSIMULATED
				 : !thread->is_collecting ? CACHE_UNCOUNTED
							  : 0,
			.fs_base = thread->fs_base,
			.gs_base = thread->context.gs_base,
		};
}

void recorder_start(struct thread *thread)
{
	if (atomic_load_explicit(&thread->recording, memory_order_relaxed))
		return;
	lend_core_while_behind();
	thread_join_recorders(thread);
	if (options.counts_only)
		start_bank(thread);
	else
		start_chunk(thread);
}

void recorder_make_room(struct thread *thread)
{
	if ((uint64_t)thread->context.cursor >= -atomic_load(&thread->context.minus_limit))
		recorder_stop(thread);
	recorder_start(thread);
}

void recorder_toggle(struct thread *thread)
{
	recorder_stop(thread);
	thread->is_collecting = !thread->is_collecting;
}

static void await_service(uint32_t served)
{
	sys(SYS_futex, &channel->request.served, FUTEX_WAIT, served,
	    &((struct timespec){ .tv_nsec = NAP_NS }));
}

// A claim that stays unfilled is that of a process that was killed, and is taken over.
void recorder_request(enum cache_request_kind kind, const char name[CACHE_NAME_BYTES])
{
	struct cache_request *request = &channel->request;
	for (unsigned naps = 0; naps < MOST_NAPS && cache_collector_lives(channel);) {
		uint32_t served = atomic_load(&request->served), seen = CACHE_NO_REQUEST;
		if (atomic_compare_exchange_strong(&request->kind, &seen, CACHE_REQUEST_CLAIMED))
			break;
		naps = seen == CACHE_REQUEST_CLAIMED ? naps + 1 : 0;
		await_service(served);
	}
	uint32_t served = atomic_load(&request->served);
	memcpy(request->name, name, sizeof(request->name));
	atomic_store(&request->kind, kind);
	while (atomic_load(&request->served) == served && cache_collector_lives(channel))
		await_service(served);
}

void recorder_publish(struct thread *thread)
{
	uint32_t used = (uint32_t)(thread->context.cursor - thread->records) * sizeof(uint64_t);
	if (atomic_load_explicit(&thread->recording, memory_order_relaxed) && thread->chunk)
		atomic_store_explicit(&channel->chunks[thread->chunk].used, used, memory_order_release);
}

void recorder_stop(struct thread *thread)
{
	if (!atomic_load_explicit(&thread->recording, memory_order_relaxed))
		return;
	rseq_release(thread);
	counters_release(thread);
	bool has_records = thread->context.cursor != thread->records;
	recorder_publish(thread);
	if (thread->chunk && has_records)
		submit(thread->chunk);
	else if (thread->chunk)
		cache_chunk_free(channel, thread->chunk);
	else if (has_records && thread->loses_records && cache_collector_lives(channel))
		atomic_fetch_add(&channel->lost_chunks, 1);
	atomic_store_explicit(&thread->recording, false, memory_order_release);
}

void recorder_announce(struct cache_origin origin)
{
	uint32_t chunk = take_chunk();
	if (!chunk)
		return;
	origin.image = image_id;
	channel->chunks[chunk].origin = origin;
	submit(chunk);
}

// In a pid namespace getpid() would differ. A /proc that has the channel is the collector's own.
static int32_t pid_for_collector(void)
{
	char link[16] = { 0 };
	const char *digits = link;
	if (sys(SYS_access, channel->path, 0) != 0 ||
	    sys(SYS_readlink, "/proc/self", link, sizeof(link) - 1) < 0)
		return 0;
	return (int32_t)scan_number(&digits, 10);
}

void recorder_announce_self(struct thread *thread, uint32_t replaces)
{
	recorder_announce((struct cache_origin){ .thread = thread->id,
						 .process = thread->process->id,
						 .replaces = replaces,
						 .pid = pid_for_collector() });
}

void recorder_end_process(struct thread *thread)
{
	recorder_stop(thread);
	if (atomic_load(&thread->process->threads) > 1)
		threads_pause(thread->process);
	recorder_announce((struct cache_origin){
		.thread = thread->id, .process = thread->process->id, .flags = CACHE_PROCESS_ENDS });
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

// The wait is bounded, since the file may lie in a file system that this very process serves.
static void have_opened(uint64_t key)
{
	bool has_asked = false;
	for (unsigned naps = 0; naps < MOST_NAPS && cache_collector_lives(channel);) {
		uint64_t none = 0;
		atomic_store(&channel->askers_asleep, 1);
		if (has_asked && atomic_load(&channel->module_to_open) != key)
			return;
		has_asked = has_asked || atomic_compare_exchange_strong(&channel->module_to_open, &none, key);
		wake(&channel->opener_asleep);
		naps += !sleep_on(&channel->askers_asleep);
	}
}

int32_t image_add_module(struct thread *thread, const struct mapping *mapping)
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
						    .pid = pid_for_collector() };
	append_text(image->modules[id].path, mapping->path);
	if (image_id)
		have_opened(thread->new_module = cache_module_key(image_id, id));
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
