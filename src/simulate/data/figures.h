// figures.h: adds up the data analysis's rows by object and source line.
#pragma once

#include "simulate/data/counts.h"
#include "simulate/data/estimate.h"
#include "simulate/locator.h"

// The share of an object's misses that a cache must do away with to suffice.
#define SUFFICIENT_SHARE 0.9

struct data_figures {
	double refs[2]; // Reads, then writes.
	uint64_t misses[2], last_misses[2], cold_misses;
	struct estimate all_refs, conflicts, used_lines; // `used_lines` is in lines' worth of bytes.
	uint64_t sampled_misses;                         // Those of the sites whose lines were watched.
	uint64_t last_seen, last_conflicts, stride_misses;
	int64_t stride; // Of the site with most misses among the regular ones.
};

struct data_line {
	struct {
		struct source_place place;
		uint64_t object;
	} key;
	struct data_figures figures;
};

typedef SUMS(struct data_line) data_lines_t;

struct site_runs {
	struct source_place place;
	uint64_t runs;
};

void data_figures_add(struct data_figures *sum, const struct data_figures *part);
// `sites` has an entry for each of the image's first `site_count` steps.
void data_lines_add_image(data_lines_t *lines, const struct traced_code *code, const struct site_runs *sites,
			  uint32_t site_count);
void data_lines_add(data_lines_t *lines, const data_lines_t *others);
