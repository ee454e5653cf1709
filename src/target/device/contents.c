#include "target/device/contents.h"

#include <string.h>
#include <sys/param.h>

#include "target/device/allowance.h"
#include "target/device/channel.h"
#include "target/device/table.h"

enum { PLACES = 16, PLACE_SIZE = 16, REMEMBERED = 1024, HASHED_BYTES_PER_NS = 6 };

static struct allowance allowance = { .parts = 400, .burst_ns = 6000000 };

// These only steer where the time for hashing goes, so threads may race on them.
static _Atomic uint64_t uploaded[REMEMBERED], downloaded[REMEMBERED];
static _Atomic uint64_t digested_download; // its glance
static _Atomic bool downloads_come_back;

static uint64_t glance(const char *bytes, uint64_t size)
{
	char places[PLACES][PLACE_SIZE];
	for (int i = 0; i < PLACES; i++)
		memcpy(places[i], bytes + (size - PLACE_SIZE) * i / (PLACES - 1), PLACE_SIZE);
	return hash_memory(size, places, sizeof(places));
}

// One digest proves nothing, so there must be time for two.
static bool can_afford(uint64_t size)
{
	return allowance_left(&allowance, now_ns()) > (int64_t)(2 * size / HASHED_BYTES_PER_NS);
}

static bool deserves_digest(enum direction direction, uint64_t seen, uint64_t size)
{
	size_t slot = seen % REMEMBERED;
	if (direction == FROM_DEVICE) {
		downloaded[slot] = seen;
		bool chosen = atomic_exchange(&downloads_come_back, false) && can_afford(size);
		if (chosen)
			digested_download = seen;
		return chosen;
	}
	bool repeated = atomic_exchange(&uploaded[slot], seen) == seen;
	if (downloaded[slot] == seen)
		downloads_come_back = true;
	return atomic_compare_exchange_strong(&digested_download, &seen, 0) || (repeated && can_afford(size));
}

struct fingerprint contents_fingerprint(enum direction direction, const void *bytes, uint64_t size)
{
	if (size <= PLACES * PLACE_SIZE) {
		uint64_t whole = hash_memory(0, bytes, size);
		return (struct fingerprint){ whole, whole };
	}
	struct fingerprint fingerprint = { .glance = glance(bytes, size) };
	if (deserves_digest(direction, fingerprint.glance, size)) {
		uint64_t began = now_ns();
		fingerprint.digest = hash_memory(0, bytes, size);
		uint64_t ended = now_ns();
		// At less than a byte a nanosecond it was preempted, which must not cost the second digest.
		allowance_spend(&allowance, ended, MIN(ended - began, size));
		channel_charge(ended - began);
	}
	return fingerprint;
}
