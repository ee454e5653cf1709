#include "report/killed.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "report/table.h"
#include "report/terminal.h"

static struct quantity size_in(const struct table *table, size_t row, const char *column)
{
	return format_size(cell_number(table_cell_named(table, row, column)));
}

static struct error *write_process(struct profile *profile, const struct table *killed, size_t row, FILE *out)
{
	scoped(mem) char *sql =
		eformat("SELECT name, total(unfreed_bytes) AS bytes, iif(max(step_bytes), '~', '') AS mark, "
			"total(total(unfreed_bytes)) OVER () AS all_bytes FROM heap_stack "
			"JOIN heap_holder ON heap_holder.id = holder JOIN function ON function.id = "
			"heap_holder.function "
			"WHERE process = %.0f GROUP BY name HAVING bytes > 0 ORDER BY bytes DESC LIMIT 3",
			cell_number(table_cell_named(killed, row, "process")));
	scoped(table) struct table holders = { 0 };
	TRY(table_from_query(profile, sql, &holders));
	if (!table_rows(&holders))
		return NULL;
	scoped(mem) char *sentence = eformat("process %.0f was killed with about %s in its heap:",
					     cell_number(table_cell_named(killed, row, "pid")),
					     size_in(&holders, 0, "all_bytes").text);
	for (size_t i = 0; i < table_rows(&holders); i++) {
		const struct cell *name = table_cell_named(&holders, i, "name");
		scoped(mem) char *start = sentence;
		sentence = eformat(
			"%s%s %s held %s%s", start, i ? "," : "", name->kind == CELL_TEXT ? name->text : "",
			table_cell_named(&holders, i, "mark")->text, size_in(&holders, i, "bytes").text);
	}
	scoped(mem) char *printable = text_printable(sentence);
	terminal_write_wrapped(printable, 0, 2, out);
	return NULL;
}

struct error *killed_write(struct profile *profile, FILE *out)
{
	if (!profile_has_table(profile, "heap_process"))
		return NULL;
	scoped(table) struct table killed = { 0 };
	TRY(table_from_query(profile,
			     "SELECT process, pid FROM heap_process JOIN process ON process.id = process "
			     "JOIN heap_stack USING (process) WHERE was_killed "
			     "GROUP BY process ORDER BY total(unfreed_bytes) DESC LIMIT 3",
			     &killed));
	for (size_t row = 0; row < table_rows(&killed); row++)
		TRY(write_process(profile, &killed, row, out));
	return NULL;
}
