// Each line is a function pattern, an event pattern and a quantity.
#include <math.h>

#include "base/secrets.h"
#include "base/units.h"
#include "collect/probes/selection.h"
#include "fuzz.h"
#include "wire/sde_pattern.h"

enum { MOST_LINES = 12 };

static void parse_as_quantity(const char *text)
{
	struct error *(*const parsers[])(const char *, double *) = { parse_percent, parse_duration,
								     parse_frequency };
	for (size_t i = 0; i < COUNT_OF(parsers); i++) {
		double value = NAN;
		scoped(error) struct error *refusal = parsers[i](text, &value);
		expect(refusal || (isfinite(value) && value >= 0));
	}
	long count = -1;
	scoped(error) struct error *refusal = parse_count(text, &count);
	expect(refusal || count >= 0);
	error_free(parse_size(text, &(uint64_t){ 0 }));
}

// With `excluded`, every pattern is also given to -x, and so nothing may be chosen.
static void choose_by(const strings_t *lines, bool excluded)
{
	static struct image *image;
	if (!image)
		expect_success(image_open(SUBJECT, &image));
	struct record_options options = { .includes = *lines,
					  .excludes = excluded ? *lines : (strings_t){ 0 } };
	scoped(selection) struct selection selection = { 0 };
	scoped(error) struct error *refusal = selection_init(&selection, &options);
	if (refusal)
		return;
	scoped(mem) bool *chosen = selection_choose(&selection, image);
	for (size_t i = 0; chosen && i < image_symbols(image)->functions.count; i++)
		expect(!(chosen[i] && excluded && lines->count));
	strings_t complaints = selection_complaints(&selection, true);
	drop_strings(&complaints);
}

static void run(struct input *input)
{
	scoped(mem) char *text = estrndup((const char *)input->bytes, input->size);
	scoped(strings) strings_t lines = { 0 };
	for (char *rest, *line = strtok_r(text, "\n", &rest); line && lines.count < MOST_LINES;
	     line = strtok_r(NULL, "\n", &rest)) {
		parse_as_quantity(line);
		free(secrets_mask(line));
		expect(sde_pattern_matches(line, line));
		vec_push(&lines, estrdup(line));
	}
	choose_by(&lines, false);
	choose_by(&lines, true);
}

const struct fuzz_target patterns_target = { run, .rounds = 1000 };
