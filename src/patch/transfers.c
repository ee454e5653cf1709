#include "patch/transfers.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include "base/text.h"
#include "launch/proc.h"

enum { MOST_AT_ONCE = 0x7ffff000 }; // the kernel's limit

// /dev/zero, /dev/urandom and their kin, whose reads are short only if they are interrupted.
static bool is_endless(const char *file)
{
	enum { MEMORY_DEVICES = 1 };
	struct stat status;
	return !stat(file, &status) && S_ISCHR(status.st_mode) && major(status.st_rdev) == MEMORY_DEVICES;
}

// Before Linux 5.15 local sockets of every type have one name.
static bool is_stream(pid_t tid, const char *file)
{
	char protocol[32] = "";
	struct stat status;
	getxattr(file, "system.sockprotoname", protocol, sizeof(protocol) - 1);
	if (strcmp(protocol, "UNIX") != 0 || stat(file, &status))
		return strstr(protocol, "TCP") || ends_with(protocol, "STREAM");
	scoped(mem) char *sockets = proc_read(tid, "net/unix", NULL);
	scoped(mem) char *connected_stream = eformat(" 0001 03 %5lu", status.st_ino);
	for (const char *at = sockets; at && (at = strstr(at, connected_stream));)
		if (strchr(" \n", *(at += strlen(connected_stream))))
			return true;
	return false;
}

static bool waits_for_all(uint64_t flags)
{
	return (flags & (MSG_WAITALL | MSG_PEEK | MSG_DONTWAIT)) == MSG_WAITALL;
}

bool is_transfer(const struct user_regs_struct *r)
{
	switch ((long)r->orig_rax) {
	case SYS_read:
	case SYS_write:
	case SYS_sendto:
		return r->rax < r->rdx;
	case SYS_recvfrom:
		return r->rax < r->rdx && waits_for_all(r->r10);
	case SYS_getrandom:
		return r->rax < r->rsi;
	case SYS_sendfile:
		return r->rax < r->r10;
	case SYS_copy_file_range:
		return r->rax < r->r8;
	case SYS_recvmsg:
		return waits_for_all(r->rdx);
	case SYS_readv:
	case SYS_writev:
	case SYS_sendmsg:
		return true;
	default:
		return false;
	}
}

// sendfile() into a pipe ends when that is full.
static bool promises_all(pid_t tid, const struct user_regs_struct *r)
{
	scoped(mem) char *file = eformat("/proc/%d/fd/%d", tid, (int)r->rdi);
	struct stat status;
	switch ((long)r->orig_rax) {
	case SYS_read:
	case SYS_readv:
		return is_endless(file);
	case SYS_recvfrom:
	case SYS_recvmsg:
		return is_stream(tid, file);
	case SYS_sendfile:
		return !stat(file, &status) && !S_ISFIFO(status.st_mode);
	default:
		return true;
	}
}

// Two calls: one for the piece that was under way, and one for those after it.
static bool plan_pieces(int memory, struct user_regs_struct *r, struct resumption *resumption,
			uint64_t address)
{
	bool is_message = r->orig_rax == SYS_sendmsg || r->orig_rax == SYS_recvmsg;
	struct msghdr whole = { .msg_iov = (struct iovec *)r->rsi, .msg_iovlen = r->rdx };
	struct iovec pieces[IOV_MAX];
	if ((is_message && !remote_read(memory, r->rsi, &whole, sizeof(whole))) ||
	    whole.msg_iovlen > IOV_MAX ||
	    !remote_read(memory, (uintptr_t)whole.msg_iov, pieces, whole.msg_iovlen * sizeof(*pieces)))
		return false;
	// Descriptors that arrive end a read early by themselves.
	if (r->orig_rax == SYS_recvmsg && whole.msg_controllen)
		return false;
	size_t index = 0, into = r->rax;
	while (index < whole.msg_iovlen && into >= pieces[index].iov_len)
		into -= pieces[index++].iov_len;
	if (index == whole.msg_iovlen)
		return false;
	resumption->piece =
		(struct iovec){ (char *)pieces[index].iov_base + into, pieces[index].iov_len - into };
	struct msghdr *calls = resumption->messages;
	calls[0].msg_iov = (struct iovec *)(address + offsetof(struct resumption, piece));
	calls[0].msg_iovlen = 1;
	calls[1].msg_iov = whole.msg_iov + index + 1;
	calls[1].msg_iovlen = whole.msg_iovlen - index - 1;
	if (calls[1].msg_iovlen)
		resumption->next.after = (int64_t)resumption->piece.iov_len;
	resumption->next.done = resumption->done + (int64_t)resumption->piece.iov_len;
	if (is_message) {
		r->rsi = address + offsetof(struct resumption, messages);
		resumption->next.rsi = r->rsi + sizeof(struct msghdr);
	} else {
		r->rsi = (uintptr_t)calls[0].msg_iov;
		r->rdx = calls[0].msg_iovlen;
		resumption->next.rsi = (uintptr_t)calls[1].msg_iov;
		resumption->next.rdx = calls[1].msg_iovlen;
	}
	return true;
}

bool transfer_plan_rest(pid_t tid, int memory, struct user_regs_struct *r, struct resumption *resumption,
			uint64_t address)
{
	uint64_t done = r->rax;
	if (done >= MOST_AT_ONCE || !promises_all(tid, r))
		return false;
	resumption->done = (int64_t)done;
	switch ((long)r->orig_rax) {
	case SYS_readv:
	case SYS_writev:
	case SYS_recvmsg:
	case SYS_sendmsg:
		return plan_pieces(memory, r, resumption, address);
	case SYS_getrandom:
		r->rdi += done;
		r->rsi -= done;
		break;
	case SYS_sendfile:
		r->r10 -= done;
		break;
	case SYS_copy_file_range:
		r->r8 -= done;
		break;
	default:
		r->rsi += done;
		r->rdx -= done;
	}
	return true;
}
