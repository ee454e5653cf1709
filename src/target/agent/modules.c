// The modules that have patches, as tare has listed them.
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
		if (address >= module->area && address < module->map)
			return module;
	return NULL;
}
