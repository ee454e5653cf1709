#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#include "base/map.h"
#include "base/signals.h"
#include "base/text.h"
#include "base/units.h"
#include "base/vec.h"

struct error *file_read(const char *path, size_t limit, char **data, size_t *size)
{
	scoped(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_os(errno, "open %s", path);
	struct stat status; // A file in /sys claims a page, whatever it holds.
	bool is_too_large =
		!fstat(fd, &status) && status.st_size > getpagesize() && (size_t)status.st_size > limit;
	scoped(vec) VEC(char) bytes = { 0 };
	for (ssize_t got = 1; got && !is_too_large;) {
		vec_reserve(&bytes, bytes.count + 16384);
		got = read(fd, bytes.items + bytes.count, bytes.capacity - bytes.count - 1);
		if (got < 0)
			return error_os(errno, "read %s", path);
		bytes.count += got;
		is_too_large = bytes.count > limit;
	}
	if (is_too_large)
		return error_new("%s is larger than the limit of %s", path, format_size((double)limit).text);
	bytes.items[bytes.count] = '\0';
	if (size)
		*size = bytes.count;
	*data = take(bytes.items);
	return NULL;
}

// Without a byte-order mark, the zero half of a first ASCII character gives UTF-16 away.
static const char *utf16_flavour(const uint8_t *bytes, size_t size)
{
	if (size < 2)
		return NULL;
	if ((bytes[0] == 0xff && bytes[1] == 0xfe) || (bytes[0] && !bytes[1]))
		return "UTF-16LE";
	if ((bytes[0] == 0xfe && bytes[1] == 0xff) || (!bytes[0] && bytes[1]))
		return "UTF-16BE";
	return NULL;
}

// Converts in place of `*data`. A character cut off by the end of the file is dropped.
static bool to_utf8(const char *encoding, char **data, size_t *size)
{
	iconv_t converter = iconv_open("UTF-8", encoding);
	if (converter == (iconv_t)-1)
		return false;
	size_t in_left = *size, out_left = 2 * *size;
	char *converted = ecalloc(out_left + 1, 1), *in = *data, *out = converted;
	bool whole = iconv(converter, &in, &in_left, &out, &out_left) != (size_t)-1 || errno == EINVAL;
	iconv_close(converter);
	free(*data);
	*data = converted;
	*size = out - converted;
	return whole;
}

struct error *file_read_text(const char *path, size_t limit, char **text)
{
	scoped(mem) char *data = NULL;
	size_t size = 0;
	TRY(file_read(path, limit, &data, &size));
	const char *encoding = utf16_flavour((const uint8_t *)data, size);
	if ((encoding && !to_utf8(encoding, &data, &size)) || memchr(data, '\0', size))
		return error_new("%s is not a text file", path);
	char *out = data;
	for (const char *in = data + (starts_with(data, "\ufeff") ? 3 : 0); *in; in++)
		if (*in != '\r')
			*out++ = *in;
		else if (in[1] != '\n')
			*out++ = '\n';
	*out = '\0';
	*text = take(data);
	return NULL;
}

long file_read_number(const char *path, long otherwise)
{
	scoped(mem) char *text = NULL;
	error_free(file_read(path, 64, &text, NULL));
	return text ? strtol(text, NULL, 10) : otherwise;
}

// Whoever reads a pipe may be late, slow or gone, and signals_take() keeps a signal from ending the wait.
static bool wait_for_reader(int fd, int *naps)
{
	enum { NAP_MS = 20, NAPS_OF_GRACE = 50 };
	bool is_ready = poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, NAP_MS) > 0;
	*naps += !is_ready && signals_asked_to_end();
	errno = EINTR;
	return *naps < NAPS_OF_GRACE;
}

static bool write_all(int fd, const char *data, size_t size)
{
	for (int naps = 0; size;) {
		ssize_t written = write(fd, data, size);
		if (written < 0 && errno == EAGAIN && wait_for_reader(fd, &naps))
			continue;
		if (written < 0)
			return false;
		data += written;
		size -= written;
	}
	return true;
}

static bool write_stream(const char *path, bool is_pipe, const void *data, size_t size)
{
	scoped(fd) int fd = -1;
	for (int naps = 0; (fd = open(path, O_WRONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)) < 0;)
		if (errno != ENXIO || !is_pipe || !wait_for_reader(-1, &naps))
			return false;
	return write_all(fd, data, size) && !close(take_fd(&fd));
}

// The file has no name while it is written, so a crash leaves nothing. Not every file system can do that.
static bool create_unnamed_first(const char *path, mode_t mode, const void *data, size_t size)
{
	scoped(mem) char *folder = estrdup(path);
	scoped(fd) int fd = open(dirname(folder), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
	if (fd < 0 || !write_all(fd, data, size))
		return false;
	scoped(mem) char *handle = eformat("/proc/self/fd/%d", fd);
	return !linkat(AT_FDCWD, handle, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
}

static bool create(const char *path, mode_t mode, const void *data, size_t size)
{
	scoped(fd) int fd = open(path, O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, mode);
	return fd >= 0 && write_all(fd, data, size) && !close(take_fd(&fd));
}

mode_t file_mode_to_replace(const char *path)
{
	struct stat status;
	return stat(path, &status) ? 0666 : 0600 | (status.st_mode & 0066);
}

struct error *file_replace_within(const char *path, mode_t widest, const void *data, size_t size)
{
	struct stat status;
	if (!stat(path, &status) && !S_ISREG(status.st_mode))
		return write_stream(path, S_ISFIFO(status.st_mode), data, size)
			       ? NULL
			       : error_os(errno, "write %s", path);
	scoped(mem) char *resolved = realpath(path, NULL);
	const char *target = resolved ? resolved : path;
	scoped(mem) char *temporary = eformat("%s.%d.part", target, getpid());
	mode_t mode = file_mode_to_replace(target) & widest;
	if ((create_unnamed_first(temporary, mode, data, size) || create(temporary, mode, data, size)) &&
	    !rename(temporary, target))
		return NULL;
	int errnum = errno;
	unlink(temporary);
	return error_os(errnum, "write %s", path);
}

struct error *file_replace(const char *path, const void *data, size_t size)
{
	return file_replace_within(path, 0666, data, size);
}

bool file_is_same(const char *a, const char *b)
{
	struct stat first, second;
	return !stat(a, &first) && !stat(b, &second) && S_ISREG(first.st_mode) &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

uint64_t file_identity(const struct stat *status)
{
	const uint64_t facts[] = { status->st_dev,         status->st_ino,          status->st_size,
				   status->st_mtim.tv_sec, status->st_mtim.tv_nsec, status->st_ctim.tv_sec,
				   status->st_ctim.tv_nsec };
	return hash_bytes(facts, sizeof(facts));
}

uint64_t file_identity_at(const char *path)
{
	struct stat status;
	return stat(path, &status) ? 0 : file_identity(&status);
}

const char *file_temporary_folder(void)
{
	const char *folder = getenv("TMPDIR");
	return folder && *folder ? folder : "/tmp";
}

char *file_in_private_lib(const char *name)
{
	char executable[PATH_MAX] = "";
	bool known = readlink("/proc/self/exe", executable, sizeof(executable) - 1) > 0;
	return eformat("%s/lib/tare/%s", known ? dirname(dirname(executable)) : "/usr", name);
}
