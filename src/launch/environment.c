#include "launch/environment.h"

#include <string.h>

strings_t environment_inherit(void)
{
	strings_t environment = { 0 };
	for (char **variable = environ; *variable; variable++)
		vec_push(&environment, estrdup(*variable));
	return environment;
}

static char **find(const strings_t *environment, const char *name)
{
	size_t length = strlen(name);
	vec_each (variable, environment)
		if (!strncmp(*variable, name, length) && (*variable)[length] == '=')
			return variable;
	return NULL;
}

const char *environment_get(const strings_t *environment, const char *name)
{
	char **variable = find(environment, name);
	return variable ? *variable + strlen(name) + 1 : NULL;
}

void environment_set(strings_t *environment, const char *name, const char *value)
{
	char *assignment = eformat("%s=%s", name, value);
	char **variable = find(environment, name) ?: vec_push(environment, NULL);
	free(*variable);
	*variable = assignment;
}

void environment_unset(strings_t *environment, const char *name)
{
	char **variable = find(environment, name);
	if (!variable)
		return;
	free(*variable);
	char **end = environment->items + --environment->count;
	memmove(variable, variable + 1, (end - variable) * sizeof(*variable));
}

void environment_append(strings_t *environment, const char *name, char separator, const char *value)
{
	const char *list = environment_get(environment, name);
	scoped(mem) char *longer = list && *list ? eformat("%s%c%s", list, separator, value) : estrdup(value);
	environment_set(environment, name, longer);
}

char **environment_list(const strings_t *environment)
{
	char **list = ecalloc(environment->count + 1, sizeof(*list));
	for (size_t i = 0; i < environment->count; i++)
		list[i] = environment->items[i];
	return list;
}
