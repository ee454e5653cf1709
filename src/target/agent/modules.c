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

const struct code_map_entry *module_map_entry(const struct agent_module *module, uint64_t trampoline)
{
	return code_map_find((const struct code_map_entry *)module->map, module->map_count,
			     trampoline - module->area);
}
