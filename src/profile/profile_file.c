#include "profile/profile_file.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/scope.h"

enum { PAGE_SIZE_AT = 16, PAGES_AT = 28, FORMAT_AT = 60, APPLICATION_AT = 68, HEADER_SIZE = 100 };

static uint32_t header_field(const uint8_t *header, size_t offset)
{
	uint32_t field;
	memcpy(&field, header + offset, sizeof(field));
	return be32toh(field);
}

bool profile_is_in(int fd)
{
	uint8_t header[HEADER_SIZE];
	return pread(fd, header, sizeof(header), 0) == sizeof(header) &&
	       header_field(header, APPLICATION_AT) == PROFILE_APPLICATION_ID;
}

// SQLite finds these faults late, or calls them all "malformed".
static struct error *check_header(const char *path, const struct profile_file *file)
{
	static const char magic[] = "SQLite format 3";
	const uint8_t *header = file->bytes;
	size_t size = file->size;
	if (memcmp(header, magic, size < sizeof(magic) ? size : sizeof(magic)) != 0)
		return error_new("%s is not a tare profile", path);
	if (size < HEADER_SIZE)
		return error_new("%s is truncated", path);
	if (header_field(header, APPLICATION_AT) != PROFILE_APPLICATION_ID)
		return error_new("%s is an SQLite database, but not a tare profile", path);
	uint32_t format = header_field(header, FORMAT_AT);
	if (format > PROFILE_FORMAT)
		return error_new(
			"%s was written by a newer tare: it has format %u, and this tare reads up to %d",
			path, format, PROFILE_FORMAT);
	size_t whole = (size_t)(header_field(header, PAGE_SIZE_AT) >> 16) * header_field(header, PAGES_AT);
	if (size < whole)
		return error_new("%s is truncated: it has %zu of %zu bytes", path, size, whole);
	return NULL;
}

static struct error *map_file(const char *path, struct profile_file *file)
{
	scoped(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;
	if (fd < 0 || fstat(fd, &status))
		return error_os(errno, "open %s", path);
	if (!S_ISREG(status.st_mode) || !status.st_size)
		return error_new("%s is %s, not a tare profile", path,
				 S_ISREG(status.st_mode)   ? "empty"
				 : S_ISDIR(status.st_mode) ? "a folder"
							   : "a device or pipe");
	void *mapping =
		mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, 0);
	if (mapping == MAP_FAILED)
		return error_os(errno, "read %s", path);
	file->bytes = mapping;
	file->size = status.st_size;
	return NULL;
}

struct error *profile_file_error(sqlite3 *database, const char *path)
{
	int code = sqlite3_errcode(database);
	const char *cause = sqlite3_errmsg(database);
	if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
		return error_new("%s is damaged: %s", path, cause);
	int errnum = code == SQLITE_IOERR ? sqlite3_system_errno(database) : 0;
	return error_new("%s: %s", path, errnum ? strerror(errnum) : cause);
}

static void drop_database(sqlite3 **database)
{
	sqlite3_close(*database);
}

// While a client has the profile open in WAL mode, its changes are in a log beside it. Without locks SQLite
// needs no shared index, so nothing is written there.
static struct error *apply_log(const char *path, struct profile_file *file)
{
	scoped(mem) char *real = realpath(path, NULL);
	scoped(mem) char *log = eformat("%s-wal", real ?: "");
	struct stat status;
	if (!real || stat(log, &status) || !S_ISREG(status.st_mode) || !status.st_size)
		return NULL;
	scoped(database) sqlite3 *database = NULL;
	if (sqlite3_open_v2(real, &database, SQLITE_OPEN_READONLY, "unix-none"))
		return profile_file_error(database, path);
	sqlite3_db_config(database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	if (sqlite3_exec(database, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA schema_version", NULL, NULL,
			 NULL))
		return profile_file_error(database, path);
	sqlite3_int64 size = 0;
	void *bytes = sqlite3_serialize(database, "main", &size, 0);
	void *copy = bytes ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
			   : MAP_FAILED;
	if (copy != MAP_FAILED) {
		munmap(file->bytes, file->size);
		file->bytes = memcpy(copy, bytes, file->size = size);
	}
	sqlite3_free(bytes);
	return copy == MAP_FAILED ? error_new("cannot read %s with the changes in %s", path, log) : NULL;
}

// SQLite reads no database from memory that says it is in WAL mode.
static struct error *leave_wal_mode(const char *path, struct profile_file *file)
{
	enum { WRITE_MODE_AT = 18, READ_MODE_AT = 19, ROLLBACK_MODE = 1, WAL_MODE = 2 };
	if (((uint8_t *)file->bytes)[READ_MODE_AT] != WAL_MODE)
		return NULL;
	TRY(apply_log(path, file));
	uint8_t *header = file->bytes;
	header[WRITE_MODE_AT] = header[READ_MODE_AT] = ROLLBACK_MODE;
	return NULL;
}

struct error *profile_file_map(const char *path, struct profile_file *file)
{
	TRY(map_file(path, file));
	TRY(check_header(path, file));
	return leave_wal_mode(path, file);
}

void drop_profile_file(struct profile_file *file)
{
	if (file->bytes)
		munmap(file->bytes, file->size);
}
