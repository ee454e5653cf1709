#include "collect/devices/buffers.h"

#include <inttypes.h>
#include <math.h>
#include <search.h>
#include <string.h>

#include "base/units.h"

enum { MOST_BUFFER_ROWS = 4096 };

// Buffers that overlap are equal.
static int compare(const void *a, const void *b)
{
	const struct buffer *left = a, *right = b;
	return left->end <= right->start ? -1 : left->start >= right->end;
}

static struct buffer *find_overlap(const struct buffers *buffers, uint64_t start, uint64_t end)
{
	struct buffer **found =
		tfind(&(struct buffer){ .start = start, .end = end }, &buffers->live, compare);
	return found ? *found : NULL;
}

struct buffer *buffers_find(const struct buffers *buffers, uint64_t address)
{
	return address + 1 ? find_overlap(buffers, address, address + 1) : NULL;
}

static void write_buffer(const struct buffers *buffers, const struct buffer *buffer, double freed)
{
	if (buffer->id)
		profile_write(
			buffers->ledger->session->profile,
			"UPDATE device_buffer SET freed_s = ?, uploads = ?, upload_bytes = ?, downloads = ?, "
			"download_bytes = ? WHERE id = ?",
			freed, buffer->transfers[TO_DEVICE], buffer->bytes[TO_DEVICE],
			buffer->transfers[FROM_DEVICE], buffer->bytes[FROM_DEVICE], buffer->id);
}

static void retire(struct buffers *buffers, struct buffer *buffer, double time)
{
	write_buffer(buffers, buffer, time);
	tdelete(buffer, &buffers->live, compare);
	free(buffer);
}

static int64_t add_row(struct buffers *buffers, const char *name, uint64_t bytes, double time)
{
	struct session *session = buffers->ledger->session;
	if (++buffers->ledger->buffer_rows == MOST_BUFFER_ROWS + 1)
		session_notice(session, "the buffers view lists only the first %d allocations",
			       MOST_BUFFER_ROWS);
	if (buffers->ledger->buffer_rows > MOST_BUFFER_ROWS)
		return 0;
	return profile_write(
		session->profile,
		"INSERT INTO device_buffer (run, process, name, bytes, allocated_s) VALUES (?, ?, ?, ?, ?)",
		session->run, buffers->process, name, bytes, time);
}

struct buffer *buffers_allocate(struct buffers *buffers, const struct command_record *allocation, double time)
{
	uint64_t start = allocation->memory.buffer, bytes = allocation->memory.bytes;
	uint64_t end = start + (allocation->flags & BY_ADDRESS ? bytes : 1);
	if (end <= start)
		return NULL;
	for (struct buffer *old; (old = find_overlap(buffers, start, end));)
		retire(buffers, old, time);
	struct buffer *buffer = ecalloc(1, sizeof(*buffer));
	*buffer = (struct buffer){ .start = start, .end = end, .serial = ++buffers->allocated };
	snprintf(buffer->name, sizeof(buffer->name), "buffer %" PRIu64 " (%.16s)", buffer->serial,
		 format_size((double)bytes).text);
	buffer->id = add_row(buffers, buffer->name, bytes, time);
	if (!tsearch(buffer, &buffers->live, compare))
		abort();
	return buffer;
}

void buffer_explain(const struct buffers *buffers, struct buffer *buffer, const char *use)
{
	if (buffer->is_explained)
		return;
	buffer->is_explained = true;
	size_t length = strlen(buffer->name);
	snprintf(buffer->name + length, sizeof(buffer->name) - length, ", %s", use);
	profile_write(buffers->ledger->session->profile, "UPDATE device_buffer SET name = ? WHERE id = ?",
		      buffer->name, buffer->id);
}

void buffers_free(struct buffers *buffers, uint64_t address, double time)
{
	struct buffer *buffer = buffers_find(buffers, address);
	if (buffer)
		retire(buffers, buffer, time);
}

static void write_node(const void *node, VISIT visit, void *buffers)
{
	if (visit == postorder || visit == leaf)
		write_buffer(buffers, *(struct buffer *const *)node, NAN);
}

void buffers_write(const struct buffers *buffers)
{
	twalk_r(buffers->live, write_node, (void *)buffers);
}

void drop_buffers(struct buffers *buffers)
{
	tdestroy(take(buffers->live), free);
}
