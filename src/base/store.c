#include "base/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/vec.h"

#define POLL_S 0.002

struct file_name {
	char text[17];
};

static struct file_name name_of(uint64_t key)
{
	struct file_name name;
	snprintf(name.text, sizeof(name.text), "%016" PRIx64, key);
	return name;
}

static size_t size_of(const struct stored *entry)
{
	size_t size = 0;
	for (int i = 0; i < entry->part_count; i++)
		size += entry->parts[i].iov_len;
	return size;
}

static uint32_t checksum_of(const struct stored *entry)
{
	uint32_t sum = entry->key;
	for (int i = 0; i < entry->part_count; i++)
		sum = crc32_z(sum, entry->parts[i].iov_base, entry->parts[i].iov_len);
	return sum;
}

// Another user may have made a folder or a link of that name first.
static int open_folder(void)
{
	scoped(mem) char *path = eformat("%s/tare-%u", file_temporary_folder(), geteuid());
	mkdir(path, 0700);
	int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;
	if (folder < 0 || (!fstat(folder, &status) && status.st_uid == geteuid() && !(status.st_mode & 077)))
		return folder;
	close(folder);
	return -1;
}

static bool load(const struct stored *entry)
{
	scoped(fd) int file = openat(entry->folder, name_of(entry->key).text, O_RDONLY | O_CLOEXEC);
	if (file < 0)
		return false;
	uint32_t checksum;
	if (readv(file, entry->parts, entry->part_count) == (ssize_t)size_of(entry) &&
	    read(file, &checksum, sizeof(checksum)) == sizeof(checksum) && checksum == checksum_of(entry)) {
		futimens(file, NULL);
		return true;
	}
	unlinkat(entry->folder, name_of(entry->key).text, 0);
	for (int i = 0; i < entry->part_count; i++)
		memset(entry->parts[i].iov_base, 0, entry->parts[i].iov_len);
	return false;
}

// Each key has a byte of one empty file. The kernel lets go of it if the process dies.
static bool is_claimed_by_another(const struct stored *entry)
{
	struct flock byte = { .l_type = F_WRLCK, .l_start = (off_t)(entry->key >> 2), .l_len = 1 };
	return fcntl(entry->lock, F_OFD_SETLK, &byte) && errno == EAGAIN;
}

bool store_get(struct stored *entry, double patience)
{
	entry->sought = true;
	entry->draft = entry->lock = -1;
	entry->folder = size_of(entry) < STORE_CAPACITY ? open_folder() : -1;
	if (entry->folder < 0 || load(entry))
		return entry->folder >= 0;
	entry->draft = openat(entry->folder, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600);
	if (entry->draft < 0)
		return false;
	entry->lock = openat(entry->folder, "lock", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	bool waited = false;
	for (double deadline = clock_now() + patience;
	     is_claimed_by_another(entry) && clock_now() < deadline;) {
		struct timespec pause = timespec_from_seconds(POLL_S);
		nanosleep(&pause, NULL);
		waited = true;
	}
	// If the other could not store it, those who waited must not now take turns.
	if (waited) {
		drop_fd(&entry->lock);
		entry->lock = -1;
	}
	return load(entry);
}

struct kept_file {
	struct file_name name;
	double used;
	size_t size;
};

static int latest_first(const void *a, const void *b)
{
	return ORDER(((const struct kept_file *)b)->used, ((const struct kept_file *)a)->used);
}

static void make_room(int folder, size_t wanted)
{
	struct dirent **names = NULL;
	scoped(vec) VEC(struct kept_file) files = { 0 };
	for (int i = scandirat(folder, ".", &names, NULL, NULL); i-- > 0; free(names[i])) {
		struct kept_file file = { .name = name_of(strtoull(names[i]->d_name, NULL, 16)) };
		struct stat status;
		if (strcmp(file.name.text, names[i]->d_name) != 0 ||
		    fstatat(folder, file.name.text, &status, 0))
			continue;
		file.used = (double)status.st_mtim.tv_sec + 1e-9 * (double)status.st_mtim.tv_nsec;
		file.size = status.st_size;
		vec_push(&files, file);
	}
	free(names);
	vec_sort(&files, latest_first);
	vec_each (file, &files)
		if ((wanted += file->size) > STORE_CAPACITY)
			unlinkat(folder, file->name.text, 0);
}

void store_put(struct stored *entry)
{
	if (entry->draft < 0)
		return;
	make_room(entry->folder, size_of(entry));
	uint32_t checksum = checksum_of(entry);
	scoped(mem) char *draft = eformat("/proc/self/fd/%d", entry->draft);
	if (writev(entry->draft, entry->parts, entry->part_count) == (ssize_t)size_of(entry) &&
	    write(entry->draft, &checksum, sizeof(checksum)) == sizeof(checksum))
		linkat(AT_FDCWD, draft, entry->folder, name_of(entry->key).text, AT_SYMLINK_FOLLOW);
}

void drop_stored(struct stored *entry)
{
	if (!entry->sought)
		return;
	drop_fd(&entry->lock);
	drop_fd(&entry->draft);
	drop_fd(&entry->folder);
}
