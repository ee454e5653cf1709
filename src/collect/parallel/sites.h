// sites.h: from an address in a process to its row in `parallel_site`.
#pragma once

#include "collect/session.h"

// Start with { .session = session }.
struct sites {
	struct session *session;
	struct map places; // by space and address: struct code_address
	struct map rows;   // by place and routine
};

struct site_owner {
	uint32_t space;
	pid_t pid;
};

// Notes which file the address is of, which may not be known once the process has gone. This is quick.
void sites_locate(struct sites *sites, struct site_owner owner, uint64_t address);
// `address` is where a call of the routine returns to; without a routine, the function of an OpenMP region.
int64_t sites_row(struct sites *sites, struct site_owner owner, uint64_t address, const char *routine);
void drop_sites(struct sites *sites);
