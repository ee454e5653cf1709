// Parses a command's flags from its table, and prints its help from the same.
#include <string.h>

#include "base/suggest.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "report/formats.h"

struct error *set_true(void *field, const char *text)
{
	*(bool *)field = true;
	return NULL;
}

struct error *set_text(void *field, const char *text)
{
	*(const char **)field = text;
	return NULL;
}

struct error *set_count(void *field, const char *text)
{
	return parse_count(text, field);
}

struct error *set_duration(void *field, const char *text)
{
	return parse_duration(text, field);
}

struct error *set_percent(void *field, const char *text)
{
	return parse_percent(text, field);
}

struct error *set_format(void *field, const char *text)
{
	return format_find(text, field);
}

struct error *add_text(void *field, const char *text)
{
	vec_push((strings_t *)field, estrdup(text));
	return NULL;
}

struct error *add_list(void *field, const char *text)
{
	// Commas between slashes belong to one item, as in cpu/event=0x3c,umask=1/.
	bool inside = false;
	for (const char *at = text, *start = text;; at++) {
		inside ^= *at == '/';
		if (*at && (*at != ',' || inside))
			continue;
		start += strspn(start, " ");
		if (at > start)
			vec_push((strings_t *)field, estrndup(start, at - start));
		if (!*at)
			return NULL;
		start = at + 1;
	}
}

typedef VEC(struct flag) flags_t;

static void flatten(const struct flag *table, size_t offset, flags_t *flags)
{
	for (const struct flag *flag = table; flag && (flag->set || flag->group); flag++) {
		if (flag->group)
			flatten(flag->group, offset + flag->offset, flags);
		else
			vec_push(flags, *flag)->offset += offset;
	}
}

static _Noreturn void print_help(const struct command *command, const flags_t *flags)
{
	printf("usage: tare %s %s%s\n\n%s.\n", command->name, flags->count ? "[options] " : "",
	       command->operands, command->summary);
	if (flags->count)
		puts("\nOptions:");
	vec_each (flag, flags) {
		char letter[] = { '-', flag->letter, '\0' };
		scoped(mem) char *spelling = eformat("%s%s%s%s %s", flag->letter ? letter : "  ",
						     !flag->name    ? ""
						     : flag->letter ? ", "
								    : "  ",
						     flag->name ? "--" : "", flag->name ? flag->name : "",
						     flag->value ? flag->value : "");
		printf("  %-26s %s\n", spelling, flag->help);
	}
	if (command->more_help)
		command->more_help(stdout);
	printf("\nExamples:\n%s", command->examples);
	exit(fail_with(EXIT_ERROR, finish_stream(stdout, "the help")));
}

// Also gives the value that is attached to it, as in --top=5 or -F100.
static struct error *find_flag(const flags_t *flags, const char *word, const struct flag **found,
			       const char **value)
{
	bool is_long = word[1] == '-';
	const char *start = word + 1 + is_long;
	scoped(mem) char *name = eformat("--%.*s", (int)strcspn(start, "="), start);
	struct suggester near = { .wanted = name };
	vec_each (flag, flags) {
		if (is_long ? flag->name && !strcmp(flag->name, name + 2) : flag->letter == word[1]) {
			const char *rest = is_long ? word + strlen(name) : word + 2;
			*value = !*rest ? NULL : is_long ? rest + 1 : rest;
			*found = flag;
			return NULL;
		}
		scoped(mem) char *spelling = eformat("--%s", flag->name ? flag->name : "help");
		suggester_offer(&near, spelling);
	}
	return error_new("unknown option %s%s", is_long ? name : word,
			 near.count ? suggester_text(&near) : "; see --help");
}

// Moves `*next` past the flag and its value.
static struct error *parse_flag(const flags_t *flags, char ***next, void *settings)
{
	const char *word = *(*next)++, *value = NULL;
	const struct flag *flag = NULL;
	TRY(find_flag(flags, word, &flag, &value));
	int length = word[1] == '-' ? (int)strcspn(word, "=") : 2;
	if (value && !flag->value)
		return error_new("%.*s takes no value", length, word);
	if (!value && flag->value && !(value = *(*next)++))
		return error_new("%s needs a value: %s %s", word, word, flag->value);
	return error_wrap(flag->set((char *)settings + flag->offset, value), "%.*s", length, word);
}

struct error *command_parse(const struct command *command, char **arguments, void *settings)
{
	scoped(vec) flags_t flags = { 0 };
	flatten(command->flags, 0, &flags);
	char **operands = arguments, **next = arguments;
	for (bool flags_ended = false; *next;) {
		if (flags_ended || (*next)[0] != '-' || !(*next)[1]) {
			*operands++ = *next++;
			flags_ended |= command->runs_program;
		} else if (!strcmp(*next, "--")) {
			flags_ended = true;
			next++;
		} else if (!strcmp(*next, "--help") || !strcmp(*next, "-h")) {
			print_help(command, &flags);
		} else {
			TRY(parse_flag(&flags, &next, settings));
		}
	}
	*operands = NULL;
	return NULL;
}
