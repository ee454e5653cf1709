// shared_file.h: how code in the program opens, checks and maps what tare offers. See wire/handshake.h.
//
// It needs no libc, so it keeps errno and is no cancellation point.
#pragma once

#include <fcntl.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "target/system_call.h"
#include "wire/handshake.h"

struct shared_file {
	uint64_t layout; // that it must have
	uint64_t mark;   // the sixth argument of these system calls: see translator/sys.h
	char offer[LONGEST_OFFER];
};

static inline long shared_file_call(const struct shared_file *file, long number, long a, long b, long c)
{
	return system_call(number, a, b, c, 0, 0, (long)file->mark);
}

// Gives the end of the digits.
static inline const char *scan_decimal(const char *text, uint64_t *number)
{
	for (*number = 0; *text >= '0' && *text <= '9'; text++)
		*number = 10 * *number + (uint64_t)(*text - '0');
	return text;
}

// Keeps a copy, since the program may clear its environment. One that is too long leads nowhere.
static inline void shared_file_note_offer(struct shared_file *file, const char *offer)
{
	for (size_t i = 0; i < sizeof(file->offer) - 1 && offer[i]; i++)
		file->offer[i] = offer[i];
}

// The offer's path or number.
static inline const char *shared_file_place(const struct shared_file *file)
{
	uint64_t inode;
	const char *end = scan_decimal(file->offer, &inode);
	return *end == ':' ? end + 1 : "";
}

// Its size, or 0 if the offer no longer leads to it.
static inline uint64_t shared_file_size(const struct shared_file *file)
{
	const char *place = shared_file_place(file);
	uint64_t inode, fd;
	scan_decimal(file->offer, &inode);
	struct stat status = { 0 };
	if (scan_decimal(place, &fd) == place)
		shared_file_call(file, SYS_newfstatat, AT_FDCWD, (long)place, (long)&status);
	else
		shared_file_call(file, SYS_fstat, (long)fd, (long)&status, 0);
	return status.st_ino == inode && S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
}

static inline void shared_file_close(const struct shared_file *file, int fd)
{
	if (fd >= 0)
		shared_file_call(file, SYS_close, fd, 0, 0);
}

// A descriptor, if the file is there, has the layout and is this large; else -1. Close it soon: the program
// expects all descriptors to be its own.
static inline int shared_file_open(const struct shared_file *file, uint64_t least_size)
{
	if (shared_file_size(file) < least_size)
		return -1;
	const char *place = shared_file_place(file);
	uint64_t inherited, layout = 0;
	long fd = scan_decimal(place, &inherited) == place
			  ? shared_file_call(file, SYS_openat, AT_FDCWD, (long)place, O_RDWR | O_CLOEXEC)
			  : shared_file_call(file, SYS_fcntl, (long)inherited, F_DUPFD_CLOEXEC, 0);
	if (fd >= 0)
		shared_file_call(file, SYS_pread64, fd, (long)&layout, sizeof(layout));
	if (layout == file->layout)
		return (int)fd;
	shared_file_close(file, (int)fd);
	return -1;
}

// As mmap(), with `placing` either 0 or MAP_FIXED. Gives NULL if it fails.
static inline void *shared_file_map(uint64_t address, size_t size, int placing, int fd, uint64_t offset)
{
	long mapping = system_call(SYS_mmap, (long)address, (long)size, PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_NORESERVE | placing, fd, (long)offset);
	if (mapping < 0)
		return NULL;
	system_call(SYS_madvise, mapping, (long)size, MADV_DONTDUMP, 0, 0, 0);
	return (void *)mapping;
}

// In a pid namespace, getpid is not the number that tare knows. A /proc that leads to the file is tare's own.
// 0 if it is not known.
static inline uint32_t pid_for_tare(const struct shared_file *file)
{
	char link[16] = { 0 };
	uint64_t pid;
	if (shared_file_size(file))
		shared_file_call(file, SYS_readlink, (long)"/proc/self", (long)link, sizeof(link) - 1);
	scan_decimal(link, &pid);
	return (uint32_t)pid;
}
