#include "report/diff/figure.h"

#include <math.h>
#include <string.h>

#include "base/statistics.h"
#include "report/diff/columns.h"

static double number_at(const struct figure_reader *reader, size_t row, int column)
{
	return column < 0 ? NAN : cell_number(table_cell(reader->table, row, column));
}

static const char *source_at(const struct figure_reader *reader, size_t row)
{
	const struct cell *source =
		reader->source < 0 ? NULL : table_cell(reader->table, row, reader->source);
	return source && source->kind == CELL_TEXT ? source->text : NULL;
}

// NAN unless the figure is estimated from samples.
static double samples_at(const struct figure_reader *reader, size_t row)
{
	if (reader->source >= 0 && strcmp(source_at(reader, row) ?: "", "samples") != 0)
		return NAN;
	return number_at(reader, row, reader->exact) == 0 ? number_at(reader, row, reader->samples) : NAN;
}

struct figure_reader figure_reader(const struct table *table, size_t column)
{
	struct figure_reader reader = { .table = table,
					.value = (int)column,
					.exact = companion_column(table, column, "exact"),
					.low = companion_column(table, column, "low"),
					.high = companion_column(table, column, "high"),
					.samples = companion_column(table, column, "samples"),
					.source = companion_column(table, column, "from") };
	// In a table of sampled times alone, the count goes by the plain name.
	if (reader.samples < 0 && table_find_column(table, "module") >= 0)
		reader.samples = table_find_column(table, "samples");
	double sum = 0, samples = 0;
	for (size_t row = 0; row < table_rows(table); row++)
		if (samples_at(&reader, row) > 0) {
			sum += number_at(&reader, row, reader.value);
			samples += samples_at(&reader, row);
		}
	reader.period = sum > 0 ? sum / samples : 0;
	return reader;
}

static struct figure from_samples(double value, double samples, double period)
{
	period = samples > 0 ? value / samples : period;
	return (struct figure){ .value = value,
				.low = period * poisson_low(samples),
				.high = period * poisson_high(samples),
				.samples = samples };
}

struct figure figure_read(const struct figure_reader *reader, size_t row)
{
	if (row == NO_ROW)
		return reader->period > 0 ? from_samples(0, 0, reader->period)
					  : (struct figure){ .exact = true };
	double value = number_at(reader, row, reader->value), low = number_at(reader, row, reader->low);
	struct figure figure = { .value = value,
				 .low = fmin(low, value),
				 .high = fmax(number_at(reader, row, reader->high), value),
				 .exact = number_at(reader, row, reader->exact) != 0 };
	if (isnan(low) && value >= 0 && samples_at(reader, row) >= 0)
		figure = from_samples(value, samples_at(reader, row), reader->period);
	figure.source = source_at(reader, row);
	return figure;
}

// Not hypot(), which would need glibc 2.35.
static double in_quadrature(double a, double b)
{
	return sqrt(a * a + b * b);
}

// Samples pool. Other errors are taken to be independent, so they add in squares.
void figure_add(struct figure *sum, const struct figure *part)
{
	if (part->value == 0)
		return;
	if (part->samples > 0 && (sum->samples > 0 || sum->value == 0)) {
		*sum = from_samples(sum->value + part->value, sum->samples + part->samples, 0);
		return;
	}
	double value = sum->value + part->value;
	*sum = (struct figure){ .value = value,
				.low = value - in_quadrature(sum->value - sum->low, part->value - part->low),
				.high = value +
					in_quadrature(sum->high - sum->value, part->high - part->value),
				.exact = sum->exact && part->exact };
}

struct figure figure_of_runs(const figures_t *runs)
{
	scoped(vec) VEC(double) values = { 0 };
	struct figure last = { NAN, NAN, NAN };
	double own_errors = 0;
	bool exact = true;
	vec_each (run, runs) {
		if (isnan(run->value))
			continue;
		exact &= run->exact && (!values.count || run->value == last.value);
		own_errors = in_quadrature(own_errors, (run->high - run->low) / 4);
		vec_push(&values, run->value);
		last = *run;
	}
	if (values.count < 2)
		return last;
	double mean = winsorize(values.items, values.count);
	// A few samples can agree by chance.
	double error = fmax(exact ? 0 : trimmed_error(values.items, values.count),
			    own_errors / (double)values.count);
	double reach = error * student_critical(0.05, trimmed_freedom(values.count));
	return (struct figure){ mean,           mean - reach,          mean + reach,
				.exact = exact, .source = last.source, .runs = values.count,
				.error = error };
}

// Welch's test. A single run is taken to vary as one of the other side's does.
double figures_noise(const struct figure *a, const struct figure *b, double chance)
{
	if (!a->runs)
		return b->runs ? figures_noise(b, a, chance) : NAN;
	double freedom = (double)trimmed_freedom(a->runs);
	double error = in_quadrature(
		a->error,
		b->runs ? b->error : fmax(a->error * sqrt((double)a->runs), (b->high - b->low) / 4));
	if (b->runs && error > 0)
		freedom = 1 / (pow(a->error / error, 4) / freedom +
			       pow(b->error / error, 4) / (double)trimmed_freedom(b->runs));
	return error * student_critical(chance, (size_t)lround(fmax(freedom, 1)));
}
