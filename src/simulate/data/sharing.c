#include "simulate/data/sharing.h"

#include <sys/param.h>

#define IS_COMPUTING (1ULL << 32)

enum { READS, WRITES, MOST_TURNS = 8 };

void sharing_note_thread(struct sharing *sharing, uint32_t thread, uint32_t window, bool is_full)
{
	map_insert(&sharing->threads, thread)->number = window | (is_full ? IS_COMPUTING : 0);
}

static void start_turn(struct sharing *sharing, struct shared_line *shared, uint32_t thread, float weight)
{
	struct line_side other = shared->sides[0];
	uint64_t now = other.thread ? map_insert(&sharing->threads, other.thread)->number : 0;
	if (now != (other.window | IS_COMPUTING)) {
		// A line's first change of hands is a cold miss, and one that is long past says nothing.
		bool moves = shared->turns > 1 && (uint32_t)now == other.window;
		other.unpaired[WRITES] = moves && other.written ? weight : 0;
		other.unpaired[READS] = moves && !other.written ? weight : 0;
	}
	shared->sides[0] = (struct line_side){ .thread = thread };
	shared->sides[1] = other;
	shared->turns = MIN(shared->turns + 1, MOST_TURNS);
}

struct line_move sharing_refer(struct sharing *sharing, uint32_t thread, uint32_t window, uint64_t line,
			       const struct line_use *use, float weight)
{
	struct shared_line *shared = &sharing->lines[line * 0x9e3779b97f4a7c15 >> (64 - SHARING_LINE_BITS)];
	if (shared->line != line) {
		if (shared->turns > 2) { // A line that has gone to and fro holds its place for a while.
			shared->turns--;
			return (struct line_move){ 0 };
		}
		shared->line = line;
		shared->turns = shared->sides[0].thread = 0;
	}
	if (shared->sides[0].thread != thread)
		start_turn(sharing, shared, thread, weight);
	struct line_side *own = &shared->sides[0], *other = &shared->sides[1];
	if (own->window != window) {
		// What is left of the other's turn is spent, unless this one has only just begun.
		if (own->window)
			other->unpaired[READS] = other->unpaired[WRITES] = 0;
		*own = (struct line_side){ .thread = thread, .window = window };
	}
	*(use->writes ? &own->written : &own->read) |= use->bytes;
	own->latest[use->writes] = *use;
	unsigned partner = use->writes && other->unpaired[READS] > 0 ? READS : WRITES;
	float moves = MIN(weight, other->unpaired[partner]);
	other->unpaired[partner] -= moves;
	own->unpaired[use->writes] += weight - moves;
	if (moves <= 0)
		return (struct line_move){ 0 };
	uint64_t common = (own->written & (other->read | other->written)) | (own->read & other->written);
	uint64_t theirs = partner == WRITES ? other->written : other->read;
	// A lock beside a counter is true sharing, although the two references differ.
	return (struct line_move){ moves, common & (use->bytes | theirs), other->latest[partner] };
}
