// For a data reference, the code of a path has
//
//	mov rax, [record + SLOT]; add rax, OFFSET
//	test al, SIZE - 1; jnz general                          it may span two granules
//	and rax, -64; mov edx, eax; and edx, SETS
//	cmp [filter + rdx], rax; mov [filter + rdx], rax
//	mov [addresses + count], rax; mov [sites + count], SITE
//	setne r11b; add count, r11                              keep the entry if it passed the filter
//
// Whether it passes is too hard to predict for a branch, unless it never has. A run of neighbouring
// references, such as pushes, nearly always hits, so that is tested at its two ends only. Fetches have
// constant addresses, and are offered once for each granule of a path.
#include "simulate/path_code.h"

#include <string.h>

#include "simulate/analysis.h"
#include "simulate/steps.h"

// In place of a site: the one in esi.
#define SITE_IN_ESI UINT32_MAX

enum { SMALLEST_GROUP = 3 };

// Offers the granule in rax to its place in a filter, and leaves PASSED at 0 or 1.
static void emit_offer(struct assembler *as, bool is_fetch, struct asm_address place, uint32_t site)
{
	unsigned index = is_fetch ? FETCH_INDEX : DATA_COUNT;
	struct asm_address site_entry = asm_indexed(SITES, index, 2, 0);
	asm_memory(as, OP_CMP | OP_WIDE, RAX, place);
	asm_store(as, place, RAX);
	asm_store(as, asm_indexed(ADDRESSES, index, 3, 0), RAX);
	if (site == SITE_IN_ESI)
		asm_memory(as, OP_STORE, RSI, site_entry);
	else
		asm_store_u32(as, site_entry, site);
	if (is_fetch)
		asm_memory(as, OP_STORE, DATA_COUNT,
			   asm_indexed(BATCH, FETCH_INDEX, 2,
				       offsetof(struct batch, data_before) - BATCH_DATA * sizeof(uint32_t)));
	asm_registers(as, OP_SETCC | CC_NE, 0, PASSED);
	asm_registers(as, OP_ADD, index, PASSED);
}

// Returns the place in the data filter of the address in rax.
static struct asm_address emit_data_place(const struct code_writer *writer, struct assembler *as)
{
	asm_registers(as, OP_LOAD, RDX, RAX);
	asm_arith(as, ARITH_AND, 0, RDX, writer->data_filter_mask);
	return asm_indexed(BATCH, RDX, 0, 0);
}

// Makes the site in esi that of a second half, just after the first has been offered.
static void emit_second_site(struct assembler *as)
{
	asm_registers(as, OP_LOAD, RCX, PASSED);
	asm_shift(as, SHIFT_LEFT, 0, RCX, __builtin_ctz(SITE_AFTER_FIRST_HALF));
	asm_memory(as, OP_LEA, RSI, asm_indexed(RSI, RCX, 0, SITE_SECOND_HALF));
}

// A routine for any data reference: at rax, with the site in esi and its size less one in ecx.
static void emit_general_reference(struct code_writer *writer)
{
	struct assembler *as = &writer->hot;
	as->at += -(uintptr_t)as->at % 64;
	writer->general_reference = as->at;
	asm_lea(as, RDI, asm_indexed(RAX, RCX, 0, 0));
	asm_arith(as, ARITH_AND, OP_WIDE, RAX, -writer->granule);
	asm_arith(as, ARITH_AND, OP_WIDE, RDI, -writer->granule);
	asm_registers(as, OP_CMP, RAX, RDI);
	uint8_t *split = asm_branch(as, CC_NE, as->at);
	const uint8_t *last_granule = as->at;
	emit_offer(as, false, emit_data_place(writer, as), SITE_IN_ESI);
	asm_u8(as, 0xc3);

	asm_retarget(split, as->at);
	asm_arith(as, ARITH_ADD, 0, RSI, SITE_FIRST_HALF);
	emit_offer(as, false, emit_data_place(writer, as), SITE_IN_ESI);
	asm_arith(as, ARITH_SUB, 0, RSI, SITE_FIRST_HALF);
	emit_second_site(as);
	asm_move(as, RAX, RDI);
	asm_jump(as, last_granule);
}

struct path_writer {
	struct code_writer *writer;
	struct cache_path path;
	struct path_habits habits;
	const struct cache_step *steps;
	uint64_t *fetched; // The inverse of what the fetch filter is known to hold
			   // here.
};

static struct asm_address slot_address(unsigned slot)
{
	return asm_at(RECORD, (int32_t)slot * 8);
}

// Leaves the step's address in rax.
static void emit_address(struct assembler *as, const struct cache_step *step)
{
	bool small = step->base && asm_fits_32((int64_t)step->offset);
	int32_t remainder = small ? (int32_t)step->offset : 0;
	if (small)
		asm_load(as, RAX, slot_address(step->base));
	else
		asm_constant(as, RAX, step->offset);
	if (!small && step->base)
		asm_memory(as, OP_ADD | OP_WIDE, RAX, slot_address(step->base));
	if (step->index && step->scale % 4) {
		asm_load(as, RDX, slot_address(step->index));
		asm_lea(as, RAX, asm_indexed(RAX, RDX, step->scale % 4, remainder));
		remainder = 0;
	} else if (step->index) {
		asm_memory(as, OP_ADD | OP_WIDE, RAX, slot_address(step->index));
	}
	if (remainder)
		asm_arith(as, ARITH_ADD, OP_WIDE, RAX, remainder);
	if (step->flags & CACHE_ADDRESS_32)
		asm_registers(as, OP_LOAD, RAX, RAX);
	if (step->flags & (CACHE_FS | CACHE_GS))
		asm_memory(as, OP_ADD | OP_WIDE, RAX,
			   step->flags & CACHE_FS ? IN_BATCH(fs_base) : IN_BATCH(gs_base));
}

static int32_t size_of(const struct code_writer *writer, const struct cache_step *step)
{
	return (int32_t)MIN(step->size - 1U, writer->granule - 1U) + 1;
}

static void emit_general_call(struct path_writer *current, unsigned position)
{
	struct code_writer *writer = current->writer;
	asm_constant(&writer->cold, RSI, current->path.first_step + position);
	asm_constant(&writer->cold, RCX, size_of(writer, &current->steps[position]) - 1);
	asm_call(&writer->cold, writer->general_reference);
}

// Sets the flags to "not equal" if the reference at rax may span two granules.
static void emit_span_test(struct path_writer *current, int32_t size)
{
	struct assembler *as = &current->writer->hot;
	if (!(size & (size - 1)) && !current->habits.misaligned) {
		asm_u8(as, 0xa8); // test al
		asm_u8(as, size - 1);
		return;
	}
	asm_memory(as, OP_LEA, RDX, asm_at(RAX, size - 1));
	asm_registers(as, OP_XOR, RDX, RAX);
	asm_arith(as, ARITH_AND, 0, RDX, current->writer->granule);
}

static void emit_data(struct path_writer *current, unsigned position)
{
	struct code_writer *writer = current->writer;
	struct assembler *as = &writer->hot;
	const struct cache_step *step = &current->steps[position];
	uint32_t site = current->path.first_step + position;
	int32_t size = size_of(writer, step);
	if (!step->base && !step->index && !step->flags &&
	    step->offset % writer->granule + size <= (uint64_t)writer->granule) {
		asm_constant(as, RAX, step->offset & -(uint64_t)writer->granule);
		emit_offer(as, false, asm_at(BATCH, (int32_t)(step->offset & writer->data_filter_mask)),
			   site);
		return;
	}
	emit_address(as, step);
	if (size > 1) {
		emit_span_test(current, size);
		asm_branch(as, CC_NE, writer->cold.at);
	}
	asm_arith(as, ARITH_AND, OP_WIDE, RAX, -writer->granule);
	emit_offer(as, false, emit_data_place(writer, as), site);
	if (size > 1) {
		emit_general_call(current, position);
		asm_jump(&writer->cold, as->at);
	}
}

static bool always_hits(const struct path_writer *current, unsigned position)
{
	return !(current->habits.passed[position / 64 % 2] >> position % 64 & 1);
}

static uint64_t *known_place(struct path_writer *current, uint64_t address)
{
	const struct model *model = current->writer->model;
	return &current->fetched[address >> __builtin_ctz(model->granule) & (model->fetch_filter_sets - 1)];
}

static uint64_t granule_of(const struct path_writer *current, uint64_t address)
{
	return address & -(uint64_t)current->writer->granule;
}

static bool is_fetched(struct path_writer *current, uint64_t address)
{
	return *known_place(current, address) == ~granule_of(current, address);
}

// Returns whether the granule had to be offered.
static bool emit_fetch_half(struct path_writer *current, uint64_t address, uint32_t site)
{
	struct assembler *as = &current->writer->hot;
	if (is_fetched(current, address))
		return false;
	uint64_t *known = known_place(current, address);
	*known = ~granule_of(current, address);
	asm_constant(as, RAX, ~*known);
	size_t place = offsetof(struct batch, fetch_filter) + (known - current->fetched) * sizeof(*known);
	// The second half of a reference needs to know whether the first passed.
	if (site & SITE_FIRST_HALF || site == SITE_IN_ESI ||
	    !always_hits(current, (site & SITE_MASK) - current->path.first_step)) {
		emit_offer(as, true, asm_at(BATCH, (int32_t)place), site);
		return true;
	}
	struct assembler *cold = &current->writer->cold;
	asm_memory(as, OP_CMP | OP_WIDE, RAX, asm_at(BATCH, (int32_t)place));
	asm_branch(as, CC_NE, cold->at);
	emit_offer(cold, true, asm_at(BATCH, (int32_t)place), site);
	asm_jump(cold, as->at);
	return true;
}

static uint64_t last_byte(const struct path_writer *current, const struct cache_step *step)
{
	return step->offset + size_of(current->writer, step) - 1;
}

static void emit_fetch(struct path_writer *current, unsigned position)
{
	const struct cache_step *step = &current->steps[position];
	uint32_t site = current->path.first_step + position;
	uint64_t last = last_byte(current, step);
	if (granule_of(current, step->offset) == granule_of(current, last)) {
		emit_fetch_half(current, last, site);
	} else if (emit_fetch_half(current, step->offset, site | SITE_FIRST_HALF)) {
		asm_constant(&current->writer->hot, RSI, site);
		emit_second_site(&current->writer->hot);
		emit_fetch_half(current, last, SITE_IN_ESI);
	} else {
		emit_fetch_half(current, last, site | SITE_SECOND_HALF);
	}
}

// References that follow each other and lie at fixed distances, all within a granule's length.
struct group {
	unsigned end, members;
	struct cache_step lowest;
	int64_t span;
};

static bool has_same_registers(const struct cache_step *a, const struct cache_step *b)
{
	return a->base == b->base && a->index == b->index && a->scale == b->scale && a->flags == b->flags &&
	       !(a->flags & CACHE_ADDRESS_32);
}

static struct group find_group(struct path_writer *current, unsigned first)
{
	const struct code_writer *writer = current->writer;
	struct group group = { first + 1, 1, current->steps[first], size_of(writer, &current->steps[first]) };
	for (unsigned i = first + 1; i < current->path.step_count; i++) {
		const struct cache_step *step = &current->steps[i];
		if (step->kind == CACHE_FETCH) {
			if (is_fetched(current, step->offset) &&
			    is_fetched(current, last_byte(current, step)))
				continue;
			break;
		}
		int64_t distance = (int64_t)(step->offset - group.lowest.offset);
		if (!has_same_registers(step, &group.lowest) || distance < -writer->granule ||
		    distance > writer->granule)
			break;
		int64_t span = MAX(group.span, distance + size_of(writer, step)) - MIN(distance, 0);
		if (span > MIN(writer->granule, UINT8_MAX))
			break;
		group.lowest.offset += MIN(distance, 0);
		group = (struct group){ i + 1, group.members + 1, group.lowest, span };
	}
	return group;
}

// If the filter has the granules at both ends, all the members hit. If not, each is offered in turn.
static void emit_group(struct path_writer *current, unsigned first, const struct group *group)
{
	struct code_writer *writer = current->writer;
	struct assembler *hot = &writer->hot, *cold = &writer->cold;
	bool has_two_ends = group->members > 1 && group->span > writer->granule / 4;
	struct cache_step probe = group->lowest;
	probe.size = has_two_ends ? 1 : group->span;
	for (int end = 0; end <= has_two_ends; end++, probe.offset += group->span - 1) {
		emit_address(hot, &probe);
		asm_memory(hot, OP_SUB | OP_WIDE, RAX, emit_data_place(writer, hot));
		asm_arith(hot, ARITH_CMP, OP_WIDE, RAX, writer->granule - probe.size);
		asm_branch(hot, CC_A, cold->at);
	}
	for (unsigned i = first; i < group->end; i++) {
		if (current->steps[i].kind == CACHE_FETCH)
			continue;
		emit_address(cold, &current->steps[i]);
		emit_general_call(current, i);
	}
	asm_jump(cold, hot->at);
}

// Returns the position of the next step.
static unsigned emit_step(struct path_writer *current, unsigned position)
{
	if (current->steps[position].kind == CACHE_FETCH) {
		emit_fetch(current, position);
		return position + 1;
	}
	struct group group = find_group(current, position);
	if (group.members >= SMALLEST_GROUP || (group.members == 1 && always_hits(current, position)) ||
	    (group.members > 1 && group.span <= current->writer->granule / 4)) {
		emit_group(current, position, &group);
		return group.end;
	}
	emit_data(current, position);
	return position + 1;
}

static void emit_jump_event(struct assembler *as, const struct cache_step *step, uint32_t site)
{
	struct asm_address event = asm_indexed(BATCH, RCX, 3, offsetof(struct batch, jumps));
	asm_load(as, RAX, IN_BATCH(jump_count));
	asm_lea(as, RCX, asm_indexed(RAX, RAX, 0, 0));
	asm_constant(as, RDX, step->offset << 32 | site);
	asm_store(as, event, RDX);
	asm_load(as, RDX, slot_address(step->base));
	event.displacement += offsetof(struct jump_event, target);
	asm_store(as, event, RDX);
	asm_arith(as, ARITH_ADD, 0, RAX, 1);
	asm_store(as, IN_BATCH(jump_count), RAX);
}

static void emit_branch_events(struct path_writer *current)
{
	struct assembler *as = &current->writer->hot;
	struct asm_address event = asm_indexed(BATCH, BRANCH_COUNT, 2, offsetof(struct batch, branches));
	int32_t count = 0;
	unsigned last_fetch = path_last_fetch(&current->path, current->steps);
	for (unsigned i = 0; i < current->path.step_count; i++) {
		const struct cache_step *step = &current->steps[i];
		uint32_t site = current->path.first_step + i;
		if (step->kind == CACHE_FETCH && step->flags & CACHE_CONDITIONAL) {
			asm_store_u32(as, event,
				      branch_event(site, step->offset, path_takes(&current->path, step, i)));
			event.displacement += sizeof(uint32_t);
			count++;
		} else if (step->kind == CACHE_FETCH && step->flags & CACHE_INDIRECT && i == last_fetch) {
			emit_jump_event(as, step, site);
		}
	}
	if (count)
		asm_arith(as, ARITH_ADD, 0, BRANCH_COUNT, count);
}

static void emit_call_events(struct path_writer *current)
{
	struct assembler *as = &current->writer->hot;
	struct asm_address event = asm_indexed(BATCH, RCX, 3, offsetof(struct batch, calls));
	int32_t count = 0;
	for (unsigned i = 0; i < current->path.step_count; i++) {
		const struct cache_step *fetch = &current->steps[i];
		if (fetch->kind != CACHE_FETCH || !(fetch->flags & (CACHE_CALL | CACHE_RETURN)))
			continue;
		if (!count++) {
			asm_load(as, RSI, IN_BATCH(call_count));
			asm_lea(as, RCX, asm_indexed(RSI, RSI, 0, 0));
		}
		emit_address(as, &current->steps[path_last_access(&current->path, current->steps, i)]);
		asm_store(as, event, RAX);
		event.displacement += sizeof(uint64_t);
		asm_constant(as, RAX, fetch->flags & CACHE_CALL ? fetch->offset : 0);
		asm_store(as, event, RAX);
		event.displacement += sizeof(uint64_t);
	}
	if (count) {
		asm_arith(as, ARITH_ADD, 0, RSI, count);
		asm_store(as, IN_BATCH(call_count), RSI);
	}
}

#define IN_PASS(field)                                                                                       \
	asm_indexed(BATCH, RCX, 0, offsetof(struct batch, passes) + offsetof(struct pass, field))

static void emit_pass(struct path_writer *current, uint32_t id)
{
	struct assembler *as = &current->writer->hot;
	uint32_t counts[EVENT_COUNT] = { 0 };
	for (const struct cache_step *step = current->steps; step < current->steps + current->path.step_count;
	     step++) {
		counts[references_event(step)]++;
		counts[BC] += step->kind == CACHE_FETCH && step->flags & CACHE_CONDITIONAL;
	}
	_Static_assert(sizeof(struct pass) == 1 << 6, "it is found by a shift");
	asm_load(as, RCX, IN_BATCH(pass_count));
	asm_memory(as, OP_UNARY | OP_WIDE, UNARY_INC, IN_BATCH(pass_count));
	asm_shift(as, SHIFT_LEFT, 0, RCX, 6);
	asm_load(as, RAX, slot_address(current->steps->mask));
	asm_store(as, IN_PASS(sp), RAX);
	const struct asm_address places[] = { IN_PASS(instructions), IN_PASS(reads), IN_PASS(writes),
					      IN_PASS(branches) };
	const enum event events[] = { IR, DR, DW, BC };
	for (size_t i = 0; i < COUNT_OF(events); i++) {
		asm_memory(as, OP_STORE_IMM32 | OP_WIDE, 0, places[i]);
		asm_u32(as, counts[events[i]]);
	}
	asm_store_u32(as, IN_PASS(path), id);
	asm_memory(as, OP_STORE, DATA_COUNT, IN_PASS(data_end));
	asm_lea(as, RAX, asm_at(FETCH_INDEX, -BATCH_DATA));
	asm_memory(as, OP_STORE, RAX, IN_PASS(fetch_end));
	asm_memory(as, OP_STORE, BRANCH_COUNT, IN_PASS(branch_end));
	asm_load(as, RAX, IN_BATCH(jump_count));
	asm_memory(as, OP_STORE, RAX, IN_PASS(jump_end));
}

void path_code_prepare(struct code_writer *writer)
{
	writer->granule = (int32_t)writer->model->granule;
	writer->data_filter_mask = (int32_t)(writer->model->data_filter_sets - 1) * writer->granule;
	emit_general_reference(writer);
}

void path_code_write(struct code_writer *writer, uint32_t id, const struct cache_path *path,
		     const struct cache_step *steps, const struct path_habits *habits)
{
	uint64_t fetched[FETCH_FILTER_MOST_SETS];
	memset(fetched, 0, writer->model->fetch_filter_sets * sizeof(fetched[0]));
	struct path_writer current = { writer, *path, *habits, steps, fetched };
	for (unsigned position = 0; position < path->step_count;)
		position = emit_step(&current, position);
	if (writer->model->branch_sim)
		emit_branch_events(&current);
	if (writer->model->data)
		emit_call_events(&current);
	if (writer->model->callers)
		emit_pass(&current, id);
}
