#include "target/agent/arguments.h"

enum { SHARDS = 64, KEY_WORDS = sizeof(struct argument_key) / 8, MOST_ATTEMPTS = 128 };

typedef uint64_t __attribute__((may_alias)) key_word;

static bool may_read(struct peeker *peeker, uint64_t address)
{
	uint64_t page = address & -PAGE_SIZE;
	if (page != peeker->known_page && !peeker->has_failed) {
		peeker->checks++;
		peeker->has_failed = !page || agent->sandboxed || !is_readable((const void *)page);
		peeker->known_page = page;
	}
	return !peeker->has_failed;
}

uint64_t peek(struct peeker *peeker, uint64_t address, unsigned size)
{
	if (!may_read(peeker, address) || !may_read(peeker, address + size - 1))
		return 0;
	switch (size) {
	case 1:
		return *(const volatile uint8_t *)address;
	case 2:
		return *(const volatile uint16_t *)address;
	case 4:
		return *(const volatile uint32_t *)address;
	default:
		return *(const volatile uint64_t *)address;
	}
}

static bool is_same(const struct argument_key *a, const struct argument_key *b)
{
	uint64_t difference = 0;
	for (int i = 0; i < KEY_WORDS; i++)
		difference |= ((const key_word *)a)[i] ^ ((const key_word *)b)[i];
	return !difference;
}

// Coarser rows may use room that finer ones may not, so that every call finds a row. Room only shrinks: a
// value that was once refused an exact row never gets one, which would lack its earlier calls.
static struct argument_row *new_row(const struct argument_key *key)
{
	struct argument_table *table = shared_arguments;
	uint32_t *of_subject = &table->rows_of[key->is_shape & 1][key->recipe % MOST_SUBJECTS];
	uint32_t eighths = key->shard ? 2 : key->kind < ROW_OTHERS ? 5 + key->kind : 8;
	if (table->row_count >= MOST_ARGUMENT_ROWS / 8 * eighths ||
	    (!key->shard && key->kind < ROW_OTHERS && *of_subject >= EXACT_ROWS * (1U + key->kind)))
		return NULL;
	uint32_t index = __atomic_fetch_add(&table->row_count, 1, __ATOMIC_RELAXED);
	if (index >= MOST_ARGUMENT_ROWS)
		return NULL;
	__atomic_add_fetch(of_subject, !key->shard, __ATOMIC_RELAXED);
	for (int i = 0; i < KEY_WORDS; i++)
		((volatile key_word *)&table->rows[index].key)[i] = ((const key_word *)key)[i];
	return &table->rows[index];
}

static struct argument_row *find_or_add(const struct argument_key *key, bool may_add)
{
	struct argument_table *table = shared_arguments;
	uint64_t hash = 0;
	for (int i = 0; i < KEY_WORDS; i++)
		hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15 + ((const key_word *)key)[i];
	struct argument_row *added = NULL;
	for (uint32_t at = hash >> 40, left = MOST_ATTEMPTS; left; at++, left--) {
		uint32_t *slot = &table->slots[at % ARGUMENT_SLOTS];
		uint32_t number = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
		if (!number && (!may_add || !(added = added ?: new_row(key))))
			return NULL;
		if (!number && __atomic_compare_exchange_n(slot, &number, added - table->rows + 1, false,
							   __ATOMIC_RELEASE, __ATOMIC_ACQUIRE))
			return added;
		struct argument_row *row = &table->rows[(number - 1) % MOST_ARGUMENT_ROWS];
		if (is_same(&row->key, key))
			return row;
	}
	return NULL;
}

// The row of shard 0 decides whether a key has any.
struct argument_row *argument_row_for(struct argument_key *key)
{
	uint8_t shard = key->shard = this_thread()->index % SHARDS;
	struct argument_row *own = find_or_add(key, !shard);
	if (own || !shard)
		return own;
	key->shard = 0;
	struct argument_row *common = find_or_add(key, true);
	key->shard = shard;
	return common ? find_or_add(key, true) ?: common : NULL;
}

static uint64_t vector_register(unsigned index)
{
	uint64_t bits = 0;
#define READ(number)                                                                                         \
	if (index == (number))                                                                               \
	__asm__ volatile("movq %%xmm" #number ", %0" : "=r"(bits))
	READ(0);
	READ(1);
	READ(2);
	READ(3);
	READ(4);
	READ(5);
	READ(6);
	READ(7);
	return bits;
}

static void read_value(struct call *call, struct peeker *peeker, struct argument_key *key)
{
	union argument_recipe recipe = { call->detail };
	uint64_t value = recipe.place == IN_REGISTER ? call_argument(call, recipe.index % 6)
			 : recipe.place == IN_VECTOR_REGISTER
				 ? vector_register(recipe.index)
				 : peek(peeker, (uintptr_t)(call->stack_arguments + recipe.index), 8);
	for (unsigned left = recipe.follows; left; left--)
		value = peek(peeker, value, left > 1 ? 8 : recipe.size);
	if (recipe.is_text) {
		for (unsigned i = 0;
		     i < ARGUMENT_TEXT_SIZE && (key->text[i] = (char)peek(peeker, value + i, 1));)
			i++;
		return;
	}
	unsigned spare = 64 - 8 * recipe.size;
	key->values[0] =
		recipe.is_signed ? (uint64_t)((int64_t)(value << spare) >> spare) : value << spare >> spare;
}

void count_argument(struct call *call)
{
	if (!shared_arguments->is_on)
		return;
	struct peeker peeker = peeker_for(call);
	struct argument_key key = { call->detail };
	read_value(call, &peeker, &key);
	struct argument_row *row = peeker.has_failed ? NULL : argument_row_for(&key);
	if (!row) {
		key = (struct argument_key){ call->detail,
					     .kind = peeker.has_failed ? ROW_UNREADABLE : ROW_OTHERS };
		row = argument_row_for(&key);
	}
	count_paced_call(row, pace_number(false, call->detail), VALUE_NS + peeker.checks * CHECK_NS);
}
