#include "base/secrets.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "base/scope.h"
#include "base/text.h"
#include "base/vec.h"

#define MASK "***"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"
#define BLANKS " \t\r\n"
#define LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })

enum { DEEPEST_QUOTING = 8, LONGEST_NAME = 128, SHORTEST_TOKEN = 20, LONGEST_COUNT = 9 };

// Of the words in a name, in lower case. The first kind needs no dash or equals sign to announce a secret.
static const char *const *const plain_words =
	LIST("*password*", "*passwd", "*passphrase*", "*secret", "auth", "bearer", "identified");
static const char *const *const secret_words =
	LIST("*pass", "passin", "passout", "passcode", "*pw", "*pwd", "*token", "*key", "*auth", "*secret*",
	     "cred", "creds", "credential*", "authorization", "*cookie", "sig", "signature", "jwt", "pat",
	     "otp", "webhook", "mnemonic");
// These name either several secrets or, as in --max-tokens 5, a count.
static const char *const *const plural_words =
	LIST("*tokens", "*keys", "*pws", "*pwds", "*passwds", "passcodes", "*auths", "*cookies", "sigs",
	     "signatures", "jwts", "pats", "otps", "webhooks", "mnemonics");
// As the last word, they make a name one of something about a secret.
static const char *const *const harmless_words =
	LIST("file", "path", "dir", "stdin", "size", "length", "bits", "count", "type", "name", "bypass",
	     "monkey", "monkeys");

// Options that take a secret, which only an earlier word tells: the program, or one that names a user.
static const struct {
	const char *const *after, *option;
	bool is_attached_only; // alone, it asks at the terminal
} short_options[] = {
	{ LIST("mysql*", "mariadb*", "7z*", "rar", "unrar"), "-p", true },
	{ LIST("sshpass", "mongo*", "login", "cqlsh", "twine", "-u", "--user", "--user=*", "--username*"),
	  "-p" },
	{ LIST("zip", "unzip", "ipmitool", "sqlcmd", "mosquitto_*"), "-P" },
	{ LIST("redis-*", "valkey-*"), "-a" },
	{ LIST("ldap*"), "-w" },
	{ LIST("curl"), "-u" },
	{ LIST("curl", "smbclient"), "-U" },
	{ LIST("curl"), "-b" },
	{ LIST("curl"), "--user" },
	{ LIST("curl"), "--proxy-user" },
	{ LIST("openssl"), "-k" },
	{ LIST("openssl"), "-K" },
};

// How services begin their keys, so that leaks can be found. The second kind also occurs inside plain words.
static const char *const *const token_prefixes = LIST("gh[pousr]_*", "github_pat_*", "glpat-*", "xox[a-z]-*",
						      "xapp-[0-9]*", "AKIA*", "AIza*", "eyJhbGci*");
static const char *const *const short_token_prefixes =
	LIST("sk-*", "[sr]k_live_*", "[sr]k_test_*", "ASIA*", "hf_*", "pypi-*", "eyJ*");

// Whoever knows the rest of such a URL can post to it.
static const char *const *const webhook_prefixes =
	LIST("hooks.slack.com/", "/api/webhooks/", "/api/v9/webhooks/", "/api/v10/webhooks/",
	     "webhook.office.com/", "api.telegram.org/bot");

static bool is_in_name(char character)
{
	return isalnum((unsigned char)character) || character == '_' || character == '-' || character == '.';
}

// --db-password, DB_PASSWORD and dbPassword all have the words db and password.
static bool has_word(const char *name, size_t length, const char *const *globs)
{
	bool found = false;
	char word[LONGEST_NAME + 1] = "";
	for (size_t at = 0, size = 0; at < length && length <= LONGEST_NAME; at++) {
		if (!isalpha((unsigned char)name[at]))
			continue;
		word[size++] = (char)tolower(name[at]);
		if (at + 1 < length && isalpha((unsigned char)name[at + 1]) &&
		    !(islower(name[at]) && isupper(name[at + 1])))
			continue;
		word[size] = '\0';
		size = 0;
		found |= matches_any(word, globs);
	}
	return found && !matches_any(word, harmless_words) && !starts_with(name, "--no-");
}

enum secrecy { PUBLIC, SECRET_UNLESS_COUNT, SECRET };

// What the name that ends at `end` says of its value.
static enum secrecy secrecy_of_name(const char *word, const char *end)
{
	const char *name = end;
	while (name > word && is_in_name(name[-1]))
		name--;
	if (has_word(name, end - name, plain_words) || has_word(name, end - name, secret_words))
		return SECRET;
	return has_word(name, end - name, plural_words) ? SECRET_UNLESS_COUNT : PUBLIC;
}

static bool is_secret_value(enum secrecy secrecy, const char *value)
{
	size_t digits = strspn(value, DIGITS);
	bool is_count = digits && digits <= LONGEST_COUNT && strchr("&" BLANKS, value[digits]);
	return secrecy == SECRET || (secrecy == SECRET_UNLESS_COUNT && !is_count);
}

struct span {
	const char *start, *end;
};

// In NAME=VALUE or NAME: VALUE at the start of the word, the value. Only in a URL's query is its end known.
static struct span find_value(const char *word)
{
	const char *blank = word + strcspn(word, BLANKS);
	for (const char *at = word; (at = strpbrk(at, "=:")) && at < blank; at++) {
		const char *value = at + 1 + strspn(at + 1, BLANKS);
		if (*value && (*at == '=' || *value != ':') &&
		    is_secret_value(secrecy_of_name(word, at), value))
			return (struct span){
				value, value + strcspn(value, memchr(word, '?', at - word) ? "&" : "")
			};
	}
	return (struct span){ 0 };
}

// In USER:PASSWORD@HOST the password, and in SCHEME://TOKEN@HOST the token.
static struct span find_credentials(const char *word)
{
	const char *scheme = strstr(word, "://"), *user = scheme ? scheme + strlen("://") : word;
	const char *at = strrchr(user, '@'), *mark = strpbrk(user, scheme ? ":/@" : ":@");
	// A long command is cut short, perhaps before the @. A port would be a number.
	if (!at && scheme && mark && *mark == ':' && isalpha((unsigned char)mark[1]) && !strpbrk(user, "/["))
		at = strchr(mark, '\0');
	if (!at || *mark == '/')
		return (struct span){ 0 };
	return *mark == ':' ? (struct span){ mark + 1, at } : (struct span){ scheme ? user : NULL, mark };
}

// In Oracle's USER/PASSWORD@DATABASE the password. PACKAGE/NAME@VERSION and icons/a@2x.png only look like it.
static struct span find_oracle_password(const char *word)
{
	const char *slash = strchr(word, '/'), *at = strrchr(word, '@'), *user = slash;
	if (!slash || !at || at <= slash + 1 || memchr(slash + 1, '/', at - slash - 1) ||
	    matches_any(at + 1, LIST("[0-9]x.*", "v[0-9]", "v[0-9].*", "sha256:*")))
		return (struct span){ 0 };
	while (user > word && strchr(LETTERS DIGITS "_$#", user[-1]))
		user--;
	bool is_user = isalpha((unsigned char)*user) && (user == word || user[-1] == '=');
	return is_user ? (struct span){ slash + 1, at } : (struct span){ 0 };
}

// Also after an escape in a URL, as in Bearer%20.
static bool starts_word(const char *text, const char *at)
{
	return at == text || !isalnum((unsigned char)at[-1]) || (at - text >= 3 && at[-3] == '%');
}

static struct span find_token(const char *word)
{
	for (const char *start = word, *end = word; *start; start++) {
		if (end <= start)
			end = start + strspn(start, LETTERS DIGITS "_-.");
		if (end - start >= SHORTEST_TOKEN &&
		    (matches_any(start, token_prefixes) ||
		     (starts_word(word, start) && matches_any(start, short_token_prefixes))))
			return (struct span){ start, end };
	}
	return (struct span){ 0 };
}

static struct span find_webhook(const char *word)
{
	for (const char *at = word; *at; at++)
		for (const char *const *prefix = webhook_prefixes; *prefix; prefix++) {
			const char *path = starts_with(at, *prefix) ? at + strlen(*prefix) : "";
			size_t length = strspn(path, LETTERS DIGITS "_-/:@");
			if (length)
				return (struct span){ path, path + length };
		}
	return (struct span){ 0 };
}

static void mask_all(char **word, struct span (*find)(const char *))
{
	scoped(mem) char *original = *word;
	size_t size;
	FILE *out = open_memstream(word, &size);
	const char *rest = original;
	for (struct span span; (span = find(rest)).start; rest = span.end)
		fprintf(out, "%.*s" MASK, (int)(span.start - rest), rest);
	fputs(rest, out);
	fclose(out);
}

// What the earlier words of a command say of the next.
struct context {
	enum secrecy next;
	bool has_shell, expects_script;
	bool uses[COUNT_OF(short_options)];
};

static enum secrecy secrecy_of_next(const char *word)
{
	size_t length = strlen(word);
	if (length && strchr("=:", word[length - 1]))
		return secrecy_of_name(word, word + length - 1);
	if (word[strcspn(word, "=:/" BLANKS)])
		return PUBLIC;
	if (*word == '-')
		return secrecy_of_name(word, word + length);
	return !strchr(word, '.') && has_word(word, length, plain_words) ? SECRET : PUBLIC;
}

// In a script, the command of `cd a;/bin/mysql` or `$(mysql`.
static const char *last_name_in(const char *word)
{
	for (const char *mark; (mark = strpbrk(word, "/;&|(`"));)
		word = mark + 1;
	return word;
}

// As -su does with -u.
static bool ends_with_option(const char *word, const char *option)
{
	size_t letters = strspn(word + (*word == '-'), LETTERS);
	return *word == '-' && !option[2] && !word[letters + 1] && word[letters] == option[1];
}

static char *mask_line(const char *line, int depth);

static char *mask_word(const char *word, bool was_quoted, struct context *context, int depth)
{
	// Neither the middle of `password = x` nor that of `Authorization: Basic x` is the secret.
	if (context->next != PUBLIC &&
	    matches_any(word, LIST("[=:]", "[Bb]asic", "[Bb]earer", "[Tt]oken", "BY", "by")))
		return estrdup(word);
	bool is_secret = is_secret_value(context->next, word) && !starts_with(word, "--");
	context->next = secrecy_of_next(word);
	if (is_secret || strstr(word, "PRIVATE KEY-----") || depth > DEEPEST_QUOTING)
		return estrdup(MASK);
	bool is_script = context->expects_script;
	context->expects_script = context->has_shell && ends_with_option(word, "-c");
	context->has_shell |= matches_any(last_name_in(word), LIST("sh", "[kz]sh", "[bd]ash"));
	if (is_script)
		return mask_line(word, depth + 1);
	for (size_t i = 0; i < COUNT_OF(short_options); i++) {
		const char *option = short_options[i].option;
		if (context->uses[i] && starts_with(word, option) && !strchr("-", word[strlen(option)]))
			return eformat("%s" MASK, option);
		if (context->uses[i] && !short_options[i].is_attached_only &&
		    (!strcmp(word, option) || ends_with_option(word, option)))
			context->next = SECRET;
		context->uses[i] |= matches_any(last_name_in(word), short_options[i].after);
	}
	char *masked = estrdup(word);
	mask_all(&masked, find_webhook);
	if (!strpbrk(word, BLANKS)) {
		mask_all(&masked, find_oracle_password);
		mask_all(&masked, find_credentials);
	}
	mask_all(&masked, find_value);
	mask_all(&masked, find_token);
	scoped(mem) char *outer = was_quoted ? masked : NULL;
	return was_quoted ? mask_line(outer, depth + 1) : masked;
}

// Moves past a word, and gives it without its quotes.
static char *unquote(const char **at)
{
	VEC(char) word = { 0 };
	for (char quote = 0; **at && (quote || !strchr(BLANKS, **at)); ++*at) {
		if (quote ? **at == quote : **at == '\'' || **at == '"') {
			quote = quote ? '\0' : **at;
			continue;
		}
		*at += **at == '\\' && quote != '\'' && (*at)[1];
		vec_push(&word, **at);
	}
	vec_push(&word, '\0');
	return word.items;
}

static char *mask_line(const char *line, int depth)
{
	char *masked_line = NULL;
	size_t size;
	FILE *out = open_memstream(&masked_line, &size);
	struct context context = { 0 };
	for (const char *at = line; *at;) {
		if (strchr(BLANKS, *at)) {
			fputc(*at++, out);
			continue;
		}
		const char *start = at;
		scoped(mem) char *word = unquote(&at);
		bool was_quoted = strlen(word) != (size_t)(at - start);
		scoped(mem) char *masked = mask_word(word, was_quoted, &context, depth);
		scoped(mem) char *quoted = text_shell_words((char *[]){ masked, NULL });
		if (!strcmp(masked, word))
			fwrite(start, 1, at - start, out);
		else
			fputs(was_quoted ? quoted : masked, out);
	}
	fclose(out);
	return masked_line;
}

char *secrets_mask(const char *line)
{
	return mask_line(line, 0);
}
