#include "target/sde/counter.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

#include "target/sde/libpapi.h"
#include "target/sde/registry.h"
#include "target/sde/window.h"

// Counters beyond the slots, and threads that get no shard, use atomic additions to the base.
enum { SLOTS = SDE_MIRROR_SLOTS };

struct shard {
	_Atomic int64_t *mirror; // the same additions, where tare sees them
	struct shard *next;
	_Atomic bool taken;
	// A slot and its mirror lie at different offsets in their pages, or the processor confuses them.
	_Alignas(128) _Atomic int64_t slots[SLOTS];
	char stagger[128];
	_Atomic int64_t unmirrored[SLOTS]; // Adding here without tare is quicker than a branch.
	_Alignas(64) char scratch[COUNTER_SCRATCH_SIZE];
};

static struct shard *_Atomic shards;
static _Atomic int64_t *owners_mirror;
static uint32_t slots_issued;
static pthread_key_t exit_key;
static _Atomic bool has_exit_key;

static fast_thread_local struct {
	uint64_t slot_count; // 0 until there is a shard, so that one comparison tests both
	struct shard *shard;
	_Atomic int64_t *slots, *mirror; // the shard's
	bool refused;
} own;

// One instruction, which a signal handler cannot split. No other thread writes the slot.
static inline void add_to_own(_Atomic int64_t *slot, int64_t increment)
{
	__asm__("addq %1, %0" : "+m"(*(int64_t *)slot) : "r"(increment) : "cc");
}

// Both addresses are found before either store. Where store bypass is disabled, as many hosts have it, a load
// waits for the address of every earlier store.
static inline void add_to_both(_Atomic int64_t *slot, _Atomic int64_t *mirror, int64_t increment)
{
	__asm__("addq %2, %0; addq %2, %1"
		: "+m"(*(int64_t *)slot), "+m"(*(int64_t *)mirror)
		: "r"(increment)
		: "cc");
}

static inline void add_to_shard(uint64_t slot, int64_t increment)
{
	add_to_both(&own.slots[slot], &own.mirror[slot], increment);
}

static inline void add_as_owner(struct event *event, int64_t increment)
{
	if (event->owned_mirror)
		add_to_both(&event->owned, event->owned_mirror, increment);
	else
		add_to_own(&event->owned, increment);
}

static void leave_shard(void *shard)
{
	own.slot_count = 0;
	atomic_signal_fence(memory_order_seq_cst);
	((struct shard *)shard)->taken = false;
}

void sde_counters_start(void)
{
	owners_mirror = sde_window ? sde_window_claim_mirror() : NULL;
	has_exit_key = !pthread_key_create(&exit_key, leave_shard);
}

// A plugin that holds the static archive can be unloaded, and leave_shard with it.
__attribute__((destructor)) static void stop_counters(void)
{
	if (atomic_exchange(&has_exit_key, false))
		pthread_key_delete(exit_key);
}

void sde_counters_after_fork(void)
{
	for (struct shard *shard = shards; shard; shard = shard->next)
		shard->taken = own.slot_count && shard == own.shard;
}

static struct shard *make_shard(void)
{
	_Atomic int64_t *mirror = NULL;
	if (sde_window && !(mirror = sde_window_claim_mirror()))
		return NULL;
	struct shard *shard =
		mmap(NULL, sizeof(*shard), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (shard == MAP_FAILED)
		return NULL;
	shard->mirror = mirror ? mirror : shard->unmirrored;
	shard->taken = true;
	shard->next = shards;
	while (!atomic_compare_exchange_weak(&shards, &shard->next, shard))
		;
	return shard;
}

static void take_shard(void)
{
	int saved_errno = errno;
	own.refused = true; // also keeps a signal handler from taking a second
	atomic_signal_fence(memory_order_seq_cst);
	struct shard *shard = shards;
	while (shard && (shard->taken || atomic_exchange(&shard->taken, true)))
		shard = shard->next;
	if (shard || (shard = make_shard())) {
		if (has_exit_key)
			pthread_setspecific(exit_key, shard);
		own.shard = shard;
		own.slots = shard->slots;
		own.mirror = shard->mirror;
		atomic_signal_fence(memory_order_seq_cst);
		own.slot_count = SLOTS;
		own.refused = false;
	}
	errno = saved_errno;
}

static bool has_own_slot(const struct event *event)
{
	if (!own.slot_count && !own.refused && event->slot < SLOTS)
		take_shard();
	return event->slot < own.slot_count;
}

void *sde_counter_scratch(void)
{
	if (!own.slot_count && !own.refused)
		take_shard();
	return own.slot_count ? own.shard->scratch : NULL;
}

static bool is_owner(struct event *event)
{
	uintptr_t nobody = 0;
	if (!event->owner && event->slot < SLOTS &&
	    atomic_compare_exchange_strong(&event->owner, &nobody, this_thread()))
		sde_event_update_gate(event);
	return event->owner == this_thread();
}

static uint64_t sum_of_threads(const struct event *event)
{
	uint64_t sum = (uint64_t)event->owned;
	for (struct shard *shard = event->slot < SLOTS ? shards : NULL; shard; shard = shard->next)
		sum += (uint64_t)atomic_load_explicit(&shard->slots[event->slot], memory_order_relaxed);
	return sum;
}

int64_t sde_counter_mirrored(const struct event *event)
{
	uint64_t sum = event->owned_mirror ? (uint64_t)*event->owned_mirror : 0;
	for (struct shard *shard = event->slot < SLOTS ? shards : NULL; shard; shard = shard->next)
		sum += (uint64_t)atomic_load_explicit(&shard->mirror[event->slot], memory_order_relaxed);
	return (int64_t)sum;
}

int64_t sde_counter_total(const struct event *event)
{
	return (int64_t)((uint64_t)event->base + sum_of_threads(event));
}

int64_t sde_counter_own_share(const struct event *event)
{
	// A shard comes with earlier threads' counts, so it is taken before the first reading.
	uint64_t in_shard = (uint64_t)(has_own_slot(event) ? own.shard->slots[event->slot] : event->base);
	return (int64_t)(in_shard + (event->owner == this_thread() ? (uint64_t)event->owned : 0));
}

static void publish_base_change(struct event *event, uint64_t change)
{
	struct sde_entry *entry = event->entry;
	if (entry && entry->state == SDE_LIVE)
		entry->value += change;
}

void sde_counter_store(struct event *event, int64_t value)
{
	uint64_t base = (uint64_t)value - sum_of_threads(event);
	publish_base_change(event, base - (uint64_t)atomic_exchange(&event->base, (int64_t)base));
}

void sde_counter_begin(struct event *event)
{
	if (!event->has_slot) {
		event->slot = slots_issued < SLOTS ? slots_issued++ : SLOTS;
		event->has_slot = true;
		event->owned_mirror =
			owners_mirror && event->slot < SLOTS ? &owners_mirror[event->slot] : NULL;
	}
	event->base = (int64_t)-sum_of_threads(event);
}

__attribute__((noinline)) static int increment_slowly(void *handle, long long increment)
{
	int result;
	struct event *event = sde_event_admit(handle, EVENT_COUNTER, "papi_sde_inc_counter", &result);
	if (!event)
		return result;
	if (is_owner(event)) {
		add_as_owner(event, increment);
	} else if (has_own_slot(event)) {
		add_to_shard(event->slot, increment);
	} else {
		event->base += increment;
		publish_base_change(event, (uint64_t)increment);
	}
	if (event->overflow_requests)
		sde_libpapi_check_overflow(event->id, sde_counter_total(event));
	return SDE_OK;
}

__attribute__((aligned(64))) int papi_sde_inc_counter(void *counter, long long increment)
{
	struct event *event = counter;
	if (unlikely(!event))
		return SDE_OK;
	// The owner's way comes first, but the others must not be compiled as cold paths.
	uintptr_t owner = atomic_load_explicit(&event->owner_gate, memory_order_acquire),
		  self = this_thread();
	if (__builtin_expect_with_probability(owner == self, true, 0.6)) {
		add_to_own(&event->owned, increment);
		return SDE_OK;
	}
	if (owner == self + OWNER_MIRRORS) {
		add_to_both(&event->owned, event->owned_mirror, increment);
		return SDE_OK;
	}
	uint64_t slot = atomic_load_explicit(&event->gate, memory_order_acquire) - GATE_COUNTER;
	if (unlikely(slot >= own.slot_count))
		return increment_slowly(event, increment);
	add_to_shard(slot, increment);
	return SDE_OK;
}

int papi_sde_reset_counter(void *counter)
{
	int result;
	struct event *event = sde_event_admit(counter, EVENT_COUNTER, __func__, &result);
	if (!event)
		return result;
	sde_counter_store(event, 0);
	// What a forked child counts from here on is all its own.
	struct sde_entry *entry = event->entry;
	if (entry)
		entry->baseline = 0;
	return SDE_OK;
}
