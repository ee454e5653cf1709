// buffers.h: the buffers that are lent to CUPTI for its records.
//
// CUPTI keeps a buffer until all its work is done, so on a busy GPU until it is full. The channel tells since
// when it has had the oldest, and tare holds later commands back until then, to see them all in order.
#pragma once

#include <stddef.h>
#include <stdint.h>

// As CUPTI calls it.
void buffer_lend(uint8_t **bytes, size_t *size, size_t *most_records);
// Once its records have been sent.
void buffer_take_back(uint8_t *bytes);
// After the last flush, tare is to wait for no buffer.
void buffers_finish(void);
