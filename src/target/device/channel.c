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
enum { RESERVE = DEVICE_PIECES / 8 };

enum { STRETCH_SIZE = 256 << 10, STRETCHES = DEVICE_RING_SIZE / STRETCH_SIZE };

static struct {
	pthread_mutex_t lock;
	struct shared_file file;
	enum device_api api;
	struct device_directory *directory;
	struct device_channel *channel;
	device_ring_t *ring;
	bool is_populated[STRETCHES];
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
		self.ring = shared_file_map(0, DEVICE_RING_SIZE, 0, fd, device_ring_offset(i));
		if (!self.ring) {
			channel->state = CHANNEL_FREE;
			break;
		}
		channel->pid = pid_for_tare(&self.file) ?: (uint32_t)getpid();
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
	int fd = shared_file_open(&self.file, DEVICE_DIRECTORY_SIZE);
	if (fd < 0)
		return;
	self.directory = shared_file_map(0, DEVICE_DIRECTORY_SIZE, 0, fd, 0);
	if (self.directory)
		claim_in(fd);
	shared_file_close(&self.file, fd);
}

static void leave_parents_channel(void)
{
	if (self.channel) {
		munmap(self.ring, DEVICE_RING_SIZE);
		munmap(self.directory, DEVICE_DIRECTORY_SIZE);
	}
	self.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	self.channel = NULL;
	memset(self.is_populated, 0, sizeof(self.is_populated));
	self.commands = cached_tid = 0;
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
	if (offer && !self.file.offer[0]) {
		self.file.layout = DEVICES_LAYOUT;
		shared_file_note_offer(&self.file, offer);
		self.api = api;
		claim();
		pthread_atfork(NULL, NULL, leave_parents_channel);
	}
	bool open = self.channel;
	pthread_mutex_unlock(&self.lock);
	return open;
}

// One request for a stretch of pages costs less than a fault for each. Kernels before 5.14 refuse it, and
// fault as usual. A process that stays in the first stretch of either half needs only a few.
static void populate(size_t stretch)
{
	enum { POPULATE_WRITE = 23 };
	if (stretch % (STRETCHES / 2) == 0 || self.is_populated[stretch])
		return;
	KEEP_ERRNO;
	self.is_populated[stretch] = true;
	madvise((char *)self.ring + stretch * STRETCH_SIZE, STRETCH_SIZE, POPULATE_WRITE);
}

// tare had the lines ahead last, and each commit would wait for the stores to them.
static void prepare_ahead(size_t pieces)
{
	enum { LINE = 64, DISTANCE = 1024 };
	const char *ahead = (const char *)ring_slot(ring_at(self.ring), self.ring->ends.head) + DISTANCE;
	populate((size_t)(ahead - (const char *)self.ring) / STRETCH_SIZE);
	for (size_t i = 0; i < pieces * sizeof(self.ring->slots[0]); i += LINE)
		__asm__("prefetchw (%0)" : : "r"(ahead + i));
}

// Under the lock. Sends all the records or none, and leaves room for `reserve` more pieces.
static inline bool send_records(const void *records, size_t size, size_t reserve)
{
	if (!self.channel || !tare_attends(&self.directory->header))
		return false;
	size_t pieces = howmany(size, PIECE_SIZE);
	prepare_ahead(pieces);
	bool sent = ring_used(ring_at(self.ring)) <= DEVICE_PIECES - pieces - reserve &&
		    device_ring_write(self.ring, records, size);
	if (!sent)
		self.channel->lost++;
	return sent;
}

bool channel_send(struct record_header *record, size_t size, const void *trailer, size_t trailer_size)
{
	static char joined[LONGEST_RECORD];
	trailer_size = MIN(trailer_size, LONGEST_RECORD - size);
	record->size = roundup(size + trailer_size, 8);
	lock();
	memcpy(joined, record, size);
	if (trailer_size)
		memcpy(joined + size, trailer, trailer_size);
	bool sent = send_records(joined, record->size, 0);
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
	lock();
	uint32_t number = send_records(command, sizeof(*command), RESERVE) ? ++self.commands : 0;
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
	send_records(timings, count * sizeof(*timings), 0);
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
