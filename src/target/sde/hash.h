// hash.h: one hash function, for names and for the keys of counting sets.
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint64_t hash_fold(uint64_t word)
{
	unsigned __int128 product = (unsigned __int128)word * UINT64_C(0x9e3779b97f4a7c15);
	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

// Reads exactly `size` bytes.
static inline uint64_t hash_bytes(const void *bytes, size_t size, uint64_t seed)
{
	const unsigned char *next = bytes;
	uint64_t hash = hash_fold(seed << 32 ^ size), word;
	for (; size >= sizeof(word); size -= sizeof(word), next += sizeof(word)) {
		memcpy(&word, next, sizeof(word));
		hash = hash_fold(hash ^ word);
	}
	for (word = 0; size; size--)
		word = word << 8 | *next++;
	return hash_fold(hash ^ word);
}

static inline uint64_t hash_string(const char *string)
{
	return hash_bytes(string, strlen(string), 0);
}
