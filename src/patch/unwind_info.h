// unwind_info.h: DWARF unwind tables for the code that tare adds, so that exceptions pass through it.
//
// They are an .eh_frame_hdr followed by one CIE and one FDE. To an unwinder the code is a frame of its own
// that returns to the program and leaves the stack pointer as it is.
#pragma once

#include "wire/agent.h"
#include "x86/code.h"

enum { UNWIND_INFO_SIZE = 512 }; // at most

// lea 8(%rsp),%rsp, with a prefix by which the tables know it: the one place with a word too many on the
// stack.
#define DROP_RETURN_ADDRESS 0x26, 0x48, 0x8d, 0x64, 0x24, 8

// For a module's trampolines, by a search of their map. `code` starts at the area.
void emit_area_unwind_info(struct code *code, const struct agent_module *module);
