#include "launch/check_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>

#include "launch/environment.h"

int check_socket_take(strings_t *environment)
{
	const char *number = environment_get(environment, CHECK_SOCKET_VARIABLE);
	int socket = number ? (int)strtol(number, NULL, 10) : -1;
	environment_unset(environment, CHECK_SOCKET_VARIABLE);
	return socket <= STDERR_FILENO || fcntl(socket, F_SETFD, FD_CLOEXEC) ? -1 : socket;
}

void check_socket_send(int socket, const struct check_message *message)
{
	char answer;
	if (socket < 0 || send(socket, message, sizeof(*message), MSG_NOSIGNAL) < 0)
		return;
	while (message->kind == CHECK_STARTING && read(socket, &answer, 1) < 0 && errno == EINTR) {
	}
}
