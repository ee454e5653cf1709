// emit.h: writes translated code to the store.
#pragma once

#include "target/translator/plan.h"
#include "target/translator/store.h"

// Writes the routines that all traces share, and empties the lookup table.
void emit_shared_routines(void);

// Writes the code that an indirect branch to `pc` passes through, and returns its link to the trace.
uint32_t emit_landing_pad(uint64_t pc);

// Returns the new trace, with its steps and paths added to the image, or 0 if the image is full.
uint32_t emit_trace(const struct plan *plan, uint16_t module, unsigned depth);
