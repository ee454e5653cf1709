#include "simulate/data/recency.h"

enum { FIRST_BUCKET_BITS = 11 };

// Not the multiplier by which lines are sampled, or those would share a few buckets.
static uint32_t *bucket_of(const struct recency *recency, uint64_t line)
{
	return &recency->buckets[line * 0xd6e8feb86659fd93 >> (64 - recency->bucket_bits)];
}

static void add_to_bucket(struct recency *recency, uint32_t node)
{
	uint32_t *bucket = bucket_of(recency, recency->nodes.items[node].line);
	recency->nodes.items[node].next_in_bucket = *bucket;
	*bucket = node;
}

// What points to the line's node, or to 0 at the end of its bucket.
static uint32_t *find(const struct recency *recency, uint64_t line)
{
	uint32_t *link = bucket_of(recency, line);
	while (*link && recency->nodes.items[*link].line != line)
		link = &recency->nodes.items[*link].next_in_bucket;
	return link;
}

static void resize_buckets(struct recency *recency, unsigned bits)
{
	free(recency->buckets);
	recency->bucket_bits = bits;
	recency->buckets = ecalloc(1UL << bits, sizeof(*recency->buckets));
	for (uint32_t node = 1; node < recency->nodes.count; node++)
		add_to_bucket(recency, node);
}

// A node for a new line, at the old end of the ring.
static uint32_t take_node(struct recency *recency, uint64_t line)
{
	uint32_t node = recency->oldest[recency->tiers - 1];
	if (node) {
		*find(recency, recency->nodes.items[node].line) = recency->nodes.items[node].next_in_bucket;
	} else {
		if (2 * recency->nodes.count >> recency->bucket_bits)
			resize_buckets(recency, recency->bucket_bits + 1);
		node = recency->nodes.count;
		uint32_t last = recency->nodes.items[0].newer, tier = 0;
		while (recency->oldest[tier])
			tier++;
		vec_push(&recency->nodes, { .newer = last, .tier = tier });
		recency->nodes.items[last].older = recency->nodes.items[0].newer = node;
		if (node == recency->first_size << tier)
			recency->oldest[tier] = node;
	}
	recency->nodes.items[node].line = line;
	add_to_bucket(recency, node);
	return node;
}

unsigned recency_touch(struct recency *recency, uint64_t line)
{
	if (!recency->buckets) {
		vec_push(&recency->nodes, { 0 });
		resize_buckets(recency, FIRST_BUCKET_BITS);
	}
	uint32_t found = *find(recency, line), number = found ?: take_node(recency, line);
	struct recency_node *nodes = recency->nodes.items, *node = &nodes[number];
	unsigned tier = node->tier;
	if (node->newer) {
		if (recency->oldest[tier] == number)
			recency->oldest[tier] = node->newer;
		nodes[node->newer].older = node->older;
		nodes[node->older].newer = node->newer;
		*node = (struct recency_node){ line, 0, nodes[0].older, node->next_in_bucket, 0 };
		nodes[node->older].newer = nodes[0].older = number;
		for (unsigned above = 0; above < tier; above++) {
			nodes[recency->oldest[above]].tier++;
			recency->oldest[above] = nodes[recency->oldest[above]].newer;
		}
	}
	return found ? tier : recency->tiers;
}

void drop_recency(struct recency *recency)
{
	vec_free(&recency->nodes);
	free(recency->buckets);
	*recency = (struct recency){ .first_size = recency->first_size, .tiers = recency->tiers };
}
