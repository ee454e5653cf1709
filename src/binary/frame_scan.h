// frame_scan.h: where functions lie in an image whose unwind entries have no sorted table, as in a static
// program.
#pragma once

#include "binary/frame_table.h"

typedef VEC(struct address_range) address_ranges_t;

// In the order of the entries.
address_ranges_t image_scan_frames(const struct image *image);
