#include "target/translator/rseq.h"

#include "target/translator/channel.h"
#include "target/translator/threads.h"

#include <linux/rseq.h>
#include <time.h>

enum { AREA_BYTES = 32, LOWEST_MAPPING = 1 << 16 };
enum { THREAD_PATIENCE_NS = 2000000, PROCESS_PATIENCE_NS = 100000000, PROCESS_WAITS = 5 };
enum { FREE = 0, AWAITED = 1 }; // A holder is FREE, or a thread's ticket and perhaps AWAITED.

// As in Linux 6.3, which the headers may predate.
struct area {
	uint32_t cpu_id_start, cpu_id;
	uint64_t section;
	uint32_t flags, node_id, mm_cid;
};

static struct cache_cpu own_cpus[CACHE_CPUS], *cpus = own_cpus;

// The C library registers every thread, but few programs have critical sections.
static _Atomic bool has_sections;

static uint32_t ticket_of(const struct thread *thread)
{
	return thread->id << 1;
}

// NULL if it is another process's.
static struct thread *thread_with(uint32_t ticket)
{
	struct thread *thread = threads_first();
	while (thread && (!atomic_load(&thread->in_use) || ticket_of(thread) != (ticket & ~AWAITED)))
		thread = thread->next;
	return thread;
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

// Gives whether to pass the holder over. One of this process may be stuck, as in a page fault that the waiter
// is to serve, which matters unless the program relies on the numbers. Another may be stopped, or dead.
static bool await_holder(struct cache_cpu *cpu, uint32_t ticket)
{
	struct thread *holder = thread_with(ticket);
	uint32_t turns = atomic_load(&cpu->turns);
	if (holder && options.counts_only) // It has no chunk to fill, so it must be asked.
		atomic_store(&holder->context.minus_limit, 0);
	struct timespec patience = { .tv_nsec = holder ? THREAD_PATIENCE_NS : PROCESS_PATIENCE_NS };
	// Several waits, since a stop of the whole job uses one up.
	for (int waits = holder ? 1 : PROCESS_WAITS; waits; waits--)
		if (sys(SYS_futex, &cpu->holder, FUTEX_WAIT, ticket, &patience) != -ETIMEDOUT)
			return false;
	return atomic_load(&cpu->turns) == turns && (!holder || (!names_a_section(holder) && !has_sections));
}

static void acquire(struct cache_cpu *cpu, uint32_t ticket)
{
	for (uint32_t seen = FREE; !atomic_compare_exchange_strong(&cpu->holder, &seen, ticket);) {
		bool passes_over = seen != FREE &&
				   atomic_compare_exchange_strong(&cpu->holder, &seen, seen | AWAITED) &&
				   await_holder(cpu, seen | AWAITED);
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
	struct cache_cpu *cpu = &cpus[thread->rseq.cpu];
	uint32_t seen = atomic_load(&cpu->holder);
	while (thread->rseq.area && (seen & ~AWAITED) == ticket_of(thread)) {
		if (!atomic_compare_exchange_weak(&cpu->holder, &seen, FREE))
			continue;
		if (seen & AWAITED)
			sys(SYS_futex, &cpu->holder, FUTEX_WAKE, 1);
		return;
	}
}

// A shared number is still held by the parent's thread.
void rseq_keep_only(const struct thread *thread)
{
	for (struct thread *other = threads_first(); other && !rseq_shares_numbers(); other = other->next)
		if (other != thread)
			rseq_release(other);
}

// Memory that is not resident may be the program's to fill, by userfaultfd.
static bool read_resident(void *to, uint64_t address, size_t bytes)
{
	uint8_t pages[2] = { 0, 1 };
	return !sys(SYS_mincore, page_floor(address), address % PAGE_BYTES + bytes, pages) &&
	       pages[0] & pages[1] & 1 && guest_copy(to, as_pointer(address), bytes);
}

// Code that enters a section first loads the address of its descriptor.
static bool loads_descriptor(const struct thread *thread, const struct instruction *instruction)
{
	uint64_t address = instruction->constant;
	struct rseq_cs section;
	uint32_t signature;
	return address >= LOWEST_MAPPING && address % sizeof(section) == 0 &&
	       read_resident(&section, address, sizeof(section)) && !section.version &&
	       section.start_ip - instruction->pc + PAGE_BYTES < 2 * PAGE_BYTES &&
	       read_resident(&signature, section.abort_ip - sizeof(signature), sizeof(signature)) &&
	       signature == thread->rseq.signature;
}

void rseq_look_for_sections(const struct thread *thread, const struct plan *plan)
{
	for (unsigned i = 0; thread->rseq.area && !has_sections && i < plan->count; i++)
		if (loads_descriptor(thread, &plan->instructions[i].instruction))
			has_sections = true;
}

bool rseq_shares_numbers(void)
{
	return cpus != own_cpus;
}

bool rseq_needs_flush(void)
{
	return has_sections && !rseq_shares_numbers();
}

void rseq_note_flush(void)
{
	if (!rseq_needs_flush())
		return;
	cpus = channel->cpus;
	rseq_preempt_all();
}

void rseq_preempt_all(void)
{
	for (struct thread *thread = threads_first(); thread; thread = thread->next)
		thread->rseq.is_preempted = true;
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
	user->cpu = number % CACHE_CPUS;
	acquire(&cpus[user->cpu], ticket_of(thread));
	uint32_t own_turn = user->turn;
	user->turn = atomic_fetch_add(&cpus[user->cpu].turns, 1) + 1;
	if (user->turn == own_turn + 1 && !user->is_preempted)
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
