// Transfers so small that their fixed cost is nearly all of it.
#include "advice/rule.h"

#define LEAST_SHARE 0.1
// A transfer this small that took longer was held up by something else.
#define DEAREST_S 200e-6

enum { SMALL_BYTES = 16 << 10, LEAST_COUNT = 100 };

struct small_transfers {
	int64_t count;
	double bytes, cost_s;
};

static void observe(void *state, const struct operation *operation)
{
	if (operation->kind != COMMAND_TRANSFER || operation->direction == ON_DEVICE ||
	    operation->bytes > SMALL_BYTES || operation->flags & (REPLAYED | UNASKED))
		return;
	struct small_transfers *small = (struct small_transfers *)state + operation->direction;
	double call_s = operation->flags & BLOCKING ? 0 : operation->returned - operation->called;
	small->count++;
	small->bytes += (double)operation->bytes;
	small->cost_s += fmin(fmax(transfer_cost(operation), call_s), DEAREST_S);
}

static void conclude(void *state, double span_s, findings_t *findings)
{
	for (enum direction direction = TO_DEVICE; direction <= FROM_DEVICE; direction++) {
		const struct small_transfers *small = (struct small_transfers *)state + direction;
		if (small->count < LEAST_COUNT || !is_significant(small->cost_s, span_s, LEAST_SHARE))
			continue;
		double count = (double)small->count;
		vec_push(findings,
			 { "small-transfers", estrdup(direction == TO_DEVICE ? "to_device" : "from_device"),
			   small->count, fmin(small->cost_s * (count - 1) / count, span_s),
			   eformat("%s transfers moved %s and cost %s each, on average.",
				   format_count(small->count).text, format_size(small->bytes / count).text,
				   format_duration(small->cost_s / count).text),
			   direction == TO_DEVICE
				   ? "Pack them into fewer transfers, or pass scalars as kernel arguments."
				   : "Gather the results on the device, and copy them out together." });
	}
}

const struct rule small_transfer_rule = { 2 * sizeof(struct small_transfers), observe, conclude };
