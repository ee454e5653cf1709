#include "profile/schema.h"

#include <string.h>
#include <strings.h>

#include "base/embedded.h"

#define OPENING "\nCREATE TABLE "

extern const struct embedded_file schema_files[];

// The name in the next declaration, or NULL.
static const char *next_table(const char *text)
{
	const char *opening = strstr(text, OPENING);
	return opening ? opening + strlen(OPENING) : NULL;
}

static size_t name_length(const char *table)
{
	return strcspn(table, " (");
}

strings_t schema_table_names(void)
{
	strings_t names = { 0 };
	for (const struct embedded_file *part = schema_files; part->name; part++)
		for (const char *at = part->text; (at = next_table(at));)
			vec_push(&names, estrndup(at, name_length(at)));
	return names;
}

char *schema_declaration(const char *table)
{
	for (const struct embedded_file *part = schema_files; part->name; part++)
		for (const char *at = part->text; (at = next_table(at));) {
			if (name_length(at) != strlen(table) || strncasecmp(at, table, strlen(table)) != 0)
				continue;
			const char *end = strstr(at, OPENING);
			return end ? estrndup(at, end - at) : estrdup(at);
		}
	return NULL;
}
