#include "target/sde/source.h"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "target/sde/guard.h"

enum sde_entry_state sde_peek_variable(const struct event *event, union sde_number *number)
{
	const struct source *source = &event->source;
	uint64_t bytes = 0;
	struct iovec to = { &bytes, sde_type_size(event->type) }, from = { source->address, to.iov_len };
	if (!sde_module_is_loaded(&source->module))
		return SDE_UNLOADED;
	if (source->module.inside)
		bytes = sde_load_variable(source->address, event->type);
	else if (syscall(SYS_process_vm_readv, syscall(SYS_gettid), &to, 1L, &from, 1L, 0L) !=
		 (long)to.iov_len)
		return SDE_UNREADABLE;
	*number = sde_number_from(&bytes, event->type);
	return SDE_SETTLED;
}

struct call {
	const struct source *source;
	long long result;
};

static void make_call(void *context)
{
	struct call *call = context;
	call->result = call->source->callback(call->source->address);
}

enum sde_entry_state sde_call_back(const struct event *event, union sde_number *number)
{
	if (!sde_module_is_loaded(&event->source.module))
		return SDE_UNLOADED;
	struct call call = { .source = &event->source };
	enum sde_entry_state outcome = sde_guard_call(make_call, &call, GUARD_PATIENCE_NS);
	*number = sde_number_from(&call.result, event->type);
	return outcome;
}

bool sde_sample(struct event *event, union sde_number *number)
{
	struct sde_entry *entry = event->entry;
	uint32_t before = entry ? entry->state : SDE_UNREADABLE;
	if (before > SDE_SAMPLED)
		return false;
	if (event->kind != EVENT_CALLBACK)
		return sde_peek_variable(event, number) == SDE_SETTLED;
	enum sde_entry_state outcome = sde_call_back(event, number);
	if (outcome == SDE_SETTLED)
		entry->reading = number->bits;
	if (outcome != SDE_UNREADABLE)
		atomic_compare_exchange_strong(&entry->state, &before,
					       outcome == SDE_SETTLED ? SDE_SAMPLED : outcome);
	return outcome == SDE_SETTLED;
}
