// channel.h: a library's end of its channel to tare (see wire/devices.h).
//
// Threads: any may send. The lock is held only to copy a record, so no call waits for tare or a driver.
// Fork: a child claims a channel of its own at its first record, and has to define its ids anew.
#pragma once

#include <stddef.h>

#include "target/device/runtime.h"
#include "wire/devices.h"

// False if no tare is listening; the library should then stay out of the way. May be called again.
bool channel_open(enum device_api api);

// Sends a record of `size` bytes and what trails it, cut to fit. The header needs only its type and id.
bool channel_send(struct record_header *record, size_t size, const void *trailer, size_t trailer_size);
bool channel_send_bare(enum record_type type);
bool channel_send_text(struct record_header *record, size_t size, const char *text);
// Gives the command's number, or 0 if it was dropped.
uint32_t channel_send_command(struct command_record *command);
void channel_send_timings(struct timing_record *timings, size_t count);
// A message for the user.
void channel_notice(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Adds to the time that measuring has cost.
void channel_charge(uint64_t cost_ns);
void channel_count_lost(uint64_t records);
// Says that commands from this time on may be yet to come; 0 once all have been sent.
void channel_hold_since(uint64_t time);

// Of the calling thread, without a system call.
uint32_t thread_id(void);
