#include "target/translator/rseq.h"

#include "target/translator/channel.h"

#include <linux/rseq.h>
#include <time.h>

enum { MAX_CPUS = 8192, AREA_BYTES = 32, PATIENCE_NS = 2000000 };
enum { FREE = 0, AWAITED = 1 };

// As in Linux 6.3, which the headers may predate.
struct area {
	uint32_t cpu_id_start, cpu_id;
	uint64_t section;
	uint32_t flags, node_id, mm_cid;
};

static struct cpu {
	_Atomic uint32_t holder; // A futex: FREE, or a thread's ticket and perhaps AWAITED.
	_Atomic(struct thread *) last;
} cpus[MAX_CPUS];

// The C library registers every thread, but few programs have critical sections.
static _Atomic bool has_sections;

static uint32_t ticket_of(const struct thread *thread)
{
	return thread->id << 1;
}

static uint64_t section_field(const struct thread *thread)
{
	return thread->rseq.area + offsetof(struct area, section);
}

// The other thread may have ended and its area gone. A futex compares with zero, and cannot fault.
static bool names_a_section(const struct thread *other)
{
	return sys(SYS_futex, section_field(other), FUTEX_WAIT_PRIVATE, 0, &((struct timespec){ 0 })) ==
	       -EAGAIN;
}

// The holder may be stuck, as in a page fault that this thread is to serve. It is then passed over, unless
// the program relies on the numbers.
static void acquire(struct cpu *cpu, uint32_t ticket)
{
	for (uint32_t seen = FREE; !atomic_compare_exchange_strong(&cpu->holder, &seen, ticket);) {
		bool is_marked = atomic_compare_exchange_strong(&cpu->holder, &seen, seen | AWAITED);
		struct thread *last = atomic_load(&cpu->last);
		if (is_marked && last && options.counts_only) // It has no chunk to fill, so it must be asked.
			atomic_store(&last->context.minus_limit, 0);
		bool timed_out =
			is_marked && sys(SYS_futex, &cpu->holder, FUTEX_WAIT_PRIVATE, seen | AWAITED,
					 &((struct timespec){ .tv_nsec = PATIENCE_NS })) == -ETIMEDOUT;
		last = atomic_load(&cpu->last);
		bool passes_over = timed_out && last && !names_a_section(last) && !has_sections;
		seen = passes_over ? seen | AWAITED : FREE;
		ticket |= AWAITED;
	}
}

bool rseq_is_settled(const struct thread *thread)
{
	return !thread->rseq.area ||
	       (atomic_load(&cpus[thread->rseq.cpu].holder) & ~AWAITED) == ticket_of(thread);
}

void rseq_release(struct thread *thread)
{
	struct cpu *cpu = &cpus[thread->rseq.cpu];
	uint32_t seen = atomic_load(&cpu->holder);
	while ((seen & ~AWAITED) == ticket_of(thread)) {
		if (!atomic_compare_exchange_weak(&cpu->holder, &seen, FREE))
			continue;
		if (seen & AWAITED)
			sys(SYS_futex, &cpu->holder, FUTEX_WAKE_PRIVATE, 1);
		return;
	}
}

void rseq_interrupt(struct thread *thread)
{
	uint64_t address = 0, none = 0;
	struct rseq_cs section;
	thread->rseq.is_preempted = true;
	if (!thread->rseq.area || !guest_copy(&address, as_pointer(section_field(thread)), sizeof(address)) ||
	    !address || !guest_copy(&section, as_pointer(address), sizeof(section)))
		return;
	has_sections = true;
	guest_copy(as_pointer(section_field(thread)), &none, sizeof(none));
	if (thread->context.pc - section.start_ip < section.post_commit_offset)
		thread->context.pc = section.abort_ip;
}

static bool write_numbers(uint64_t area, struct area numbers)
{
	size_t tail = offsetof(struct area, node_id);
	return guest_copy(as_pointer(area), &numbers, offsetof(struct area, section)) &&
	       guest_copy(as_pointer(area + tail), &numbers.node_id, 2 * sizeof(uint32_t));
}

void rseq_resume(struct thread *thread)
{
	struct rseq_user *user = &thread->rseq;
	uint32_t number = 0, node = 0;
	rseq_release(thread);
	if (!user->area)
		return;
	sys(SYS_getcpu, &number, &node);
	user->is_preempted |= user->cpu != number;
	user->cpu = number % MAX_CPUS;
	acquire(&cpus[user->cpu], ticket_of(thread));
	if (atomic_exchange(&cpus[user->cpu].last, thread) == thread && !user->is_preempted)
		return;
	rseq_interrupt(thread);
	user->is_preempted = false;
	write_numbers(
		user->area,
		(struct area){ .cpu_id_start = number, .cpu_id = number, .node_id = node, .mm_cid = number });
}

long rseq_register(struct thread *thread, const uint64_t arguments[6])
{
	struct rseq_user *user = &thread->rseq;
	uint64_t area = arguments[0];
	uint32_t length = arguments[1], flags = arguments[2], signature = arguments[3];
	// An old kernel or a filter has its own answer, even to a call that makes no sense.
	long refusal = guest_syscall(&thread->context, SYS_rseq, (uint64_t[6]){ 0 });
	if (refusal != -EINVAL)
		return refusal;
	if (flags & ~RSEQ_FLAG_UNREGISTER || length < AREA_BYTES || area % AREA_BYTES ||
	    (user->area ? user->area != area || user->length != length : flags))
		return -EINVAL;
	if (user->area && user->signature != signature)
		return -EPERM;
	if (user->area && !flags)
		return -EBUSY;
	if (!write_numbers(area, (struct area){ .cpu_id = RSEQ_CPU_ID_UNINITIALIZED }))
		return -EFAULT;
	rseq_release(thread);
	*user = (struct rseq_user){
		.area = flags ? 0 : area, .length = length, .signature = signature, .is_preempted = true
	};
	return 0;
}
