// handshake.h: how code in a program knows a file that tare shares with it.
//
// tare signs the file with a header (base/shared_memory.h), and offers it in a variable or an argument, as
// "INODE:PATH", or "INODE:FD" for an inherited descriptor. The inode proves that the path or number has not
// come to mean some other file since tare ended. The program's end is target/shared_file.h.
#pragma once

#include <linux/futex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

// What a file is and the version of its layout, as eight letters. Change the version with the layout, also
// with that of a ring, pool or bell in it.
#define BOARD_LAYOUT UINT64_C(0x3264726265726174)   // tarebrd2
#define CACHE_LAYOUT UINT64_C(0x3868636365726174)   // tarecch8
#define DEVICES_LAYOUT UINT64_C(0x3276656465726174) // taredev2
// Programs have libsde.a linked in, so this layout stays as it was released: of the header, it has only the
// first word.
#define SDE_LAYOUT UINT64_C(0x3130656473657261) // aresde01

enum { LONGEST_OFFER = 96 };

struct shared_header {
	uint64_t layout;
	uint64_t identity;      // random
	_Atomic uint32_t owner; // a robust futex, which the kernel marks when tare dies
};

// False once tare has died, or has ended the recording.
static inline bool tare_attends(const struct shared_header *header)
{
	return header->owner & FUTEX_TID_MASK;
}
