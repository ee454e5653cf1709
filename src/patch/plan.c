#include "patch/plan.h"

#include <sys/param.h>

#include "base/text.h"

enum { HUGE_LIBRARY = 32 << 20 };

static struct address_range range_of(const struct symbol *symbol)
{
	return (struct address_range){ symbol->address, symbol->address + symbol->size };
}

// A Go function compares its stack pointer with a limit, and starts over once the stack has grown.
static uint64_t past_stack_check(const struct survey *survey, struct address_range function)
{
	enum { JBE = 0x6, MOST_INSTRUCTIONS = 8 };
	struct instruction instruction;
	uint64_t at = function.start;
	for (int i = 0; i < MOST_INSTRUCTIONS && has_mark(survey, MARK_TARGETED, function.start) &&
			survey_instruction(survey, at, function.end, &instruction);
	     i++) {
		at += instruction.length;
		if (instruction.flow == FLOW_BRANCH && (instruction.opcode & 0xf) == JBE)
			return at;
	}
	return function.start;
}

static const char *why_untimed(const struct plan *plan, const struct symbol *symbol, unsigned traits)
{
	if (plan->runtime != RUNTIME_NATIVE)
		return "its runtime walks its own stacks";
	if (symbol->address == plan->image->entry)
		return "it is not called, but started";
	if (traits & (TRAIT_TOUCHES_RETURN_ADDRESS | TRAIT_WALKS_FRAMES))
		return "it looks at its return address";
	if (traits & TRAIT_JUMPS_TO_READER)
		return "it jumps to a function that looks at its return address";
	return NULL;
}

static void plan_function(struct plan *plan, const struct symbol *symbol, bool wanted, uint64_t next_function)
{
	struct survey *survey = &plan->survey;
	struct address_range function = range_of(symbol);
	unsigned traits =
		survey->traits ? survey->traits[symbol - image_symbols(plan->image)->functions.items] : 0;
	struct probe probe = { .symbol = symbol, .counts = wanted };
	if (plan->times && plan->runtime != RUNTIME_GO)
		probe.hook = hook_for(symbol)
				     ?: traits & TRAIT_WALKS_FRAMES && !plan->runtime ? HOOK_REVEAL_ALL
										      : HOOK_NONE;
	if (probe.hook == HOOK_BACKTRACE && !image_symbol_named(plan->image, "_Unwind_GetIP"))
		probe.hook = HOOK_NONE;
	if (!wanted && !probe.hook)
		return;
	if (!survey->traits)
		traits = survey_function(survey, function, next_function);
	probe.untimed = why_untimed(plan, symbol, traits) ?: probe.hook ? "it takes part in unwinding" : NULL;
	if (plan->times && !plan->runtime && !probe.hook && traits & TRAIT_TOUCHES_RETURN_ADDRESS &&
	    symbol->address != plan->image->entry)
		probe.hook = HOOK_REVEAL;

	probe.permanent = probe.hook != HOOK_NONE;

	uint64_t address = plan->runtime == RUNTIME_GO ? past_stack_check(survey, function) : function.start;
	const char *refusal = is_glue(symbol) || traits & TRAIT_STARTS_IN_FRAME
				      ? "it is not called as functions are"
				      : site_at_entry(survey, address, function, traits, &probe.entry);
	if (!refusal) {
		vec_push(&plan->probes, probe);
		plan->counting += wanted;
	} else if (wanted) {
		vec_push(&plan->refusals, { symbol, refusal });
	}
}

void plan_module(struct plan *plan, struct image *image, function_filter *wanted, void *context, bool times)
{
	*plan = (struct plan){ .image = image, .runtime = runtime_of(image), .times = times };
	const struct symbols *symbols = image_symbols(image);
	size_t count = symbols->functions.count, wanted_count = 0;
	scoped(mem) bool *is_wanted = ecalloc(count, sizeof(*is_wanted));
	for (size_t i = 0; wanted && i < count; i++) {
		is_wanted[i] = !is_fragment(&symbols->functions.items[i]) &&
			       wanted(context, &symbols->functions.items[i]);
		wanted_count += is_wanted[i];
	}
	survey_init(&plan->survey, image);
	if (wanted_count)
		survey_module(&plan->survey);
	// Compilers within device drivers are huge, and start their threads through libc like any library.
	if (wanted_count || !starts_with(image->name, "lib") || image->size < HUGE_LIBRARY)
		plan->syscalls = find_syscall_sites(&plan->survey, is_dynamic_loader(image));
	for (size_t i = 0; i < count; i++) {
		const struct symbol *symbol = &symbols->functions.items[i];
		uint64_t aligned_end = roundup(symbol->address + symbol->size, 16);
		if (is_wanted[i] || !is_fragment(symbol))
			plan_function(plan, symbol, is_wanted[i],
				      i + 1 < count ? MIN(symbol[1].address, aligned_end) : aligned_end);
	}
}

const struct site *plan_window_site(struct plan *plan, uint32_t index)
{
	struct probe *probe = &plan->probes.items[index];
	if (probe->permanent || !probe->entry.removable)
		return NULL;
	if (probe->entry.replaceable)
		return &probe->entry;
	if (!probe->window) {
		struct window_site window = { .probe = index };
		bool found = plan->windows.count < MOST_WINDOW_SITES &&
			     site_within(&plan->survey, &probe->entry, range_of(probe->symbol), &window.site);
		// Room for them all at once, so that pointers to them stay valid.
		vec_reserve(&plan->windows, MIN(plan->counting, MOST_WINDOW_SITES));
		probe->window =
			found ? vec_push(&plan->windows, window) - plan->windows.items + 1 : NO_WINDOW;
	}
	return probe->window == NO_WINDOW ? NULL : &plan->windows.items[probe->window - 1].site;
}

void drop_plan(struct plan *plan)
{
	drop_survey(&plan->survey);
	vec_free(&plan->probes);
	vec_free(&plan->refusals);
	vec_free(&plan->windows);
	vec_free(&plan->syscalls);
}
