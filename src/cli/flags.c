// Parses a command's flags from its table.
#include <string.h>

#include "base/suggest.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/help.h"
#include "report/formats.h"

struct error *set_true(void *field, const char *text)
{
	// Valgrind's users write --branch-sim=yes.
	if (text && strcmp(text, "yes") != 0 && strcmp(text, "no") != 0)
		return error_new("'%s' is not yes or no", text);
	*(bool *)field = !text || *text == 'y';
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

static struct error *unknown_flag(const flags_t *flags, const char *word, const char *name)
{
	scoped(mem) char *wanted = eformat("--%s", name);
	struct suggester near = { .wanted = wanted };
	suggester_offer(&near, "--help");
	vec_each (flag, flags) {
		scoped(mem) char *spelling = eformat("--%s", flag->name);
		suggester_offer(&near, spelling);
	}
	return error_new("unknown option %.*s%s", (int)strcspn(word, "="), word,
			 near.count && strlen(name) > 1 ? suggester_text(&near) : "; see --help");
}

// Also gives the value that is attached to it, as in --top=5 or -F100.
static struct error *find_flag(const flags_t *flags, const char *word, const struct flag **found,
			       const char **value)
{
	bool is_long = word[1] == '-';
	const char *start = word + 1 + is_long, *end = strchrnul(start, '=');
	scoped(mem) char *name = estrndup(start, end - start);
	const struct flag *by_name = NULL, *by_letter = NULL;
	vec_each (flag, flags) {
		by_name = strcmp(flag->name, name) ? by_name : flag;
		by_letter = flag->letter == word[1] ? flag : by_letter;
	}
	// -output is a slip, not -o with the value "utput".
	*found = is_long ? by_name : by_name ? NULL : by_letter;
	if (!*found)
		return unknown_flag(flags, word, name);
	const char *rest = is_long ? end : start + 1;
	*value = *rest ? rest + (*rest == '=') : NULL;
	return NULL;
}

// Moves `*next` past the flag and its value.
static struct error *parse_flag(const flags_t *flags, char ***next, void *settings)
{
	const char *word = *(*next)++, *value = NULL;
	const struct flag *flag = NULL;
	TRY(find_flag(flags, word, &flag, &value));
	int length = word[1] == '-' ? (int)strcspn(word, "=") : 2;
	if (value && !flag->value && word[length] != '=')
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
			help_print(command, flags.items, flags.count);
			exit(fail_with(EXIT_ERROR, finish_stream(stdout, "the help")));
		} else {
			TRY(parse_flag(&flags, &next, settings));
		}
	}
	*operands = NULL;
	return NULL;
}
