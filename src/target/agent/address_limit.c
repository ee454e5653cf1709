// A limit on address space that the program sets is for its own memory: the kernel is given one that has room
// for tare's too, and the program is told its own figures.
#include <sys/param.h>
#include <sys/resource.h>

#include "target/agent/agent.h"

static uint64_t own_address_space(void)
{
	uint64_t size = AGENT_SIZE + BOARD_SIZE + agent->blocks_mapped * BLOCK_SIZE;
	size += agent->annex ? sizeof(struct heap_annex) + sizeof(struct heap_channel) : 0;
	for (uint64_t i = 0; i < agent->module_count; i++)
		size += agent->modules[i].area_size;
	return size;
}

// Another process may have changed the limit since.
static bool is_raised(struct address_limit real)
{
	return real.hard && real.soft == agent->real_limit.soft && real.hard == agent->real_limit.hard;
}

static struct address_limit as_shown(struct address_limit real)
{
	return is_raised(real) ? agent->shown_limit : real;
}

// The real hard limit rises just when the program's does, so the kernel asks for the same privilege.
static struct address_limit raised(struct address_limit wanted)
{
	struct address_limit real = { 0 };
	sys(getrlimit, RLIMIT_AS, &real);
	uint64_t own = own_address_space(),
		 most = wanted.hard > as_shown(real).hard ? RLIM_INFINITY : real.hard;
	real.hard = wanted.hard + MIN(own, most - wanted.hard);
	real.soft = wanted.soft + MIN(own, real.hard - wanted.soft);
	return real;
}

// `wanted` and `old` are the registers that point to them, or NULL.
static void change_limit(struct registers *registers, uint64_t *wanted, const uint64_t *old)
{
	const struct address_limit *asked = wanted ? (const struct address_limit *)*wanted : NULL;
	struct address_limit shown, real;
	bool raises = asked && shared_board->hooks_stay && !agent->sandboxed && !is_borrower() &&
		      is_readable(&asked->soft) && is_readable(&asked->hard) && asked->soft <= asked->hard;
	if (raises) {
		real = raised(shown = *asked);
		*wanted = (uintptr_t)&real;
	}
	complete(registers, perform(registers));
	if (raises)
		*wanted = (uintptr_t)asked;
	if (registers->rax)
		return;
	if (old && *old)
		*(struct address_limit *)*old = as_shown(*(struct address_limit *)*old);
	if (raises) {
		agent->shown_limit = shown;
		agent->real_limit = real;
	}
}

void intercept_limit(struct registers *r)
{
	int number = (int)r->rax, first = (int)r->rdi;
	if (number == SYS_prlimit64 && (int)r->rsi == RLIMIT_AS && (!first || first == agent->pid))
		change_limit(r, &r->rdx, &r->r10);
	else if (number == SYS_setrlimit && first == RLIMIT_AS)
		change_limit(r, &r->rsi, NULL);
	else if (number == SYS_getrlimit && first == RLIMIT_AS)
		change_limit(r, NULL, &r->rsi);
}

void restore_address_limit(void)
{
	struct address_limit real = { 0 };
	if (agent->real_limit.hard && !agent->sandboxed && !sys(getrlimit, RLIMIT_AS, &real) &&
	    is_raised(real))
		sys(setrlimit, RLIMIT_AS, &agent->shown_limit);
}
