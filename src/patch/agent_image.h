// agent_image.h: the agent's code, which tare carries within it.
#pragma once

#include "binary/image.h"

enum gate {
	GATE_ENTER,
	GATE_HOOK,
	GATE_SYSCALL,
	GATE_LOADER,
	GATE_CLONE,
	GATE_EXIT,
	GATE_RETURN,
	GATE_WAKE,
	GATE_INTERCEPT,
	GATE_START,
	GATE_ATTACH,
	GATE_INTERCEPT_RETURN,
	GATE_KINDS
};

struct agent_image {
	struct image *image;
	uint64_t gates[GATE_KINDS]; // from the agent's base
	uint64_t identity;          // differs between builds
};

struct error *agent_image_open(struct agent_image *agent);
void drop_agent_image(struct agent_image *agent);

void agent_image_copy(const struct agent_image *agent, uint8_t *base);
