// The system calls by which a program changes, replaces or gives up pages that hold patches.
#include <sys/mman.h>

#include "target/agent/agent.h"

enum { DONTNEED_LOCKED = 24 };

static void give_up_patches(uint64_t start, uint64_t size)
{
	agent->has_changed_code = 1;
	tell_tare_even_if_unfollowed(REQUEST_WRITABLE, start, size);
}

// A copy has the patches, and the file's pages do not: only tare can tell.
static void complete_replacement(struct registers *registers, uint64_t start, uint64_t size)
{
	complete(registers, perform(registers));
	tell_tare_even_if_unfollowed(REQUEST_REPLACED, start, size);
}

void intercept_mprotect(struct registers *r)
{
	if (!module_with_text(r->rdi, r->rsi))
		return;
	if (r->rdx & PROT_WRITE)
		give_up_patches(r->rdi, r->rsi);
	else if (r->rdx & PROT_EXEC && agent->has_changed_code)
		complete_replacement(r, r->rdi, r->rsi);
}

void intercept_mmap(struct registers *r)
{
	bool is_files_code = r->rdx & PROT_EXEC && !(r->r10 & MAP_ANONYMOUS);
	if (r->rdi && module_with_text(r->rdi, r->rsi)) {
		agent->has_changed_code = 1;
		if (is_files_code)
			complete_replacement(r, r->rdi, r->rsi);
	} else if (is_files_code && agent->has_musl) {
		complete(r, perform(r));
		if (!failed((long)r->rax))
			report_library(r->rax, r->r9, r->r8);
	}
}

void intercept_mremap(struct registers *r)
{
	if (r->r10 & MREMAP_FIXED && module_with_text(r->r8, r->rdx)) {
		agent->has_changed_code = 1;
		complete_replacement(r, r->r8, r->rdx);
	}
}

static long advise_around_code(uint64_t start, uint64_t end, int advice)
{
	const struct agent_module *module = start < end ? module_with_text(start, end - start) : NULL;
	if (!module)
		return start < end ? sys(madvise, start, end - start, advice) : 0;
	long below = advise_around_code(start, module->text & -PAGE_SIZE, advice);
	long above = advise_around_code((module->text + module->text_size + PAGE_SIZE - 1) & -PAGE_SIZE, end,
					advice);
	return below ?: above;
}

// To the program its code would come back from the file as it was, so it cannot miss the call.
void intercept_madvise(struct registers *r)
{
	int advice = (int)r->rdx;
	uint64_t size = (r->rsi + PAGE_SIZE - 1) & -PAGE_SIZE;
	if ((advice != MADV_DONTNEED && advice != DONTNEED_LOCKED) || r->rdi % PAGE_SIZE ||
	    !module_with_text(r->rdi, size))
		return;
	if (agent->has_changed_code)
		give_up_patches(r->rdi, size);
	else
		complete(r, advise_around_code(r->rdi, r->rdi + size, advice));
}
