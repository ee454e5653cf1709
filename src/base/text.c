#include "base/text.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

enum { REPLACEMENT = 0xfffd };

bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

bool ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);
	return length >= suffix_length && !strcmp(text + length - suffix_length, suffix);
}

const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

bool matches_any(const char *text, const char *const *globs)
{
	for (; *globs; globs++) {
		// Most candidates differ in their first letter, and fnmatch is slow to say so.
		if (**globs != *text && !strchr("*?[\\", **globs))
			continue;
		if (!fnmatch(*globs, text, 0))
			return true;
	}
	return false;
}

const char *plural(double count)
{
	return count == 1 ? "" : "s";
}

uint32_t utf8_next(const char **text)
{
	static const uint32_t least[] = { 0, 0x80, 0x800, 0x10000 };
	const uint8_t *bytes = (const uint8_t *)(*text)++;
	if (bytes[0] < 0x80)
		return bytes[0];
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
		return REPLACEMENT;
	int more = bytes[0] >= 0xf0 ? 3 : bytes[0] >= 0xe0 ? 2 : 1;
	uint32_t code = bytes[0] & (0x3f >> more);
	for (int i = 1; i <= more; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return REPLACEMENT;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < least[more] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
		return REPLACEMENT;
	*text += more;
	return code;
}

bool character_is_control(uint32_t code)
{
	return code < ' ' || (code >= 0x7f && code < 0xa0) || code == 0x61c || code == 0x200e ||
	       code == 0x200f || (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

char *text_printable(const char *text)
{
	char *printable = ecalloc(4 * strlen(text) + 1, 1), *out = printable;
	while (*text) {
		const char *start = text;
		uint32_t code = utf8_next(&text);
		if (code == '\n' || code == '\t')
			out = stpcpy(out, code == '\n' ? "\\n" : "\\t");
		else if (character_is_control(code))
			out += sprintf(out, code > 0xff ? "\\u%04x" : "\\x%02x", code);
		else if (code == REPLACEMENT)
			out = stpcpy(out, "\ufffd");
		else
			out = mempcpy(out, start, text - start);
	}
	return printable;
}

static char *append_shell_word(char *out, const char *word)
{
	static const char safe[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=%@:,./";
	if (*word && !word[strspn(word, safe)])
		return stpcpy(out, word);
	*out++ = '\'';
	for (; *word; word++)
		out = *word == '\'' ? stpcpy(out, "'\\''") : mempcpy(out, word, 1);
	*out++ = '\'';
	return out;
}

char *text_shell_words(char *const *words)
{
	size_t size = 1;
	for (char *const *word = words; *word; word++)
		size += 4 * strlen(*word) + 3;
	char *line = ecalloc(size, 1), *out = line;
	for (char *const *word = words; *word; word++) {
		if (word != words)
			*out++ = ' ';
		out = append_shell_word(out, *word);
	}
	return line;
}
