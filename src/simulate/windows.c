#include "simulate/windows.h"

#include <sys/param.h>

#include "base/random.h"
#include "wire/cache_channel.h"

// Such a look costs about ten times the usual, so in the end it adds less than a tenth.
enum { WINDOW_BYTES = 4 * CACHE_CHUNK_FILL, GAP_SLOWNESS = 8, LONGEST_MEAN_GAP = 128 };

// In windows. It starts small, so that a short program's loops are seen.
static unsigned mean_gap_before(uint32_t window)
{
	return MIN((uint64_t)window * window / GAP_SLOWNESS, LONGEST_MEAN_GAP);
}

struct window_place windows_advance(struct windows *windows, uint32_t chunk_bytes)
{
	if (windows->bytes >= windows->start + WINDOW_BYTES) {
		double gap = 2 * random_unit(&windows->random) * mean_gap_before(++windows->finished);
		windows->start = windows->bytes + (uint64_t)(gap * WINDOW_BYTES);
	}
	struct window_place place = { WINDOW_NONE, windows->finished };
	if (windows->bytes >= windows->start) {
		uint64_t quarter = (windows->bytes - windows->start) / CACHE_CHUNK_FILL;
		bool is_warm = quarter > 0 || !windows->finished; // A new thread's cache really is empty.
		place = (struct window_place){ quarter == 3 ? WINDOW_END
					       : is_warm    ? WINDOW_MIDDLE
							    : WINDOW_WARM_UP,
					       windows->finished + 1,
					       (float)(1 + mean_gap_before(windows->finished)) };
	}
	windows->bytes += chunk_bytes;
	return place;
}
