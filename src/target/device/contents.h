// contents.h: fingerprints of the host's side of a transfer, as evidence for advice.
//
// A glance costs a few cache misses. Bytes are hashed in full only where a glance suggests that they are
// moving needlessly, and only for a small share of the time.
#pragma once

#include "wire/devices.h"

// The bytes must be readable and, as far as the caller can know, the ones that the transfer moves.
struct fingerprint contents_fingerprint(enum direction direction, const void *bytes, uint64_t size);
