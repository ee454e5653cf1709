#include "launch/onlooker.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>

#include "launch/environment.h"

int onlooker_take(strings_t *environment)
{
	const char *number = environment_get(environment, ONLOOKER_VARIABLE);
	int socket = number ? (int)strtol(number, NULL, 10) : -1;
	environment_unset(environment, ONLOOKER_VARIABLE);
	return socket <= STDERR_FILENO || fcntl(socket, F_SETFD, FD_CLOEXEC) ? -1 : socket;
}

void onlooker_tell(int socket, const struct onlooker_news *news)
{
	char answer;
	if (socket < 0 || send(socket, news, sizeof(*news), MSG_NOSIGNAL) < 0)
		return;
	while (news->kind == NEWS_STARTING && read(socket, &answer, 1) < 0 && errno == EINTR) {
	}
}
