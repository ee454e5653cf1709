#include "simulate/data/figures.h"

void data_figures_add(struct data_figures *sum, const struct data_figures *part)
{
	for (unsigned writes = 0; writes < 2; writes++) {
		sum->refs[writes] += part->refs[writes];
		sum->misses[writes] += part->misses[writes];
		sum->last_misses[writes] += part->last_misses[writes];
	}
	sum->cold_misses += part->cold_misses;
	estimate_add(&sum->all_refs, part->all_refs);
	estimate_add(&sum->conflicts, part->conflicts);
	estimate_add(&sum->used_lines, part->used_lines);
	sum->sampled_misses += part->sampled_misses;
	sum->last_seen += part->last_seen;
	sum->last_conflicts += part->last_conflicts;
	if (part->stride == sum->stride) {
		sum->stride_misses += part->stride_misses;
	} else if (part->stride_misses > sum->stride_misses) {
		sum->stride = part->stride;
		sum->stride_misses = part->stride_misses;
	}
}

void data_lines_add(data_lines_t *lines, const data_lines_t *others)
{
	vec_each (other, others)
		data_figures_add(&sums_row(lines, other->key)->figures, &other->figures);
}

// Of all the rows of one site.
struct site_total {
	uint64_t misses, accounted;
	double weight, windows;
};

static struct estimate extrapolate_share(const struct sampled_share *share, uint64_t count)
{
	double seen = MIN(share->seen, count);
	return extrapolate(fmin(share->seen_sum, seen), (double)count - seen,
			   share->seen ? share->sum / share->weight : 0, effective_windows(share));
}

static struct data_figures figures_of(const struct data_row *row, const struct cache_step *step,
				      const struct site_total *site, uint64_t runs)
{
	bool writes = step->kind == CACHE_WRITE;
	double share = site->weight > 0 ? row->hits.weight / site->weight
					: (double)row->misses / (double)site->misses;
	struct data_figures figures = {
		.cold_misses = row->cold_misses,
		.all_refs = extrapolate((double)(row->misses + row->hits.seen),
					(double)runs - (double)site->accounted, share, site->windows),
		.conflicts = extrapolate_share(&row->conflicts, row->misses - row->cold_misses),
		.last_seen = row->last_seen,
		.last_conflicts = row->last_conflicts,
	};
	if (!step->base && !step->index && !step->flags && share == 1) // Its address is fixed.
		figures.all_refs.low = figures.all_refs.value;
	figures.refs[writes] = figures.all_refs.value;
	figures.misses[writes] = row->misses;
	figures.last_misses[writes] = row->last_misses;
	figures.used_lines = extrapolate_share(&row->used, row->misses);
	figures.sampled_misses = row->used.seen ? row->misses : 0;
	if (row->stride && row->stride_lead > 4 + row->used.seen / 4) {
		figures.stride = row->stride;
		figures.stride_misses = row->misses;
	}
	return figures;
}

void data_lines_add_image(data_lines_t *lines, const struct traced_code *code, const struct site_runs *sites,
			  uint32_t site_count)
{
	const struct data_image *image = code->states.of[ANALYSIS_DATA];
	scoped(mem) struct site_total *totals = ecalloc(site_count, sizeof(*totals));
	vec_each (row, &image->rows) {
		if (row->key.site >= site_count)
			continue;
		struct site_total *total = &totals[row->key.site];
		total->misses += row->misses;
		total->accounted += row->misses + row->hits.seen;
		total->weight += row->hits.weight;
		total->windows = fmax(total->windows, effective_windows(&row->hits));
	}
	vec_each (row, &image->rows) {
		uint32_t site = row->key.site;
		if (site >= site_count || !sites[site].runs || (!row->misses && !row->hits.seen))
			continue;
		struct data_figures figures =
			figures_of(row, &code->image->steps[site], &totals[site], sites[site].runs);
		data_figures_add(&sums_row(lines, { sites[site].place, row->key.object })->figures, &figures);
	}
	for (uint32_t site = 0; site < site_count; site++) {
		if (totals[site].accounted || !sites[site].runs)
			continue;
		double runs = (double)sites[site].runs;
		struct data_figures figures = { .all_refs = { runs, runs, runs } };
		figures.refs[code->image->steps[site].kind == CACHE_WRITE] = runs;
		data_figures_add(&sums_row(lines, { sites[site].place, UNSAMPLED })->figures, &figures);
	}
}
