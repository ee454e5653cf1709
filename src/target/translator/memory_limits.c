#include "target/translator/memory_limits.h"

#include "target/translator/channel.h"
#include "target/translator/code_cache.h"
#include "target/translator/store.h"

// The translator's own libraries, a few dozen threads and the arguments of an exec.
enum { SMALL_MAPPINGS_BYTES = 16 << 20, USUAL_BANKS = 4 };

static const int resources[LIMIT_COUNT] = { RLIMIT_AS, RLIMIT_DATA };

static uint64_t allowance(unsigned which)
{
	uint64_t private = store_bytes() + code_cache_bytes() + SMALL_MAPPINGS_BYTES;
	uint64_t shared = sizeof(struct cache_channel) + sizeof(struct cache_image);
	if (options.counts_only) {
		private += CACHE_BANK_BYTES;
		shared += (uint64_t)USUAL_BANKS * CACHE_BANK_BYTES;
	}
	return resources[which] == RLIMIT_AS ? private + shared : private;
}

static uint64_t with_allowance(unsigned which, uint64_t value, uint64_t most)
{
	return most - value > allowance(which) ? value + allowance(which) : most;
}

// Limits that another process has set, or that tare was started with, hold no allowance.
static void refresh(struct limit *limit, unsigned which)
{
	struct rlimit now = limit->real;
	sys(SYS_prlimit64, 0, resources[which], 0, &now);
	if (now.rlim_cur != limit->real.rlim_cur)
		limit->shown.rlim_cur = now.rlim_cur;
	if (now.rlim_max != limit->real.rlim_max)
		limit->shown.rlim_max = now.rlim_max;
	if (limit->shown.rlim_cur > limit->shown.rlim_max)
		limit->shown.rlim_cur = limit->shown.rlim_max;
	limit->real = now;
}

static long set_real(struct limit *limit, unsigned which, struct rlimit real)
{
	if (real.rlim_cur == limit->real.rlim_cur && real.rlim_max == limit->real.rlim_max)
		return 0;
	long result = sys(SYS_prlimit64, 0, resources[which], &real);
	if (result == 0)
		limit->real = real;
	return result;
}

// The real hard limit rises just when the program's does, so the kernel asks for the same privilege.
static long set_shown(struct limit *limit, unsigned which, struct rlimit shown)
{
	if (shown.rlim_cur > shown.rlim_max)
		return -EINVAL;
	uint64_t most = shown.rlim_max > limit->shown.rlim_max ? RLIM_INFINITY : limit->real.rlim_max;
	uint64_t hard = with_allowance(which, shown.rlim_max, most);
	long result =
		set_real(limit, which, (struct rlimit){ with_allowance(which, shown.rlim_cur, hard), hard });
	if (result == 0)
		limit->shown = shown;
	return result;
}

long limits_prlimit(struct limit limits[LIMIT_COUNT], const uint64_t arguments[6])
{
	int pid = (int)arguments[0];
	unsigned which = 0;
	while (which < LIMIT_COUNT && resources[which] != (int)arguments[1])
		which++;
	if (which == LIMIT_COUNT || (pid && pid != sys(SYS_getpid) && pid != sys(SYS_gettid)))
		return system_call(SYS_prlimit64, pid, (long)arguments[1], (long)arguments[2],
				   (long)arguments[3], 0, 0);
	struct rlimit wanted;
	if (arguments[2] && !guest_copy(&wanted, as_pointer(arguments[2]), sizeof(wanted)))
		return -EFAULT;
	lock_acquire(&translation_lock);
	refresh(&limits[which], which);
	struct rlimit previous = limits[which].shown;
	long result = arguments[2] ? set_shown(&limits[which], which, wanted) : 0;
	lock_release(&translation_lock);
	if (result == 0 && arguments[3] && !guest_copy(as_pointer(arguments[3]), &previous, sizeof(previous)))
		return -EFAULT;
	return result;
}

void limits_adopt(struct limit limits[LIMIT_COUNT], const struct limit handed_over[LIMIT_COUNT])
{
	for (unsigned i = 0; i < LIMIT_COUNT; i++) {
		refresh(&limits[i], i);
		limits[i].shown = handed_over[i].shown;
	}
}

bool limits_make_room(struct limit limits[LIMIT_COUNT])
{
	bool has_room = true;
	for (unsigned i = 0; i < LIMIT_COUNT; i++) {
		refresh(&limits[i], i);
		set_shown(&limits[i], i, limits[i].shown);
		// Under a hard limit from before tare, the program must keep the greater part.
		uint64_t real = limits[i].real.rlim_cur;
		has_room &= real - limits[i].shown.rlim_cur >= allowance(i) || real >= 2 * allowance(i);
	}
	return has_room;
}

void limits_remove_allowance(struct limit limits[LIMIT_COUNT], bool hard_too)
{
	for (unsigned i = 0; i < LIMIT_COUNT; i++) {
		struct limit *limit = &limits[i];
		uint64_t hard = hard_too ? limit->shown.rlim_max : limit->real.rlim_max;
		set_real(limit, i, (struct rlimit){ limit->shown.rlim_cur, hard });
	}
}
