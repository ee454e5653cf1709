#include "collect/parallel/sites.h"

#include "base/thread.h"
#include "binary/lines.h"
#include "follow/locate.h"
#include "profile/sources.h"

// The follower knows most modules, and for longer than their process lives.
static struct code_address find_code(struct session *session, struct site_owner owner, uint64_t address)
{
	{
		LOCKED(&session->follower.lock);
		const struct space *space = follower_space_numbered(&session->follower, owner.space);
		address = space ? space_locate(space, address).address : address;
		const struct placement *placement = space ? space_at(space, address) : NULL;
		if (placement)
			return (struct code_address){
				true, codebook_module(&session->unwinder.book, placement->planned->module),
				address - placement->place.bias
			};
	}
	return code_map_locate(unwinder_present_map(&session->unwinder, owner.pid), address);
}

static const struct code_address *place_of(struct sites *sites, struct site_owner owner, uint64_t address)
{
	struct map_entry *entry = map_insert(&sites->places, hash_number(owner.space) ^ address);
	if (!entry->pointer)
		*(struct code_address *)(entry->pointer = ecalloc(1, sizeof(struct code_address))) =
			find_code(sites->session, owner, address);
	return entry->pointer;
}

void sites_locate(struct sites *sites, struct site_owner owner, uint64_t address)
{
	place_of(sites, owner, address);
}

static int64_t add_row(struct session *session, const struct code_address *place, const char *routine)
{
	uint64_t address = place->address - (routine != NULL);
	const struct sampled_site *site =
		place->code && place->code->module ? code_site(place->code, address) : NULL;
	struct source_line line = { 0 };
	// A tail call from main() returns to the C library, whose lines take long to read.
	scoped(mem) char *path =
		site && site->role != ROLE_SYSTEM && image_line_at(place->code->image, address, &line)
			? source_line_path(&line)
			: NULL;
	int64_t function = site ? site->function : codebook_pseudo(&session->unwinder.book, PSEUDO_UNKNOWN);
	struct sql_value file = sql_id(path ? profile_source_file(session->profile, path) : 0);
	struct sql_value number = sql_integer_if(path, line.line);
	struct sql_value offset = sql_integer_if(site && !path && !routine, (int64_t)address);
	return profile_write(session->profile,
			     "SELECT id FROM parallel_site WHERE function = ? AND routine IS ? AND file IS ? "
			     "AND line IS ? AND address IS ?",
			     function, routine, file, number, offset)
		       ?: profile_write(session->profile,
					"INSERT INTO parallel_site VALUES (NULL, ?, ?, ?, ?, ?)", routine,
					function, file, number, offset);
}

int64_t sites_row(struct sites *sites, struct site_owner owner, uint64_t address, const char *routine)
{
	const struct code_address *place = place_of(sites, owner, address);
	uint64_t key[] = { (uintptr_t)place->code, place->address, (uintptr_t)routine };
	struct map_entry *entry = map_insert(&sites->rows, hash_bytes(key, sizeof(key)));
	if (!entry->number)
		entry->number = add_row(sites->session, place, routine);
	return (int64_t)entry->number;
}

void drop_sites(struct sites *sites)
{
	drop_map_and_values(&sites->places);
	drop_map(&sites->rows);
}
