// signals.h: the signals of the tare process itself.
#pragma once

// From here on, a page of a mapped file that has been cut short reads as zeros, where it would end tare by
// SIGBUS.
void signals_survive_truncation(void);
