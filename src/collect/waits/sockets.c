// A copy of the descriptor tells at once. Containers tend to refuse that, and then the kernel's tables of all
// sockets are read, which takes a millisecond or more.
#include "collect/waits/sockets.h"

#include <arpa/inet.h>
#include <string.h>
#include <sys/un.h>

#include "base/clock.h"
#include "launch/proc.h"

#define TABLES_SHARE 0.002 // of a core

enum { MOST_REMEMBERED = 4096, FIRST_EPHEMERAL_PORT = 32768, TCP_LISTENING = 10 };

struct ends {
	struct sockaddr_storage own, peer;
	int listens;
};

struct known_socket {
	enum expectation expects;
	char name[160];
};

// The port is in the same place for both versions of IP.
static unsigned port_of(const struct sockaddr_storage *address)
{
	return address->ss_family == AF_INET || address->ss_family == AF_INET6
		       ? ntohs(((const struct sockaddr_in *)address)->sin_port)
		       : 0;
}

struct socket_address socket_address_text(const struct sockaddr_storage *address)
{
	struct socket_address name = { "" };
	char host[INET6_ADDRSTRLEN];
	const char *path = ((const struct sockaddr_un *)address)->sun_path;
	const struct in6_addr *six = &((const struct sockaddr_in6 *)address)->sin6_addr;
	if (address->ss_family == AF_UNIX && (path[0] || path[1]))
		snprintf(name.text, sizeof(name.text), "%c%.107s", path[0] ?: '@', path + 1);
	else if (address->ss_family == AF_INET)
		snprintf(name.text, sizeof(name.text), "%s:%u",
			 inet_ntop(AF_INET, &((const struct sockaddr_in *)address)->sin_addr, host,
				   sizeof(host)),
			 port_of(address));
	else if (address->ss_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(six)) // as all of Java's are
		snprintf(name.text, sizeof(name.text), "%s:%u",
			 inet_ntop(AF_INET, &six->s6_addr32[3], host, sizeof(host)), port_of(address));
	else if (address->ss_family == AF_INET6)
		snprintf(name.text, sizeof(name.text), "[%s]:%u",
			 inet_ntop(AF_INET6, six, host, sizeof(host)), port_of(address));
	return name;
}

// Under cgroup v1, a socket takes the traffic class of whoever copies its descriptor.
static bool has_own_traffic_class(pid_t tid)
{
	scoped(mem) char *groups = proc_read(tid, "cgroup", NULL);
	if (!groups || !strstr(groups, ":net_"))
		return false;
	scoped(mem) char *own = proc_read(getpid(), "cgroup", NULL);
	for (char *rest = groups, *line; (line = strsep(&rest, "\n"));) {
		scoped(mem) char *whole = eformat("%s\n", line);
		if (strstr(line, ":net_") && !(own && strstr(own, whole)))
			return true;
	}
	return false;
}

static bool ask_copy(pid_t tid, int fd, struct ends *ends)
{
	if (has_own_traffic_class(tid))
		return false;
	scoped(fd) int copy = proc_copy_descriptor((pid_t)proc_status_number(tid, "Tgid"), fd);
	if (copy < 0 || getsockname(copy, (struct sockaddr *)&ends->own, &(socklen_t){ sizeof(ends->own) }))
		return false;
	getpeername(copy, (struct sockaddr *)&ends->peer, &(socklen_t){ sizeof(ends->peer) });
	getsockopt(copy, SOL_SOCKET, SO_ACCEPTCONN, &ends->listens, &(socklen_t){ sizeof(ends->listens) });
	return true;
}

// HOST:PORT, the host as one or four words, all in hexadecimal.
static void parse_address(const char *text, struct sockaddr_storage *address)
{
	size_t digits = strcspn(text, ":");
	uint32_t *words = digits > 8 ? ((struct sockaddr_in6 *)address)->sin6_addr.s6_addr32
				     : &((struct sockaddr_in *)address)->sin_addr.s_addr;
	for (size_t i = 0; i < digits / 8 && i < 4; i++) {
		scoped(mem) char *word = estrndup(text + 8 * i, 8);
		words[i] = (uint32_t)strtoul(word, NULL, 16);
	}
	unsigned port = text[digits] ? (unsigned)strtoul(text + digits + 1, NULL, 16) : 0;
	address->ss_family = !port ? AF_UNSPEC : digits > 8 ? AF_INET6 : AF_INET;
	((struct sockaddr_in *)address)->sin_port = htons(port);
}

static bool search_table(pid_t tid, const char *table, uint64_t inode, struct ends *ends)
{
	enum { OWN = 1, PEER, STATE, INODE = 9 };
	scoped(mem) char *text = proc_read(tid, table, NULL);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		char *fields[INODE + 1], *next;
		for (int i = 0; i <= INODE; i++)
			fields[i] = strtok_r(i ? NULL : line, " ", &next);
		if (!fields[INODE] || strtoull(fields[INODE], NULL, 10) != inode)
			continue;
		parse_address(fields[OWN], &ends->own);
		parse_address(fields[PEER], &ends->peer);
		ends->listens = strtol(fields[STATE], NULL, 16) == TCP_LISTENING;
		return true;
	}
	return false;
}

// False if it is too soon to read them again.
static bool ask_tables(struct sockets *sockets, pid_t tid, uint64_t inode, struct ends *ends)
{
	static const char *const tables[] = { "net/tcp", "net/tcp6", "net/udp", "net/udp6" };
	double began = clock_own_cpu(), now = clock_now();
	if (now + 5 < sockets->tables_due) // The first few need not wait.
		return false;
	for (size_t i = 0; i < COUNT_OF(tables) && !search_table(tid, tables[i], inode, ends); i++)
		;
	sockets->tables_due = (now > sockets->tables_due ? now : sockets->tables_due) +
			      (clock_own_cpu() - began) / TABLES_SHARE;
	return true;
}

static struct known_socket name_socket(const struct ends *ends)
{
	struct socket_address own = socket_address_text(&ends->own), peer = socket_address_text(&ends->peer);
	bool is_accepted = *own.text && (!*peer.text || (port_of(&ends->peer) >= FIRST_EPHEMERAL_PORT &&
							 port_of(&ends->own) < FIRST_EPHEMERAL_PORT));
	struct known_socket known = { ends->listens ? EXPECTS_CLIENT
				      : is_accepted ? EXPECTS_REQUEST
						    : EXPECTS_INPUT };
	const char *role = *peer.text      ? ""
			   : ends->listens ? "listening on "
			   : *own.text     ? "a client of "
					   : "socket";
	snprintf(known.name, sizeof(known.name), "%s%s", role, *peer.text ? peer.text : own.text);
	return known;
}

void sockets_describe(struct sockets *sockets, pid_t tid, int fd, uint64_t inode, struct cause *cause)
{
	const struct known_socket *remembered = map_pointer(&sockets->by_inode, inode);
	struct ends ends = { 0 };
	bool is_new = !remembered && (ask_copy(tid, fd, &ends) || ask_tables(sockets, tid, inode, &ends));
	struct known_socket known = remembered ? *remembered : name_socket(&ends);
	cause->expects = known.expects;
	snprintf(cause->object, sizeof(cause->object), "%s", known.name);
	// One that is still connecting has no peer yet.
	if (!is_new || (port_of(&ends.own) && !port_of(&ends.peer) && !ends.listens))
		return;
	if (sockets->by_inode.count >= MOST_REMEMBERED)
		drop_sockets(sockets);
	map_insert(&sockets->by_inode, inode)->pointer =
		memcpy(ecalloc(1, sizeof(known)), &known, sizeof(known));
}

void drop_sockets(struct sockets *sockets)
{
	drop_map_and_values(&sockets->by_inode);
}
