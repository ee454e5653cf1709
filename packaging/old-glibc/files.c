// Before glibc 2.33 these were not in the shared library. On x86-64 each is just the system call.
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int stat(const char *path, struct stat *status)
{
	return (int)syscall(SYS_stat, path, status);
}

int lstat(const char *path, struct stat *status)
{
	return (int)syscall(SYS_lstat, path, status);
}

int fstat(int fd, struct stat *status)
{
	return (int)syscall(SYS_fstat, fd, status);
}

int fstatat(int folder, const char *path, struct stat *status, int flags)
{
	return (int)syscall(SYS_newfstatat, folder, path, status, flags);
}

// The same functions to the linker, with another name for the struct.
__asm__(".irp name, stat, lstat, fstat, fstatat\n"
	".globl \\name\\()64; .hidden \\name\\()64; .set \\name\\()64, \\name\n"
	".endr");
