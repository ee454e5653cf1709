#include "follow/former_agent.h"

#include <fcntl.h>
#include <string.h>

#include "base/text.h"
#include "patch/orphans.h"

// One that never started has not split its state off.
uint64_t former_agent_find(const struct mappings *mappings)
{
	vec_each (mapping, &mappings->list)
		if (mapping->executable && starts_with(mapping->path, "/memfd:" AGENT_FILE_LABEL) &&
		    mapping->end - mapping->start < AGENT_SIZE)
			return mapping->start;
	return 0;
}

bool former_agent_is_ours(const struct follower *follower, int memory, uint64_t agent)
{
	uint64_t token = 0;
	return READ_STATE(memory, agent, board_token, &token) && token == follower->host.token;
}

// A child that was forked before the hooks were in.
static bool is_bare_copy(pid_t pid, int memory, uint64_t agent)
{
	uint32_t is_bare = 0;
	int32_t owner = 0;
	return READ_STATE(memory, agent, is_bare, &is_bare) && is_bare &&
	       READ_STATE(memory, agent, pid, &owner) && owner != proc_inner_id(pid);
}

struct error *former_agent_check(const struct follower *follower, pid_t pid, int memory, uint64_t agent)
{
	uint64_t parked_as = 0;
	READ_STATE(memory, agent, parked_as, &parked_as);
	if (former_agent_is_ours(follower, memory, agent) && is_bare_copy(pid, memory, agent))
		return NULL;
	if (!parked_as)
		return error_new(
			"it has probes already, of a tare that is still recording or of another version");
	return parked_as == follower->agent.identity ? NULL
						     : error_new("another version of tare has been in it");
}

static uint64_t count_modules(int memory, uint64_t agent)
{
	uint64_t count = 0;
	READ_STATE(memory, agent, module_count, &count);
	return count < MOST_MODULES ? count : MOST_MODULES;
}

static struct agent_module read_module(int memory, uint64_t agent, uint64_t index)
{
	struct agent_module module = { 0 };
	READ_STATE(memory, agent + index * sizeof(module), modules, &module);
	return module;
}

static bool is_orphan(const struct follower *follower, int memory, uint64_t agent)
{
	const struct image *ours = follower->agent.image;
	size_t size = ours->segments.items[0].file_size;
	scoped(mem) uint8_t *code = ecalloc(size, 1);
	uint64_t board = 0, parked_as = 1;
	struct shared_header header = { 0 };
	return READ_STATE(memory, agent, parked_as, &parked_as) && !parked_as &&
	       remote_read(memory, agent, code, size) && !memcmp(code, ours->bytes, size) &&
	       READ_STATE(memory, agent, board, &board) &&
	       (!board || remote_read(memory, board, &header, sizeof(header))) && !tare_attends(&header);
}

static struct error *find_orphans(struct follower *follower, pid_t pid, const struct mappings *mappings,
				  int memory, const struct agent_module *listed, orphans_t *orphans)
{
	vec_each (mapping, &mappings->list) {
		if (listed->text - mapping->start >= mapping->end - mapping->start)
			continue;
		const struct module *module = modules_find(follower->modules, pid, mapping);
		uint64_t bias;
		if (!module || !image_bias(module->image, mapping->start, mapping->offset, &bias))
			return error_new("an earlier tare has left probes in %s, which cannot be read",
					 mapping->path);
		return orphans_find(memory, listed, module->image, bias, orphans);
	}
	return NULL;
}

struct tidying {
	orphans_t orphans;
	uint64_t agent, identity;
};

static struct error *park(void *context, struct frozen *frozen)
{
	const struct tidying *tidying = context;
	TRY(orphans_remove(&tidying->orphans, frozen));
	remote_write(frozen->memory, STATE_FIELD(tidying->agent, parked_as), &tidying->identity,
		     sizeof(tidying->identity));
	remote_write(frozen->memory, STATE_FIELD(tidying->agent, retired), &(uint32_t){ 1 },
		     sizeof(uint32_t));
	return NULL;
}

struct error *former_agent_tidy(struct follower *follower, pid_t pid, const struct mappings *mappings,
				uint64_t agent)
{
	scoped(fd) int memory = proc_open_memory(pid, O_RDONLY);
	if (!is_orphan(follower, memory, agent))
		return NULL;
	scoped(vec) orphans_t orphans = { 0 };
	for (uint64_t i = 0, count = count_modules(memory, agent); i < count; i++) {
		struct agent_module module = read_module(memory, agent, i);
		TRY(module.area ? find_orphans(follower, pid, mappings, memory, &module, &orphans) : NULL);
	}
	struct tidying tidying = { orphans, agent, follower->agent.identity };
	return freeze(&(struct freeze_order){ pid, .moves_gates = true, .reads_stacks = true, .work = park,
					      .context = &tidying },
		      &(struct stop){ 0 });
}

// A thread that sleeps in a displaced system call may do so for ever. Its area is struck off the list, and
// stays.
bool former_agent_make_way(const struct frozen *frozen, uint64_t agent)
{
	scoped(vec) addresses_t awake = frozen_interrupted_addresses(frozen);
	scoped(vec) addresses_t asleep = { 0 };
	vec_each (thread, &frozen->threads)
		vec_push(will_restart_syscall(thread) && thread->registers.rip - agent >= AGENT_STATE_AT
				 ? &asleep
				 : &awake,
			 thread->registers.rip);
	vec_each (sleeper, &frozen->sleepers)
		vec_push(sleeper->pc - agent >= AGENT_STATE_AT ? &asleep : &awake, sleeper->pc);
	vec_each (pc, &awake)
		if (*pc - agent < AGENT_STATE_AT)
			return false;
	for (uint64_t i = 0, count = count_modules(frozen->memory, agent); i < count; i++) {
		struct agent_module module = read_module(frozen->memory, agent, i);
		vec_each (pc, &awake)
			if (*pc - module.area < module.area_size)
				return false;
		vec_each (pc, &asleep)
			if (*pc - module.area < module.area_size)
				remote_write(frozen->memory, STATE_FIELD(agent, modules) + i * sizeof(module),
					     &(struct agent_module){ 0 }, sizeof(module));
	}
	return true;
}
