// sys.h: system calls and locks without the C library, whose thread-local state is out of reach while the
// program's is installed. Failures are negative error numbers.
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "target/system_call.h"

enum { PAGE_BYTES = 4096 };

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// The sixth argument of the translator's own calls, by which the program's seccomp filters let them pass.
// It is whole pages, as mmap demands. Calls that are the program's must not go through sys().
extern uint64_t own_call_mark;

#define SYS_PADDED(number, a, b, c, d, e, ...)                                                               \
	system_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)own_call_mark)
#define sys(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0)

static inline bool sys_failed(long result)
{
	return (unsigned long)result > -4096UL;
}

// The program's addresses are numbers to the translator; this is where they become pointers.
static inline void *as_pointer(uint64_t address)
{
	return (void *)address;
}

static inline uint64_t page_floor(uint64_t address)
{
	return address & -(uint64_t)PAGE_BYTES;
}

static inline uint64_t page_ceiling(uint64_t address)
{
	return page_floor(address + PAGE_BYTES - 1);
}

// Returns the memory's pages to the kernel; it reads as zero afterwards.
void sys_discard(void *memory, size_t bytes);

// Says why on standard error and ends the process with tare's own failure status.
_Noreturn void sys_give_up(const char *what, const char *detail);

// Zero is unlocked. Signal handlers never take a lock.
struct lock {
	_Atomic uint32_t state;
};

void lock_acquire(struct lock *lock);
void lock_release(struct lock *lock);

// Appenders return the new end, where they leave a terminator.
char *append_text(char *to, const char *text);
char *append_number(char *to, uint64_t number, unsigned radix);

// Moves *text past the number and the one character after it.
uint64_t scan_number(const char **text, unsigned radix);

bool starts_with(const char *text, const char *prefix);
bool same_text(const char *a, const char *b);
size_t text_length(const char *text);
