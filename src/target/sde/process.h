// process.h: sets libsde up on first use, and carries it across fork.
#pragma once

// Call before anything that can make an event. Only the first call does anything.
void sde_process_start(void);
