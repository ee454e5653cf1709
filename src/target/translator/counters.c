#include "target/translator/counters.h"

#include "target/translator/channel.h"
#include "target/translator/image.h"
#include "target/translator/own_memory.h"

static uint64_t *mapped[CACHE_MAX_BANKS], *unread;

bool counters_init(void)
{
	return (unread = own_reserve(CACHE_BANK_BYTES, PROT_READ | PROT_WRITE));
}

static uint64_t *map_bank(unsigned number)
{
	struct cache_bank *bank = &image->banks[number];
	if (!bank->place)
		bank->place = atomic_fetch_add(&channel->images, 1) + 1;
	if (!mapped[number])
		mapped[number] = channel_map_place(bank->place, CACHE_BANK_BYTES);
	return mapped[number];
}

void counters_new_image(void)
{
	for (unsigned number = 0; number < CACHE_MAX_BANKS; number++) {
		if (mapped[number])
			own_unmap(mapped[number], CACHE_BANK_BYTES);
		mapped[number] = NULL;
	}
	map_bank(0);
}

uint64_t *counters_take(struct thread *thread, bool wanted)
{
	if (!wanted || !tare_attends(&channel->header))
		return unread;
	for (unsigned number = 0; number < CACHE_MAX_BANKS; number++) {
		struct cache_bank *bank = &image->banks[number];
		if (atomic_load(&bank->is_held) || atomic_exchange(&bank->is_held, true))
			continue;
		thread->bank = bank;
		if (map_bank(number))
			return mapped[number];
		break;
	}
	atomic_fetch_add(&channel->lost_chunks, 1);
	return unread;
}

void counters_release(struct thread *thread)
{
	if (thread->bank)
		atomic_store_explicit(&thread->bank->is_held, false, memory_order_release);
	thread->bank = NULL;
}
