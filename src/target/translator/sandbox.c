#include "target/translator/sandbox.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

enum { MARK_OFFSET = offsetof(struct seccomp_data, args[5]), EXEMPTION_LENGTH = 6 };

enum { SET_DISPATCH = 59, DISPATCH_INSIDE = 2, CODE_DISPATCHED = 2 };

bool sandbox_has_filter;

// Both calls have the filter as their third argument.
static long set_filter(struct thread *thread, long number, const uint64_t arguments[6])
{
	struct sock_filter rules[BPF_MAXINSNS] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, MARK_OFFSET),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)own_call_mark, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, MARK_OFFSET + 4),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)(own_call_mark >> 32), 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_LD | BPF_IMM, 0),
	};
	struct sock_fprog filter;
	if (!guest_copy(&filter, as_pointer(arguments[2]), sizeof(filter)) || !filter.len ||
	    filter.len > BPF_MAXINSNS - EXEMPTION_LENGTH ||
	    !guest_copy(rules + EXEMPTION_LENGTH, filter.filter, filter.len * sizeof(*rules)))
		return guest_syscall(&thread->context, number, arguments);
	filter = (struct sock_fprog){ filter.len + EXEMPTION_LENGTH, rules };
	long result = guest_syscall(&thread->context, number,
				    (uint64_t[6]){ arguments[0], arguments[1], (uint64_t)&filter });
	sandbox_has_filter |= result >= 0;
	return result;
}

// The kernel checks the arguments, with a selector that lets every call pass.
static long set_dispatch(struct thread *thread, const uint64_t arguments[6])
{
	static const char allow = 0;
	uint64_t mode = arguments[1], start = arguments[2], length = arguments[3];
	long result = guest_syscall(
		&thread->context, SYS_prctl,
		(uint64_t[6]){ SET_DISPATCH, mode, start, length, mode ? (uint64_t)&allow : 0 });
	if (result != 0)
		return result;
	struct sandbox_rules *rules = &thread->sandbox;
	rules->dispatches = mode;
	rules->start = mode == DISPATCH_INSIDE ? start + length : start;
	rules->length = mode == DISPATCH_INSIDE ? -length : length;
	rules->selector = arguments[4];
	return 0;
}

long sandbox_call(struct thread *thread, long number, const uint64_t arguments[6])
{
	bool is_prctl = number == SYS_prctl, sets_mode = is_prctl && (int)arguments[0] == PR_SET_SECCOMP;
	if (is_prctl && (int)arguments[0] == SET_DISPATCH)
		return set_dispatch(thread, arguments);
	if (is_prctl ? sets_mode && arguments[1] == SECCOMP_MODE_FILTER
		     : (int)arguments[0] == SECCOMP_SET_MODE_FILTER)
		return set_filter(thread, number, arguments);
	bool wants_strict = is_prctl ? sets_mode && arguments[1] == SECCOMP_MODE_STRICT
				     : (int)arguments[0] == SECCOMP_SET_MODE_STRICT && !(int)arguments[1] &&
					       !arguments[2];
	if (!wants_strict || sys(SYS_prctl, PR_GET_SECCOMP) != SECCOMP_MODE_DISABLED)
		return guest_syscall(&thread->context, number, arguments);
	thread->sandbox.is_strict = true;
	return sys(SYS_prctl, PR_SET_TSC, PR_TSC_SIGSEGV); // That is part of the mode.
}

// The filters see the program's call, but with one argument that makes the kernel turn it down.
bool sandbox_refuses(struct thread *thread, long number, const uint64_t arguments[6], long *result)
{
	enum { UNMAPPED = 1 };
	static const struct {
		int number, position, value, error;
	} spoilers[] = {
		{ SYS_rt_sigaction, 3, 0, EINVAL },     { SYS_sigaltstack, 0, UNMAPPED, EFAULT },
		{ SYS_setrlimit, 1, UNMAPPED, EFAULT }, { SYS_getrlimit, 1, UNMAPPED, EFAULT },
		{ SYS_prlimit64, 2, UNMAPPED, EFAULT }, { SYS_readlink, 2, 0, EINVAL },
		{ SYS_readlinkat, 3, 0, EINVAL },
	};
	for (size_t i = 0; sandbox_has_filter && i < COUNT_OF(spoilers); i++) {
		// Filters tell reading a limit from setting one by that very argument.
		if (spoilers[i].number != number || (number == SYS_prlimit64 && !arguments[2]))
			continue;
		uint64_t spoilt[6];
		memcpy(spoilt, arguments, sizeof(spoilt));
		spoilt[spoilers[i].position] = spoilers[i].value;
		*result = guest_syscall(&thread->context, number, spoilt);
		return *result != -spoilers[i].error;
	}
	return false;
}

static bool is_dispatched(const struct sandbox_rules *rules, uint64_t pc)
{
	char blocks = true;
	if (!rules->dispatches || pc - rules->start < rules->length)
		return false;
	if (rules->selector)
		guest_copy(&blocks, as_pointer(rules->selector), sizeof(blocks));
	return blocks;
}

bool sandbox_admits(const struct thread *thread, int number)
{
	if (is_dispatched(&thread->sandbox, thread->context.pc)) {
		siginfo_t info = { .si_signo = SIGSYS, .si_code = CODE_DISPATCHED };
		info.si_call_addr = as_pointer(thread->context.pc);
		info.si_syscall = number;
		info.si_arch = AUDIT_ARCH_X86_64;
		sys(SYS_rt_tgsigqueueinfo, sys(SYS_getpid), sys(SYS_gettid), SIGSYS, &info);
		return false;
	}
	if (thread->sandbox.is_strict && number != SYS_read && number != SYS_write && number != SYS_exit &&
	    number != SYS_rt_sigreturn)
		sys(SYS_tkill, sys(SYS_gettid), SIGKILL);
	return true;
}
