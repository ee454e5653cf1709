// The store that a user's processes share, and the scans that are kept in it.
#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "base/store.h"
#include "base/text.h"
#include "patch/code_scan.h"
#include "unit.h"

#define PATIENT_S 60

static char *scratch, *folder;

static int enter_scratch(void **state)
{
	scratch = eformat("%s/tare-test-XXXXXX", file_temporary_folder());
	folder = eformat("%s/tare-%u", mkdtemp(scratch), geteuid());
	return setenv("TMPDIR", scratch, true);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

static int leave_scratch(void **state)
{
	int failed = nftw(scratch, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	*strrchr(scratch, '/') = '\0';
	setenv("TMPDIR", scratch, true);
	free(scratch);
	free(folder);
	return failed;
}

// Works out the key's square unless it is stored. Gives whether it had to.
static bool had_to_work(uint64_t key, double patience, double working_s)
{
	uint64_t square = 0;
	scoped(stored) struct stored entry = { .key = key,
					       .parts = &(struct iovec){ &square, sizeof(square) },
					       .part_count = 1 };
	bool found = store_get(&entry, patience);
	assert_int_equal(square, found ? key * key : 0);
	if (found)
		return false;
	struct timespec pause = timespec_from_seconds(working_s);
	nanosleep(&pause, NULL);
	square = key * key;
	store_put(&entry);
	return true;
}

static void one_of_many_processes_does_the_work(void **state)
{
	enum { RANKS = 8 };
	for (int rank = 0; rank < RANKS; rank++)
		if (!fork())
			_exit(had_to_work(7, PATIENT_S, 0.05));
	int workers = 0;
	for (int status; wait(&status) > 0;)
		workers += WIFEXITED(status) ? WEXITSTATUS(status) : RANKS;
	assert_int_equal(workers, 1);
	assert_true(had_to_work(8, PATIENT_S, 0));
}

static void a_stuck_worker_is_waited_for_only_so_long(void **state)
{
	scoped(stored) struct stored stuck = { .key = 7,
					       .parts = &(struct iovec){ &(char){ 0 }, 1 },
					       .part_count = 1 };
	assert_false(store_get(&stuck, 0));
	assert_true(had_to_work(7, 0.01, 0));
	assert_false(had_to_work(7, PATIENT_S, 0));
}

static void a_damaged_result_is_worked_out_again(void **state)
{
	scoped(mem) char *path = eformat("%s/%016x", folder, 7);
	assert_true(had_to_work(7, 0, 0));
	assert_succeeds(file_replace(path, "twelve bytes", 12));
	assert_true(had_to_work(7, 0, 0));
	assert_int_equal(truncate(path, 9), 0);
	assert_true(had_to_work(7, 0, 0));
	assert_false(had_to_work(7, 0, 0));
}

static void only_a_private_folder_is_used(void **state)
{
	struct stat status;
	assert_true(had_to_work(7, 0, 0));
	assert_int_equal(stat(folder, &status), 0);
	assert_int_equal(status.st_mode & 0777, 0700);
	chmod(folder, 0770);
	assert_true(had_to_work(7, 0, 0));
	chmod(folder, 0700);
	scoped(mem) char *elsewhere = eformat("%s/elsewhere", scratch);
	assert_int_equal(rename(folder, elsewhere) ?: symlink(elsewhere, folder), 0);
	assert_true(had_to_work(7, 0, 0));
}

static void the_longest_unused_result_makes_room(void **state)
{
	for (int key = 1; key <= 2; key++) {
		scoped(mem) char *path = eformat("%s/%016x", folder, key);
		assert_true(had_to_work(key, 0, 0));
		assert_int_equal(truncate(path, STORE_CAPACITY / 2), 0);
		utimensat(AT_FDCWD, path, (struct timespec[]){ { key, 0 }, { key, 0 } }, 0);
	}
	assert_true(had_to_work(3, 0, 0));
	assert_false(had_to_work(2, 0, 0));
	assert_true(had_to_work(1, 0, 0));
}

static uint64_t digest_of_scan(struct image *image, int threads)
{
	struct code_scan scan;
	scan_init(&scan, image);
	assert_true(scan_module(&scan, (struct scan_order){ threads }));
	uint64_t digest = hash_bytes(scan.traits, image_symbols(image)->functions.count) + scan.writes_gs;
	for (int mark = 0; mark < MARK_KINDS; mark++)
		digest = hash_number(digest) + hash_bytes(scan.marks[mark], scan_marks_size(&scan));
	drop_code_scan(&scan);
	return digest;
}

static void a_scan_is_the_same_from_one_thread_many_or_the_store(void **state)
{
	scoped(image) struct image *image = NULL;
	assert_succeeds(image_open("/usr/bin/python3", &image));
	if (image->size < 5 << 20) {
		print_message("this python3 is too small for its scan to be stored\n");
		if (*(getenv("TARE_CI") ?: ""))
			fail();
		skip();
	}
	uint64_t by_many = digest_of_scan(image, 4);
	struct dirent **names = NULL;
	int count = scandir(folder, &names, NULL, NULL);
	assert_int_equal(count, 4); // with ., .. and the lock
	while (count--)
		free(names[count]);
	free(names);
	assert_int_equal(digest_of_scan(image, 4), by_many);

	image->identity = 0;
	assert_int_equal(digest_of_scan(image, 1), by_many);
}

#define in_scratch(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)

int main(void)
{
	const struct CMUnitTest tests[] = {
		in_scratch(one_of_many_processes_does_the_work),
		in_scratch(a_stuck_worker_is_waited_for_only_so_long),
		in_scratch(a_damaged_result_is_worked_out_again),
		in_scratch(only_a_private_folder_is_used),
		in_scratch(the_longest_unused_result_makes_room),
		in_scratch(a_scan_is_the_same_from_one_thread_many_or_the_store),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
