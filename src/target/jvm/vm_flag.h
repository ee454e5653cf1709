// vm_flag.h: sets one of HotSpot's flags from within, by the tables that it exports for debuggers.
#pragma once

// Does nothing if the user has set it, or in another JVM.
void vm_flag_turn_on(const char *name);
