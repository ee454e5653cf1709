#include "report/formats.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

static void write_number(const struct cell *cell, bool is_flag, FILE *out)
{
	if (is_flag)
		fputs(cell_number(cell) != 0 ? "true" : "false", out);
	else if (cell->kind == CELL_INTEGER)
		fprintf(out, "%" PRId64, cell->integer);
	else
		fprintf(out, "%.15g", cell->real);
}

void json_write_string(const char *text, FILE *out)
{
	fputc('"', out);
	while (*text) {
		const char *start = text;
		uint32_t code = utf8_next(&text);
		if (code == '"' || code == '\\')
			fprintf(out, "\\%c", code);
		else if (character_is_control(code) || code == '<' || code == 0xfffd)
			fprintf(out, "\\u%04x", code);
		else
			fwrite_unlocked(start, 1, text - start, out);
	}
	fputc('"', out);
}

void json_write_cell(const struct cell *cell, bool is_flag, FILE *out)
{
	if (cell->kind == CELL_NULL)
		fputs("null", out);
	else if (cell->kind == CELL_TEXT)
		json_write_string(cell->text, out);
	else
		write_number(cell, is_flag, out);
}

// An array of row objects.
static void write_json(const struct table *table, FILE *out)
{
	fputc('[', out);
	for (size_t row = 0; row < table_rows(table); row++) {
		fputs(row ? ",\n{" : "\n{", out);
		for (size_t column = 0; column < table->columns.count; column++) {
			fputs(column ? ", " : "", out);
			json_write_string(table->columns.items[column].name, out);
			fputs(": ", out);
			json_write_cell(table_cell(table, row, column), table->columns.items[column].is_flag,
					out);
		}
		fputc('}', out);
	}
	fputs("\n]\n", out);
}

static void write_csv_text(const char *text, FILE *out)
{
	scoped(mem) char *printable = text_printable(text);
	bool quoted = strpbrk(printable, ",;\"") != NULL;
	if (quoted)
		fputc('"', out);
	// A spreadsheet would run it as a formula.
	if (*printable && strchr("=+-@", *printable))
		fputc('\'', out);
	for (const char *at = printable; *at; at++) {
		if (*at == '"')
			fputc('"', out);
		fputc(*at, out);
	}
	if (quoted)
		fputc('"', out);
}

static void write_csv(const struct table *table, FILE *out)
{
	size_t columns = table->columns.count;
	for (size_t column = 0; column < columns; column++) {
		write_csv_text(table->columns.items[column].name, out);
		fputc(column + 1 < columns ? ',' : '\n', out);
	}
	for (size_t row = 0; row < table_rows(table); row++)
		for (size_t column = 0; column < columns; column++) {
			const struct cell *cell = table_cell(table, row, column);
			if (cell->kind == CELL_TEXT)
				write_csv_text(cell->text, out);
			else if (cell->kind != CELL_NULL)
				write_number(cell, table->columns.items[column].is_flag, out);
			fputc(column + 1 < columns ? ',' : '\n', out);
		}
}

static const struct format formats[] = {
	{ "text", table_write_text },
	{ "csv", write_csv },
	{ "json", write_json },
};

struct error *format_find(const char *name, const struct format **format)
{
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (!strcasecmp(formats[i].name, name)) {
			*format = &formats[i];
			return NULL;
		}
	return error_new("'%s' is not text, csv or json", name);
}
