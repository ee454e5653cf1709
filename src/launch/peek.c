#include "launch/peek.h"

#include <sys/uio.h>

size_t peek_memory(pid_t tid, uint64_t address, void *bytes, size_t size)
{
	struct iovec to = { bytes, size }, from = { (void *)address, size };
	ssize_t copied = process_vm_readv(tid, &to, 1, &from, 1, 0);
	return copied > 0 ? copied : 0;
}
