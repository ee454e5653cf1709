#include "patch/syscall_sites.h"

#include <emmintrin.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>

enum { MOV_TO_EAX = 0xb8, ANY_NUMBER = -1, LOOK_BACK = 8, EPOLL_PWAIT2 = 441, IO_URING_ENTER = 426 };

#define IS_AMONG(number, ...)                                                                                \
	is_among(number, (const int[]){ __VA_ARGS__ }, COUNT_OF(((const int[]){ __VA_ARGS__ })))

static bool is_among(int64_t number, const int *numbers, size_t count)
{
	while (count && numbers[count - 1] != number)
		count--;
	return count;
}

// Those that target/agent/syscalls.c acts on.
static bool is_watched(int64_t number)
{
	return IS_AMONG(number, ANY_NUMBER, SYS_clone, SYS_clone3, SYS_fork, SYS_vfork, SYS_execve,
			SYS_execveat, SYS_exit, SYS_exit_group, SYS_rt_sigaction, SYS_mprotect,
			SYS_pkey_mprotect, SYS_arch_prctl, SYS_prctl, SYS_seccomp, SYS_mmap, SYS_mremap,
			SYS_madvise, SYS_mlockall, SYS_getrlimit, SYS_setrlimit, SYS_prlimit64);
}

static bool may_sleep(int64_t number)
{
	return IS_AMONG(number, ANY_NUMBER, SYS_futex, SYS_nanosleep, SYS_clock_nanosleep, SYS_poll,
			SYS_ppoll, SYS_select, SYS_pselect6, SYS_epoll_wait, SYS_epoll_pwait, EPOLL_PWAIT2,
			IO_URING_ENTER, SYS_io_getevents, SYS_rt_sigtimedwait, SYS_semop, SYS_semtimedop,
			SYS_wait4, SYS_waitid, SYS_accept, SYS_accept4, SYS_connect, SYS_read, SYS_readv,
			SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg, SYS_write, SYS_writev, SYS_sendto,
			SYS_sendmsg, SYS_sendmmsg, SYS_sendfile, SYS_splice, SYS_pause, SYS_rt_sigsuspend,
			SYS_flock, SYS_fcntl, SYS_fsync, SYS_fdatasync, SYS_pread64, SYS_pwrite64, SYS_ioctl);
}

// The next pair of bytes that could be a `syscall`, or `end`.
static const uint8_t *find_opcode(const uint8_t *at, const uint8_t *end)
{
	for (; end - at > 16; at += 16) {
		__m128i first = _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)at), _mm_set1_epi8(0x0f));
		__m128i second =
			_mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)(at + 1)), _mm_set1_epi8(0x05));
		int found = _mm_movemask_epi8(_mm_and_si128(first, second));
		if (found)
			return at + __builtin_ctz(found);
	}
	return memmem(at, end - at, "\x0f\x05", SYSCALL_SIZE) ?: end;
}

// The constants last moved into each register, reading straight through.
static void track_constants(int64_t constants[static 16], const struct instruction *instruction)
{
	unsigned opcode = instruction->opcode, reg = instruction->reg, rm = instruction->rm_register;
	if (opcode >= 0xb8 && opcode <= 0xbf)
		constants[(opcode & 7) | (instruction->rex & 1) << 3] = instruction->immediate;
	else if (opcode == 0xc7 && rm != NO_REG)
		constants[rm] = instruction->immediate;
	else if (opcode == 0x89 && rm != NO_REG)
		constants[rm] = constants[reg];
	else if (opcode == 0x31 && rm != NO_REG)
		constants[rm] = rm == reg ? 0 : ANY_NUMBER;
	else if (opcode == 0x8b || opcode == 0x8d || opcode == 0x63 || (opcode | 0xf) == (OPCODE_0F | 0x4f))
		constants[reg] = ANY_NUMBER;
	else if (opcode == OPCODE_SYSCALL || opcode == 0xb0 || opcode == 0x58 ||
		 instruction->flow >= FLOW_CALL)
		constants[RAX] = ANY_NUMBER;
}

// What leads up to a `syscall`.
struct approach {
	int64_t constants[16];
	uint64_t starts[LOOK_BACK]; // of the last straight-line instructions, latest first
};

// False if the bytes are no instruction at all.
static bool decode_up_to(const struct code_scan *scan, uint64_t syscall, struct approach *approach)
{
	enum { FARTHEST_FROM_START = 1 << 16 };
	struct address_range function;
	// glibc ends the unwind entry of clone just before its `syscall`.
	if (!scan_find_function(scan, syscall - 1, &function) ||
	    syscall - function.start > FARTHEST_FROM_START)
		return false;
	*approach = (struct approach){ 0 };
	memset(approach->constants, 0xff, sizeof(approach->constants));
	uint64_t *starts = approach->starts, at = function.start;
	struct instruction instruction;
	for (; scan_instruction(scan, at, syscall, &instruction); at += instruction.length) {
		track_constants(approach->constants, &instruction);
		memmove(starts + 1, starts, sizeof(approach->starts) - sizeof(*starts));
		starts[0] = instruction.flow || instruction.opcode == OPCODE_SYSCALL ? 0 : at;
	}
	return at == syscall;
}

// Takes as few instructions before the `syscall` as hold a jump, and it and what follows if they do not.
static bool site_before(struct code_scan *scan, uint64_t syscall, const struct approach *approach,
			struct site *site)
{
	struct host host;
	if (!scan_host(scan, syscall - 1, &host.range, &host.traits))
		return false;
	uint64_t start = syscall;
	for (size_t i = 0; i < LOOK_BACK && approach->starts[i] && syscall - start < LONG_JUMP &&
			   !is_reached_by_jump(scan, start);
	     i++)
		start = approach->starts[i];
	uint64_t end = syscall - start < LONG_JUMP ? syscall + SYSCALL_SIZE : syscall;
	struct instruction instruction;
	while (end - start < LONG_JUMP && !is_reached_by_jump(scan, end) &&
	       scan_instruction(scan, end, host.range.end, &instruction) && !instruction.flow)
		end += instruction.length;
	return end - start >= LONG_JUMP && site_over(scan, start, end, site);
}

// `mov $number, %eax` right before it is the common case, and is a jump's size.
static bool has_number_before(const uint8_t *syscall, int32_t *number)
{
	memcpy(number, syscall - sizeof(*number), sizeof(*number));
	return syscall[-LONG_JUMP] == MOV_TO_EAX && *number >= 0 && *number < 1024;
}

// musl's clone has neither a name nor an unwind entry: sub $8,%rsi; mov %rcx,(%rsi)
static const char before_musl_clone[] = "\x48\x83\xee\x08\x48\x89\x0e";
// musl, and glibc from 2.41, cancel a thread only if it stands in their one stub: mov %r11,8(%rsp)
static const char before_cancellable[] = "\x4c\x89\x5c\x24\x08";

static bool follows(const struct code_scan *scan, uint64_t syscall, const char *code)
{
	const uint8_t *bytes = image_bytes_at(scan->image, syscall - strlen(code), strlen(code));
	return bytes && !memcmp(bytes, code, strlen(code));
}

// The gate uses the two registers that a system call destroys, so nothing else may lead there. The address
// after a cancellable call is taken only to be compared.
static void plan_wake_gate(struct code_scan *scan, uint64_t syscall, syscall_sites_t *sites)
{
	struct patch patch = { .kind = PATCH_WAKE, .probe = NO_INDEX };
	struct host host;
	uint64_t next = syscall + SYSCALL_SIZE;
	if (scan_host(scan, syscall, &host.range, &host.traits) &&
	    (!is_reached_by_jump(scan, next) || follows(scan, syscall, before_cancellable)) &&
	    site_from(scan, next, host, &patch.site)) {
		patch.function = host.range.start;
		vec_push(sites, patch);
	}
}

static void plan_syscall(struct code_scan *scan, const uint8_t *bytes, uint64_t syscall, bool is_loader,
			 syscall_sites_t *sites)
{
	struct patch patch = {
		.kind = PATCH_SYSCALL, .function = syscall, .syscall = syscall, .probe = NO_INDEX
	};
	int32_t number;
	bool is_numbered = has_number_before(bytes, &number);
	if (is_numbered && is_loader && IS_AMONG(number, SYS_openat, SYS_mmap, SYS_close, SYS_munmap))
		patch.kind = PATCH_LOADER;
	size_t known = is_numbered && (patch.kind == PATCH_LOADER || is_watched(number)) ? LONG_JUMP
		       : follows(scan, syscall, before_musl_clone) ? strlen(before_musl_clone)
								   : 0;
	if (known) {
		if (site_over(scan, syscall - known, syscall, &patch.site))
			vec_push(sites, patch);
		return;
	}
	struct approach approach;
	if ((is_numbered && !may_sleep(number)) || !decode_up_to(scan, syscall, &approach))
		return;
	int64_t called = approach.constants[RAX], operation = approach.constants[RSI];
	if (is_loader && called == SYS_openat)
		patch.kind = PATCH_LOADER;
	if ((patch.kind == PATCH_LOADER || is_watched(called)) &&
	    !follows(scan, syscall, before_cancellable) && site_before(scan, syscall, &approach, &patch.site))
		vec_push(sites, patch);
	bool only_wakes = called == SYS_futex && (operation & FUTEX_CMD_MASK) == FUTEX_WAKE;
	if (may_sleep(called) && !only_wakes && !is_loader)
		plan_wake_gate(scan, syscall, sites);
}

syscall_sites_t find_syscall_sites(struct code_scan *scan, bool is_loader)
{
	syscall_sites_t sites = { 0 };
	vec_each (segment, &scan->image->segments) {
		if (!segment->executable || segment->file_size < LONG_JUMP || !scan->high)
			continue;
		const uint8_t *start = scan->image->bytes + segment->offset,
			      *end = start + segment->file_size;
		for (const uint8_t *at = start + LONG_JUMP; (at = find_opcode(at, end)) < end; at++)
			plan_syscall(scan, at, segment->address + (at - start), is_loader, &sites);
	}
	return sites;
}
