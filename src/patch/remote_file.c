#include "patch/remote_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "launch/proc.h"
#include "patch/remote_call.h"

enum { BELOW_STACK_USE = 512 }; // where a borrowed thread leaves a hundred bytes alone

// A message that holds one descriptor and no bytes.
struct parcel {
	struct msghdr header;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static void address_parcel(struct parcel *parcel, uint64_t address)
{
	*parcel = (struct parcel){ { .msg_control = (char *)address + offsetof(struct parcel, control),
				     .msg_controllen = sizeof(parcel->control) } };
}

static struct error *send_descriptor(pid_t pid, int its_socket, int descriptor)
{
	scoped(fd) int socket = proc_copy_descriptor(pid, its_socket);
	struct parcel parcel;
	address_parcel(&parcel, (uintptr_t)&parcel);
	struct cmsghdr *rights = CMSG_FIRSTHDR(&parcel.header);
	*rights = (struct cmsghdr){ CMSG_LEN(sizeof(descriptor)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(rights), &descriptor, sizeof(descriptor));
	if (socket < 0 || sendmsg(socket, &parcel.header, MSG_DONTWAIT) < 0)
		return error_os(errno,
				"hand it tare's shared memory, which for another user's process or one in "
				"a container takes Linux 5.6");
	return NULL;
}

static struct error *receive_descriptor(struct frozen *frozen, uint64_t scratch, int socket, long *descriptor)
{
	struct parcel parcel;
	address_parcel(&parcel, scratch);
	long size;
	remote_write(frozen->memory, scratch, &parcel, sizeof(parcel));
	TRY(REMOTE_CALL(frozen, &size, recvmsg, socket, scratch, MSG_DONTWAIT | MSG_CMSG_CLOEXEC));
	if (!remote_read(frozen->memory, scratch, &parcel, sizeof(parcel)) ||
	    parcel.header.msg_controllen < CMSG_LEN(sizeof(int)))
		return error_new("it may open no more files");
	int received;
	memcpy(&received, parcel.control + CMSG_LEN(0), sizeof(received));
	*descriptor = received;
	return NULL;
}

static struct error *pass_over_socket(struct frozen *frozen, uint64_t scratch, int file, long *descriptor)
{
	long result;
	int ends[2];
	TRY(REMOTE_CALL(frozen, &result, socketpair, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, scratch));
	if (!remote_read(frozen->memory, scratch, ends, sizeof(ends)))
		return error_os(ESRCH, "process %d", frozen->pid);
	struct error *error = send_descriptor(frozen->pid, ends[0], file)
				      ?: receive_descriptor(frozen, scratch, ends[1], descriptor);
	remote_close(frozen, ends[0]);
	remote_close(frozen, ends[1]);
	return error;
}

struct error *remote_open(struct frozen *frozen, const struct shared_memory *shared, long *descriptor)
{
	const struct frozen_thread *thread = frozen->threads.items;
	uint64_t scratch = (thread->registers.rsp - BELOW_STACK_USE) & -8ULL;
	if (!remote_write(frozen->memory, scratch, shared->path, sizeof(shared->path)))
		return error_new("its stack cannot be written");
	// In a container the same path may lead to another file.
	scoped(mem) char *as_it_sees = proc_path_at(thread->tid, AT_FDCWD, shared->path);
	*descriptor = -1;
	if (file_is_same(shared->path, as_it_sees))
		TRY(remote_system_call(frozen, SYS_openat,
				       (uint64_t[6]){ AT_FDCWD, scratch, O_RDWR | O_CLOEXEC }, descriptor));
	return *descriptor >= 0 ? NULL : pass_over_socket(frozen, scratch, shared->fd, descriptor);
}

void remote_close(struct frozen *frozen, long descriptor)
{
	long result;
	error_free(REMOTE_CALL(frozen, &result, close, descriptor));
}
