#include "launch/mentions.h"

#include <ctype.h>
#include <elf.h>
#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"

enum { MOST_LOOKUPS = 400, MOST_FILES = 16, LONGEST_SCRIPT = 32 << 10 };

#define SEPARATORS " \t\r\"'`$(){}[]<>|&;,=:"

struct reading {
	struct mentions mentions;
	strings_t folders; // where a name may be meant
	strings_t words;   // that have been looked up
	strings_t scripts; // their texts
	unsigned lookups;
	struct map files; // that have been met, by identity
};

static bool is_system_path(const char *path)
{
	return matches_any(path, (const char *const[]){ "/usr/bin*", "/bin*", "/usr/sbin*", "/sbin*", NULL });
}

static void add_once(strings_t *strings, const char *text)
{
	vec_each (other, strings)
		if (!strcmp(*other, text))
			return;
	vec_push(strings, estrdup(text));
}

static void meet_file(struct reading *reading, const char *path)
{
	struct stat status;
	if (++reading->lookups > MOST_LOOKUPS || reading->files.count == MOST_FILES || stat(path, &status) ||
	    !S_ISREG(status.st_mode) || map_find(&reading->files, file_identity(&status)))
		return;
	bool is_script = matches_any(path, (const char *const[]){ "*.sh", "*.bash", "*.py", NULL });
	if (!is_script && !(status.st_mode & S_IXUSR) && !strstr(base_name(path), ".so"))
		return;
	map_insert(&reading->files, file_identity(&status));
	scoped(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	scoped(mem) char *text = ecalloc(LONGEST_SCRIPT + 1, 1);
	if (fd < 0 || read(fd, text, SELFMAG) < SELFMAG)
		return;
	if (starts_with(text, ELFMAG)) {
		vec_push(&reading->mentions.binaries, estrdup(path));
	} else if ((is_script || starts_with(text, "#!")) && pread(fd, text, LONGEST_SCRIPT, 0) > 0) {
		scoped(mem) char *folder = estrndup(path, base_name(path) - path);
		add_once(&reading->folders, *folder ? folder : ".");
		vec_push(&reading->scripts, take(text));
	}
}

// The folder may come from a variable, so the name alone is sought too.
static void meet_word(struct reading *reading, const char *word)
{
	const char *name = base_name(word);
	reading->mentions.has_java |= !strcasecmp(name, "java");
	size_t known = reading->words.count;
	if (reading->lookups < MOST_LOOKUPS && isalpha((unsigned char)*name) && !is_system_path(word))
		add_once(&reading->words, word);
	if (reading->words.count == known)
		return;
	if (name != word)
		meet_file(reading, word);
	for (size_t i = 0; i < reading->folders.count; i++) {
		scoped(mem) char *path = eformat("%s/%s", reading->folders.items[i], name);
		meet_file(reading, path);
	}
}

static void meet_text(struct reading *reading, const char *text)
{
	scoped(mem) char *lines = estrdup(text);
	for (char *rest = lines, *line; (line = strsep(&rest, "\n"));)
		for (char *word; (word = strtok_r(line, SEPARATORS, &line)) && *word != '#';)
			meet_word(reading, word);
}

struct mentions mentions_read(const struct program *program, char *const *command)
{
	struct reading reading = { 0 };
	scoped(mem) char *search_path = estrdup(getenv("PATH") ?: "");
	for (char *rest = search_path, *folder; (folder = strtok_r(rest, ":", &rest));)
		if (!is_system_path(folder))
			add_once(&reading.folders, folder);
	size_t searched = reading.folders.count;
	vec_push(&reading.folders, estrdup("."));
	map_insert(&reading.files, file_identity_at(program->executable));
	meet_file(&reading, program->path);
	for (char *const *argument = command + 1; *argument; argument++)
		meet_text(&reading, *argument);
	// A script has too many words to seek each along PATH.
	while (searched--) {
		free(reading.folders.items[searched]);
		vec_swap_remove(&reading.folders, searched);
	}
	for (size_t i = 0; i < reading.scripts.count; i++)
		meet_text(&reading, reading.scripts.items[i]);
	drop_strings(&reading.folders);
	drop_strings(&reading.words);
	drop_strings(&reading.scripts);
	drop_map(&reading.files);
	return reading.mentions;
}

void drop_mentions(struct mentions *mentions)
{
	drop_strings(&mentions->binaries);
}
