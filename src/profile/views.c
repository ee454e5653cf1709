#include "profile/views.h"

#include <string.h>
#include <strings.h>

#include "base/suggest.h"

struct error *view_find(const char *name, const struct embedded_file **view)
{
	struct suggester near = { .wanted = name };
	for (const struct embedded_file *candidate = view_files; candidate->name; candidate++) {
		if (!view_is_public(candidate))
			continue;
		if (!strcmp(candidate->name, name)) {
			*view = candidate;
			return NULL;
		}
		suggester_offer(&near, candidate->name);
	}
	return error_new("there is no view '%s'%s", name,
			 near.count ? suggester_text(&near) : "; 'tare report --help' lists them");
}

struct view_text view_sql_name(const struct embedded_file *view)
{
	struct view_text name;
	snprintf(name.text, sizeof(name.text), "%s%s", view_is_public(view) ? "view_" : "", view->name);
	for (char *dash; (dash = strchr(name.text, '-'));)
		*dash = '_';
	return name;
}

const struct embedded_file *view_by_sql_name(const char *name)
{
	for (const struct embedded_file *view = view_files; view->name; view++)
		if (!strcasecmp(view_sql_name(view).text, name))
			return view;
	return NULL;
}

static struct view_text rest_of_line(const char *start)
{
	struct view_text line;
	snprintf(line.text, sizeof(line.text), "%.*s", (int)strcspn(start, "\n"), start);
	return line;
}

struct view_text view_description(const struct embedded_file *view)
{
	return rest_of_line(view->text + strlen("-- "));
}

struct view_text view_attribute(const struct embedded_file *view, const char *key)
{
	scoped(mem) char *opening = eformat("\n-- %s: ", key);
	const char *found = strstr(view->text, opening);
	return rest_of_line(found ? found + strlen(opening) : "");
}

strings_t view_attribute_list(const struct embedded_file *view, const char *key)
{
	struct view_text list = view_attribute(view, key);
	strings_t items = { 0 };
	for (char *rest = list.text, *item; (item = strtok_r(rest, ", ", &rest));)
		vec_push(&items, estrdup(item));
	return items;
}
