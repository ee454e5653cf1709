// The agent's part in keeping a stop unnoticed. See patch/freeze.h.
#include <sys/socket.h>
#include <sys/uio.h>

#include "target/agent/agent.h"

// A thread has woken up while tare changes code. It waits as the processor's manual prescribes.
void on_wake_gate(struct registers *registers)
{
	while (__atomic_load_n((uint32_t *)(agent_base + AGENT_HELD_AT), __ATOMIC_ACQUIRE) &&
	       board_is_attended(shared_board))
		if (agent->sandboxed)
			__builtin_ia32_pause();
		else
			sys(sched_yield);
	unsigned leaf = 0, subleaf = 0;
	__asm__ volatile("cpuid" : "+a"(leaf), "+c"(subleaf) : : "rbx", "rdx", "memory");
}

static bool is_stream(long socket)
{
	int type = 0;
	socklen_t size = sizeof(type);
	sys(getsockopt, socket, SOL_SOCKET, SO_TYPE, &type, &size);
	return type == SOCK_STREAM;
}

// Gives how many bytes of the pieces are transferred in the end, `done` of them already.
static uint64_t transfer_rest(long number, long file, const struct iovec *piece, size_t count, long flags,
			      uint64_t done)
{
	for (uint64_t before = 0; count; count--, before += piece++->iov_len) {
		if (done >= before + piece->iov_len)
			continue;
		long start = (long)piece->iov_base + (long)(done - before),
		     size = (long)(before + piece->iov_len - done);
		long more = number == SYS_getrandom ? sys(getrandom, start, size, flags)
						    : system_call(number, file, start, size, flags, 0, 0);
		done += more > 0 ? more : 0;
		if (more != size)
			break;
	}
	return done;
}

// A stop has cut system call number rcx short, after rax bytes. The program gets all that it asked for.
void on_transfer_gate(struct registers *r)
{
	long number = (long)r->rcx, file = (long)r->rdi, flags = (long)r->r10;
	struct iovec whole = { (void *)r->rsi, r->rdx };
	const struct iovec *pieces = &whole;
	size_t count = 1;
	if (number == SYS_getrandom) {
		whole = (struct iovec){ (void *)r->rdi, r->rsi };
		flags = (long)r->rdx;
	} else if (number == SYS_writev) {
		pieces = (const struct iovec *)r->rsi;
		count = r->rdx;
		number = SYS_write;
	} else if (number == SYS_sendmsg || number == SYS_recvmsg) {
		pieces = ((const struct msghdr *)r->rsi)->msg_iov;
		count = ((const struct msghdr *)r->rsi)->msg_iovlen;
		flags = (long)r->rdx;
		number = number == SYS_sendmsg ? SYS_sendto : SYS_recvfrom;
	}
	if (!agent->sandboxed && (number != SYS_recvfrom || is_stream(file)))
		r->rax = transfer_rest(number, file, pieces, count, flags, r->rax);
}
