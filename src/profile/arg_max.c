#include "profile/arg_max.h"

#include <stddef.h>
#include <stdint.h>

struct leader {
	double number;
	int64_t key;
};

static void add_row(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	struct leader *leader = sqlite3_aggregate_context(context, sizeof(*leader));
	double number = sqlite3_value_double(arguments[0]);
	if (leader && number > leader->number)
		*leader = (struct leader){ number, sqlite3_value_int64(arguments[1]) };
}

static void give_key(sqlite3_context *context)
{
	const struct leader *leader = sqlite3_aggregate_context(context, 0);
	if (leader && leader->number > 0)
		sqlite3_result_int64(context, leader->key);
}

void arg_max_register(sqlite3 *database)
{
	sqlite3_create_function(database, "arg_max", 2, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, NULL,
				add_row, give_key);
}
