// Both ends of the handshake: what tare signs and offers, and what a program makes of it.
#include <signal.h>
#include <sys/wait.h>

#include "base/shared_memory.h"
#include "target/shared_file.h"
#include "unit.h"

enum { SIZE = 8192 };

static bool opens(const char *offer, uint64_t layout, uint64_t least_size)
{
	struct shared_file file = { layout };
	shared_file_note_offer(&file, offer);
	int fd = shared_file_open(&file, least_size);
	shared_file_close(&file, fd);
	return fd >= 0;
}

static void only_the_offered_file_opens(void **state)
{
	struct shared_memory memory, successor;
	assert_succeeds(shared_memory_create(&memory, "test", SIZE, SIZE));
	assert_succeeds(shared_memory_sign(&memory, 0, DEVICES_LAYOUT));
	scoped(mem) char *number = eformat("%d", memory.fd);
	scoped(mem) char *by_path = shared_memory_offer(&memory, memory.path);
	scoped(mem) char *by_number = shared_memory_offer(&memory, number);
	assert_true(opens(by_path, DEVICES_LAYOUT, SIZE) && opens(by_number, DEVICES_LAYOUT, SIZE));
	assert_false(opens(by_path, CACHE_LAYOUT, SIZE) || opens(by_path, DEVICES_LAYOUT, SIZE + 1));
	const char *malformed[] = { "", ":", "0:", "12", "x:0", memory.path };
	for (size_t i = 0; i < COUNT_OF(malformed); i++)
		assert_false(opens(malformed[i], DEVICES_LAYOUT, 1));
	shared_memory_destroy(&memory);

	assert_succeeds(shared_memory_create(&successor, "test", SIZE, SIZE));
	assert_succeeds(shared_memory_sign(&successor, 0, DEVICES_LAYOUT));
	assert_string_equal(successor.path, memory.path);
	assert_false(opens(by_path, DEVICES_LAYOUT, SIZE) || opens(by_number, DEVICES_LAYOUT, SIZE));
	shared_memory_destroy(&successor);
}

static void a_killed_tare_attends_none_of_its_files(void **state)
{
	struct shared_memory files[3];
	for (size_t i = 0; i < COUNT_OF(files); i++)
		assert_succeeds(shared_memory_create(&files[i], "test", SIZE, SIZE));
	pid_t tare = fork();
	if (!tare) {
		for (size_t i = 0; i < COUNT_OF(files); i++)
			error_free(shared_memory_sign(&files[i], 0, BOARD_LAYOUT));
		shared_memory_abandon(&files[1]);
		_exit(raise(SIGSTOP));
	}
	assert_int_equal(waitpid(tare, NULL, WUNTRACED), tare);
	bool were_attended[COUNT_OF(files)];
	for (size_t i = 0; i < COUNT_OF(files); i++)
		were_attended[i] = tare_attends(files[i].base);
	kill(tare, SIGKILL);
	assert_int_equal(waitpid(tare, NULL, 0), tare);
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		assert_int_equal(were_attended[i], i != 1);
		assert_false(tare_attends(files[i].base));
		shared_memory_destroy(&files[i]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_offered_file_opens),
		cmocka_unit_test(a_killed_tare_attends_none_of_its_files),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
