// Return stubs: one for each return address of a timed call, made once and never changed.
//
// Since a stub alone says where it returns to, it stays right whatever the program does with its stack:
// longjmp, exceptions, coroutines that move between threads, a fork, a second return.
#include "target/agent/agent.h"

const struct agent_module *module_with_text(uint64_t address, uint64_t size)
{
	for (const struct agent_module *module = agent->modules;
	     module < agent->modules + agent->module_count; module++)
		if (address < module->text + module->text_size && address + size > module->text)
			return module;
	return NULL;
}

const struct agent_module *module_with_trampoline(uint64_t address)
{
	for (const struct agent_module *module = agent->modules;
	     module < agent->modules + agent->module_count; module++)
		if (address - module->area < module->code_size)
			return module;
	return NULL;
}

// Two threads may each make a stub for one address. Both work.
uint64_t make_stub(uint64_t return_address)
{
	uint32_t *bucket = stub_bucket(return_address);
	// The runtime behind generated code looks at return addresses to walk its stacks.
	const struct agent_module *caller = module_with_text(return_address, 1);
	if (!caller || caller->hides_stubs)
		return 0;
	uint32_t index = agent->stub_count;
	do {
		if (index >= shared_board->stubs_ready || index >= MOST_STUBS)
			return 0;
	} while (!__atomic_compare_exchange_n(&agent->stub_count, &index, index + 1, false, __ATOMIC_RELAXED,
					      __ATOMIC_RELAXED));
	struct stub_record *stub = &agent->stubs[index];
	stub->return_address = return_address;
	stub->next = *bucket;
	while (!__atomic_compare_exchange_n(bucket, &stub->next, index + 1, false, __ATOMIC_RELEASE,
					    __ATOMIC_RELAXED))
		;
	return stub_at(index);
}
