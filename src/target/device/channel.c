#include "target/device/channel.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "target/shared_file.h"

// Commands leave this much room, so that the names and timings of those already sent still get through.
enum { RESERVE = DEVICE_RING_SIZE / 4 };

static struct {
	pthread_mutex_t lock;
	char offer[LONGEST_OFFER];
	enum device_api api;
	struct device_directory *directory;
	struct device_channel *channel;
	char *ring;
	uint64_t head, chunks_end; // positions
	unsigned highest_chunk;
	uint32_t commands;
	bool forked; // and yet to claim a channel
} self = { .lock = PTHREAD_MUTEX_INITIALIZER };

static _Thread_local uint32_t cached_tid;

uint32_t thread_id(void)
{
	return cached_tid ? cached_tid : (cached_tid = (uint32_t)syscall(SYS_gettid));
}

static void claim_in(int fd)
{
	for (unsigned i = 0; i < DEVICE_CHANNELS; i++) {
		struct device_channel *channel = &self.directory->channels[i];
		if (!atomic_compare_exchange_strong(&channel->state, &(uint32_t){ CHANNEL_FREE },
						    CHANNEL_CLAIMED))
			continue;
		self.ring = shared_file_map(NULL, DEVICE_RING_SIZE, fd, device_ring_offset(i));
		if (!self.ring) {
			channel->state = CHANNEL_FREE;
			break;
		}
		channel->pid = pid_for_tare();
		channel->api = self.api;
		channel->state = CHANNEL_OPEN;
		self.directory->openings++;
		self.channel = channel;
		return;
	}
	self.directory->refusals++;
}

static void claim(void)
{
	KEEP_ERRNO;
	int fd = shared_file_open(self.offer);
	if (fd < 0)
		return;
	self.directory = shared_file_map(NULL, DEVICE_DIRECTORY_SIZE, fd, 0);
	if (self.directory && self.directory->magic == DEVICES_MAGIC)
		claim_in(fd);
	shared_file_close(fd);
}

static void leave_parents_channel(void)
{
	if (self.channel) {
		munmap(self.ring, DEVICE_RING_SIZE);
		munmap(self.directory, DEVICE_DIRECTORY_SIZE);
	}
	self.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	self.channel = NULL;
	self.head = self.chunks_end = self.highest_chunk = self.commands = cached_tid = 0;
	self.forked = true;
}

static void lock(void)
{
	pthread_mutex_lock(&self.lock);
	if (self.forked)
		claim();
	self.forked = false;
}

bool channel_open(enum device_api api)
{
	const char *offer = secure_getenv(DEVICES_VARIABLE);
	lock();
	if (offer && !self.offer[0]) {
		snprintf(self.offer, sizeof(self.offer), "%s", offer);
		self.api = api;
		claim();
		pthread_atfork(NULL, NULL, leave_parents_channel);
	}
	bool open = self.channel;
	pthread_mutex_unlock(&self.lock);
	return open;
}

// The first that holds nothing which tare has yet to read.
static unsigned find_free_chunk(uint64_t tail)
{
	bool in_use[RING_CHUNKS] = { false };
	for (uint64_t at = tail - tail % CHUNK_SIZE; at < self.chunks_end; at += CHUNK_SIZE)
		in_use[device_ring_place(self.channel, at) / CHUNK_SIZE] = true;
	unsigned chunk = 0;
	while (chunk < RING_CHUNKS - 1 && in_use[chunk])
		chunk++;
	return chunk;
}

// One request for a new chunk's pages costs less than a fault for each. Kernels before 5.14 refuse it, and
// fault as usual. A process that fills no chunk needs only a few.
static void take_chunk(uint64_t tail)
{
	enum { POPULATE_WRITE = 23 };
	KEEP_ERRNO;
	unsigned chunk = find_free_chunk(tail);
	if (chunk > self.highest_chunk)
		madvise(self.ring + (size_t)chunk * CHUNK_SIZE, CHUNK_SIZE, POPULATE_WRITE);
	self.highest_chunk = MAX(self.highest_chunk, chunk);
	self.channel->chunks[self.chunks_end / CHUNK_SIZE % RING_CHUNKS] = chunk;
	self.chunks_end += CHUNK_SIZE;
}

// Readies the ring for `size` bytes, if that leaves room for `reserve` more.
static bool make_room(size_t size, size_t reserve)
{
	if (!self.channel)
		return false;
	uint64_t tail = atomic_load_explicit(&self.channel->tail, memory_order_acquire);
	if (self.head - tail > DEVICE_RING_SIZE - CHUNK_SIZE - size - reserve) {
		self.channel->lost++;
		return false;
	}
	if (self.head + size > self.chunks_end)
		take_chunk(tail);
	return true;
}

static inline void put(uint64_t position, const void *bytes, size_t size)
{
	char *place = self.ring + device_ring_place(self.channel, position);
	size_t room = CHUNK_SIZE - position % CHUNK_SIZE;
	if (size <= room) {
		memcpy(place, bytes, size);
	} else {
		memcpy(place, bytes, room);
		memcpy(self.ring + device_ring_place(self.channel, position + room),
		       (const char *)bytes + room, size - room);
	}
}

// tare had these lines last, and the unlock after a record would wait for the stores to them.
static void prefetch_ahead(size_t size)
{
	enum { LINE = 64, DISTANCE = 1024 };
	const char *ahead = self.ring + device_ring_place(self.channel, self.head) + DISTANCE;
	for (size_t i = 0; i < size; i += LINE)
		__asm__("prefetchw (%0)" : : "r"(ahead + i));
}

static void publish(size_t size)
{
	prefetch_ahead(size);
	self.head += size;
	atomic_store_explicit(&self.channel->head, self.head, memory_order_release);
}

bool channel_send(struct record_header *record, size_t size, const void *trailer, size_t trailer_size)
{
	trailer_size = MIN(trailer_size, LONGEST_RECORD - size);
	record->size = roundup(size + trailer_size, 8);
	lock();
	bool sent = make_room(record->size, 0);
	if (sent) {
		put(self.head, record, size);
		if (trailer_size)
			put(self.head + size, trailer, trailer_size);
		publish(record->size);
	}
	pthread_mutex_unlock(&self.lock);
	return sent;
}

bool channel_send_bare(enum record_type type)
{
	return channel_send(&(struct record_header){ .type = type }, sizeof(struct record_header), NULL, 0);
}

bool channel_send_text(struct record_header *record, size_t size, const char *text)
{
	return channel_send(record, size, text, strlen(text) + 1);
}

uint32_t channel_send_command(struct command_record *command)
{
	command->header = (struct record_header){ .type = RECORD_COMMAND, .size = sizeof(*command) };
	uint32_t number = 0;
	lock();
	if (make_room(sizeof(*command), RESERVE)) {
		put(self.head, command, sizeof(*command));
		publish(sizeof(*command));
		number = ++self.commands;
	}
	pthread_mutex_unlock(&self.lock);
	return number;
}

void channel_send_timings(struct timing_record *timings, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		timings[i].header.type = RECORD_TIMING;
		timings[i].header.size = sizeof(*timings);
	}
	lock();
	if (make_room(count * sizeof(*timings), 0)) {
		put(self.head, timings, count * sizeof(*timings));
		publish(count * sizeof(*timings));
	}
	pthread_mutex_unlock(&self.lock);
}

void channel_notice(const char *format, ...)
{
	char message[512];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	channel_send_text(&(struct record_header){ .type = RECORD_NOTICE }, sizeof(struct record_header),
			  message);
}

void channel_charge(uint64_t cost_ns)
{
	if (self.channel)
		atomic_fetch_add_explicit(&self.channel->cost_ns, cost_ns, memory_order_relaxed);
}

void channel_count_lost(uint64_t records)
{
	if (self.channel)
		self.channel->lost += records;
}

void channel_hold_since(uint64_t time)
{
	if (self.channel)
		self.channel->held_since = time;
}
