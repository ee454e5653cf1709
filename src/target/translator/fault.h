// fault.h: gets from a fault in the middle of a trace back to the program's own state.
#pragma once

#include "target/translator/thread.h"

// Whether the address is in the code of some trace. Async-signal-safe.
bool fault_is_in_trace(uint64_t address);

// After EXIT_FAULT: restores the registers and pc, and completes the record of what did run.
void fault_unwind(struct thread *thread);
