#include "base/log.h"

#include <string.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/scope.h"
#include "base/text.h"

static const char *topics;
static double began;

__attribute__((constructor)) static void read_topics(void)
{
	topics = getenv("TARE_LOG");
	began = clock_now();
	struct utsname system;
	if (topics && *topics && !uname(&system))
		log_line("version", "tare %s on Linux %s, as user %u", TARE_VERSION, system.release,
			 geteuid());
}

bool log_is_on(const char *topic)
{
	return topics && (strchr(topics, '*') || strstr(topics, topic));
}

void log_line(const char *topic, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	scoped(mem) char *message = evformat(format, arguments);
	va_end(arguments);
	scoped(mem) char *printable = text_printable(message);
	dprintf(STDERR_FILENO, "tare %10.3f ms %s: %s\n", 1e3 * (clock_now() - began), topic, printable);
}
