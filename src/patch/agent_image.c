#include "patch/agent_image.h"

#include <string.h>

#include "base/embedded.h"
#include "base/map.h"
#include "binary/symbols.h"
#include "wire/agent.h"

extern const struct embedded_file agent_files[];

struct error *agent_image_open(struct agent_image *agent)
{
	static const char *const names[GATE_KINDS] = { "enter_gate",  "hook_gate",      "syscall_gate",
						       "loader_gate", "clone_gate",     "exit_gate",
						       "return_gate", "wake_gate",      "intercept_gate",
						       "start_gate",  "on_attach_gate", "intercept_return" };
	TRY(image_from_memory(agent_files[0].text, agent_files[0].size, "[tare]", &agent->image));
	const struct segment *code = &agent->image->segments.items[0];
	// Only the first segment is ever mapped, and nothing relocates it.
	bool sound = code->executable && !code->address && code->file_size <= AGENT_STATE_AT &&
		     !elf_section_named(agent->image->elf, ".data") &&
		     !elf_section_named(agent->image->elf, ".data.rel.ro");
	for (int gate = 0; sound && gate < GATE_KINDS; gate++) {
		const struct symbol *symbol = image_symbol_named(agent->image, names[gate]);
		agent->gates[gate] = symbol ? symbol->address : 0;
		sound = symbol != NULL;
	}
	if (!sound)
		return error_new("this tare's agent was built wrongly: it must be one unstripped segment "
				 "with no data");
	agent->identity = hash_bytes(agent->image->bytes, code->file_size) | 1;
	return NULL;
}

void drop_agent_image(struct agent_image *agent)
{
	image_close(take(agent->image));
}

void agent_image_copy(const struct agent_image *agent, uint8_t *base)
{
	memcpy(base, agent->image->bytes, agent->image->segments.items[0].file_size);
}
