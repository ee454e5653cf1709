// unwind_info.h: DWARF unwind tables for the code that tare adds, so that exceptions pass through it.
//
// Each is an .eh_frame_hdr followed by one CIE and one FDE. To an unwinder the code is a frame of its own
// that returns to the program and leaves the stack pointer as it is.
#pragma once

#include "x86/code.h"

enum { UNWIND_INFO_SIZE = 512 }; // at most

// Position-independent: `code` starts at STUB_FRAMES_AT, counted from the agent's base.
void emit_stub_unwind_info(struct code *code);
// For trampolines from `code->origin` to `map`, by a search of the code map there.
void emit_area_unwind_info(struct code *code, uint64_t map, uint32_t map_count);
