#include "launch/peek.h"

#include <sys/uio.h>

// "running", or the number and eight words, or -1 and two
bool blocked_call_parse(const char *text, struct blocked_call *call)
{
	char *at;
	*call = (struct blocked_call){ strtol(text, &at, 10) };
	if (at == text)
		return false;
	for (size_t i = 0; call->number >= 0 && i < COUNT_OF(call->arguments); i++)
		call->arguments[i] = strtoull(at, &at, 16);
	call->sp = strtoull(at, &at, 16);
	call->pc = strtoull(at, &at, 16);
	return true;
}

size_t peek_memory(pid_t tid, uint64_t address, void *bytes, size_t size)
{
	struct iovec to = { bytes, size }, from = { (void *)address, size };
	ssize_t copied = process_vm_readv(tid, &to, 1, &from, 1, 0);
	return copied > 0 ? copied : 0;
}
