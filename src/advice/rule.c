#include "advice/rule.h"

void *map_state(struct map *map, uint64_t key, size_t size, size_t most)
{
	void *state = map_pointer(map, key);
	if (!state && map->count < most)
		state = map_insert(map, key)->pointer = ecalloc(1, size);
	return state;
}
