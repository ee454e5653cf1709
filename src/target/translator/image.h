// image.h: tells the collector what the translated code is. See wire/cache_image.h.
#pragma once

#include "target/translator/mappings.h"
#include "wire/cache_channel.h"

extern struct cache_image *image;
extern uint32_t image_id; // 0 if the collector cannot see the image.

// Puts an empty image in its place. False if memory is short.
bool image_renew(void);

// Each returns the first of `count` new entries, or -1 if the image is full.
int32_t image_add_paths(uint32_t count);
int32_t image_add_steps(uint32_t count);
// This one also waits until the collector has the file, and sets *key if it was asked for it.
int32_t image_add_module(const struct mapping *mapping, uint64_t *key);

bool image_had_file_at(uint64_t address);

// NULL unless a marked function starts at `pc`.
const struct cache_mark *image_find_mark(uint16_t module, uint64_t pc);

void image_note_untranslated(uint64_t address, unsigned length, uint16_t module);
