// source.h: reads the variable or callback behind an event, even where the producer does not expect that.
#pragma once

#include "target/sde/event.h"

// The bytes of a variable, which must be mapped. The producer writes it when it likes, but one load cannot
// tear, so the race is harmless.
__attribute__((no_sanitize("thread"))) static inline uint64_t sde_load_variable(const void *address,
										enum sde_type type)
{
	typedef uint32_t __attribute__((aligned(1), may_alias)) any_32_bits;
	typedef uint64_t __attribute__((aligned(1), may_alias)) any_64_bits;
	if (sde_type_size(type) == 4)
		return *(const volatile any_32_bits *)address;
	return *(const volatile any_64_bits *)address;
}

// Each gives SDE_SETTLED, or why there is no number. They survive a bad address or callback.
enum sde_entry_state sde_peek_variable(const struct event *event, union sde_number *number);
enum sde_entry_state sde_call_back(const struct event *event, union sde_number *number);

// Reads either at a probe, where nothing is known of the state that the producer is in.
bool sde_sample(struct event *event, union sde_number *number);
