// shared_file.h: how a library in the program finds and maps the memory that tare shares with it.
//
// A variable holds tare's offer: "INODE:PATH", or "INODE:FD" for an inherited descriptor. The inode proves
// that the path or number has not come to mean some other file since tare ended.
#pragma once

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LONGEST_OFFER = 96 };

// A descriptor, or -1. It makes raw system calls, since libc's open and close are cancellation points.
static inline int shared_file_open(const char *offer)
{
	char *place;
	ino_t inode = strtoull(offer, &place, 10);
	struct stat status;
	if (*place++ != ':')
		return -1;
	if (*place != '/') {
		int fd = (int)strtol(place, NULL, 10);
		return !fstat(fd, &status) && status.st_ino == inode ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
	}
	if (stat(place, &status) || status.st_ino != inode || !S_ISREG(status.st_mode))
		return -1;
	return (int)syscall(SYS_openat, AT_FDCWD, place, O_RDWR | O_CLOEXEC);
}

static inline void shared_file_close(int fd)
{
	if (fd >= 0)
		syscall(SYS_close, fd);
}

// At `address`, unless that is NULL. Gives NULL if it fails.
static inline void *shared_file_map(void *address, size_t size, int fd, uint64_t offset)
{
	int flags = MAP_SHARED | MAP_NORESERVE | (address ? MAP_FIXED : 0);
	void *mapping = mmap(address, size, PROT_READ | PROT_WRITE, flags, fd, (off_t)offset);
	if (mapping == MAP_FAILED)
		return NULL;
	madvise(mapping, size, MADV_DONTDUMP);
	return mapping;
}

// In a pid namespace, getpid is not the number that tare knows. /proc, through which we found tare, is.
static inline uint32_t pid_for_tare(void)
{
	char link[16] = { 0 };
	return readlink("/proc/self", link, sizeof(link) - 1) > 0 ? (uint32_t)strtoul(link, NULL, 10)
								  : (uint32_t)getpid();
}
