// agent_image.h: the agent's code, which tare carries within it, and the stubs that go with it.
#pragma once

#include "binary/image.h"

enum gate {
	GATE_ENTER,
	GATE_HOOK,
	GATE_SYSCALL,
	GATE_LOADER,
	GATE_CLONE,
	GATE_EXIT,
	GATE_START,
	GATE_ATTACH,
	GATE_KINDS
};

struct agent_image {
	struct image *image;
	uint64_t gates[GATE_KINDS]; // from the agent's base
	uint64_t attach_end;
	uint64_t identity; // differs between builds
	const uint8_t *bootstrap;
	size_t bootstrap_size;
};

struct error *agent_image_open(struct agent_image *agent);
void drop_agent_image(struct agent_image *agent);

// Each writes to its place in a copy of the agent that starts at `base`.
void agent_image_copy(const struct agent_image *agent, uint8_t *base);
void agent_image_write_stubs(const struct agent_image *agent, uint8_t *base, uint32_t first, uint32_t end);
