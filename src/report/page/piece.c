#include "report/page/piece.h"

#include <math.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "report/deflate.h"
#include "report/formats.h"

enum { LARGEST_PLAIN = 64 << 10 };

// Integers that mostly rise: their differences are far shorter.
static const char *const rising[] = { "id", "stack", "start_us", "start_ns", NULL };
// Moments, whose last digits matter. Other reals keep 7.
static const char *const precise[] = { "time_s", "start_s",  "end_s",      "process_*_s", "from_s", "until_s",
				       "peak_s", "origin_s", "started_at", "value",       NULL };

static bool same_cell(const struct cell *a, const struct cell *b)
{
	return a->kind == b->kind &&
	       (a->kind == CELL_TEXT ? !strcmp(a->text, b->text)
				     : a->kind == CELL_NULL || a->integer == b->integer);
}

static bool is_constant(const struct table *table, size_t column, size_t rows)
{
	for (size_t row = 1; row < rows; row++)
		if (!same_cell(table_cell(table, 0, column), table_cell(table, row, column)))
			return false;
	return true;
}

static bool suits_differences(const struct table *table, size_t column, size_t rows)
{
	if (!matches_any(table->columns.items[column].name, rising))
		return false;
	for (size_t row = 0; row < rows; row++) {
		const struct cell *cell = table_cell(table, row, column);
		if (cell->kind != CELL_INTEGER || fabs(cell_number(cell)) >= 0x1p52)
			return false;
	}
	return true;
}

static void write_cell(const struct cell *cell, int digits, FILE *out)
{
	if (cell->kind == CELL_REAL)
		fprintf(out, "%.*g", cell->real == rint(cell->real) ? 17 : digits, cell->real);
	else
		json_write_cell(cell, false, out);
}

static void write_column(const struct table *table, size_t column, size_t rows, FILE *out)
{
	const struct column *about = &table->columns.items[column];
	int digits = matches_any(about->name, precise) ? 12 : 7;
	fputs(about->is_flag ? "{\"flag\":true,\"name\":" : "{\"name\":", out);
	json_write_string(about->name, out);
	if (is_constant(table, column, rows)) {
		fputs(",\"constant\":", out);
		write_cell(table_cell(table, 0, column), digits, out);
		fputc('}', out);
		return;
	}
	bool as_differences = suits_differences(table, column, rows);
	fputs(as_differences ? ",\"differences\":[" : ",\"values\":[", out);
	for (size_t row = 0; row < rows; row++) {
		struct cell cell = *table_cell(table, row, column);
		if (as_differences && row)
			cell.integer -= table_cell(table, row - 1, column)->integer;
		write_cell(&cell, digits, out);
		fputc(row + 1 < rows ? ',' : ']', out);
	}
	fputc('}', out);
}

static void write_json(const struct table *table, size_t rows, FILE *out)
{
	fprintf(out, "{\"length\":%zu,\"cut\":%s,\"shown\":[", rows,
		rows < table_rows(table) ? "true" : "false");
	vec_each (shown, &table->text_columns) {
		fputs(shown > table->text_columns.items ? "," : "", out);
		json_write_string(table->columns.items[*shown].name, out);
	}
	fputs("],\"columns\":[", out);
	for (size_t column = 0; column < table->columns.count; column++) {
		fputs(column ? "," : "", out);
		write_column(table, column, rows, out);
	}
	fputs("]}", out);
}

static void write_base64(const uint8_t *bytes, size_t size, FILE *out)
{
	static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	for (size_t at = 0; at < size; at += 3) {
		size_t present = MIN(size - at, 3);
		uint32_t group = 0;
		for (size_t i = 0; i < present; i++)
			group |= (uint32_t)bytes[at + i] << (16 - 8 * i);
		for (size_t i = 0; i < 4; i++)
			fputc_unlocked(i <= present ? digits[group >> (18 - 6 * i) & 63] : '=', out);
	}
}

void piece_write(const char *name, const char *description, const struct table *table, size_t most_rows,
		 FILE *out)
{
	if (!table_rows(table))
		return;
	scoped(mem) char *json = NULL;
	size_t size = 0;
	FILE *memory = open_memstream(&json, &size);
	__fsetlocking(memory, FSETLOCKING_BYCALLER);
	write_json(table, MIN(table_rows(table), most_rows), memory);
	fclose(memory);

	fprintf(out, "<script type=\"application/%s\" data-piece=\"%s\" data-description=\"",
		size > LARGEST_PLAIN ? "gzip" : "json", name);
	for (const char *at = description; *at; at++)
		fputc(*at == '"' ? '\'' : *at, out);
	fputs("\">", out);
	if (size > LARGEST_PLAIN) {
		scoped(vec) gzip_t packed = gzip_compress(json, size);
		write_base64(packed.items, packed.count, out);
	} else {
		fputs(json, out);
	}
	fputs("</script>\n", out);
}
