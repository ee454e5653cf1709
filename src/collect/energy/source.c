// Energy and power: the CPU's wherever they can be read, and a GPU's once the program uses it.
#include "collect/meters/energy.h"

static struct error *open_energy(struct session *session, void **state)
{
	*state = session->energy = energy_create(session);
	return NULL;
}

static struct error *attach(void *state)
{
	energy_start(state);
	return NULL;
}

static void beat(void *state)
{
	energy_read(state);
}

static void flush(void *state, bool last)
{
	energy_write(state);
}

static void close_energy(void *state)
{
	energy_destroy(state);
}

const struct source energy_source = {
	.name = "energy",
	.open = open_energy,
	.attach = attach,
	.beat = beat,
	.flush = flush,
	.close = close_energy,
};
