#include "simulate/data/window.h"

#include <sys/param.h>

void sampled_share_add(struct sampled_share *share, float value, uint32_t count, float weight,
		       uint32_t window)
{
	share->sum += (double)value * count * weight;
	share->weight += (double)count * weight;
	share->seen_sum += (double)value * count;
	share->seen += count;
	if (!window || share->latest_window == window)
		return;
	share->latest_window = window;
	share->window_weights += weight;
	share->window_squares += weight * weight;
}

void window_open(struct window *window, struct data_image *image, struct geometry geometry, uint32_t number,
		 float weight)
{
	uint32_t lines = geometry.size / geometry.line;
	*window = (struct window){ image,
				   geometry,
				   number,
				   weight,
				   .ideal = { lines, 1 },
				   .sets = ecalloc(lines, sizeof(*window->sets)),
				   .set_count = geometry_sets(geometry) };
}

void drop_window(struct window *window)
{
	drop_recency(&window->ideal);
	free(take(window->sets));
	window->image = NULL;
}

int64_t window_stride(struct window *window, uint64_t pc, uint64_t address)
{
	__auto_type place = &window->strides[pc % STRIDE_PLACES];
	int64_t stride = place->pc == pc ? (int64_t)(address - place->address) : 0;
	place->pc = pc;
	place->address = address;
	return stride;
}

// The cache starts empty here, yet evicts a line that was fetched in the window just when the real one does.
bool window_refer(struct window *window, uint64_t line, uint64_t bytes, bool missed, struct data_row *fetcher)
{
	unsigned ways = window->geometry.ways;
	struct resident_line *set = &window->sets[(line & (window->set_count - 1)) * ways];
	if (set->line != line + 1 || missed) {
		unsigned way = 0;
		while (way < ways - 1 && set[way].line != line + 1)
			way++;
		struct resident_line resident = set[way];
		if (resident.line != line + 1 || missed) {
			if (fetcher)
				sampled_share_add(&fetcher->used, 0, 1, window->weight, window->number);
			resident = (struct resident_line){ line + 1, 0,
							   fetcher ? fetcher - window->image->rows.items + 1
								   : 0 };
		}
		for (; way > 0; way--)
			set[way] = set[way - 1];
		*set = resident;
	}
	if (set->row && bytes & ~set->used) {
		struct sampled_share *used = &window->image->rows.items[set->row - 1].used;
		double more =
			(double)__builtin_popcountll(bytes & ~set->used) / MIN(window->geometry.line, 64);
		used->sum += more * window->weight;
		used->seen_sum += more;
	}
	set->used |= bytes;
	if (window->latest_line == line + 1)
		return true;
	window->latest_line = line + 1;
	return recency_touch(&window->ideal, line) == 0;
}
