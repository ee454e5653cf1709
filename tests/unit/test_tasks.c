// The processes and threads of a recording.
#include "follow/tasks.h"
#include "profile/names.h"
#include "unit.h"

static void a_storm_is_counted_in_bounded_memory(void **state)
{
	enum { CHILDREN = 20000, FIRST_PID = 100 };
	scoped(profile) struct profile *profile = NULL;
	assert_null(profile_create(&profile));
	scoped(tasks) struct tasks tasks = { profile, profile_add_run(profile, "record", "server") };
	struct process *server = tasks_add_process(&tasks, 1, NULL, 0);
	for (pid_t pid = FIRST_PID; pid < FIRST_PID + 2 * CHILDREN; pid += 2) {
		struct process *child = tasks_add_process(&tasks, pid, server, 0);
		tasks_end_thread(&tasks, tasks_add_thread(&tasks, child, pid + 1, 0), 0);
		tasks_end_process(&tasks, child, 0);
		pid_t lately = pid > FIRST_PID + 1000 ? pid - 1000 : pid;
		assert_int_equal(tasks_find_thread(&tasks, lately)->process->pid, lately);
	}
	assert_in_range(tasks.allocations.count, 1, CHILDREN / 2);
	assert_in_range(tasks.threads.count, 1, CHILDREN / 2);
	assert_int_equal(profile_write(profile, "SELECT sum(members) FROM process"), CHILDREN + 1);
	assert_int_equal(profile_write(profile, "SELECT sum(members) FROM thread"), 2 * CHILDREN + 1);
}

static void a_thread_that_was_found_late_starts_when_it_was_first_seen(void **state)
{
	scoped(profile) struct profile *profile = NULL;
	assert_null(profile_create(&profile));
	scoped(tasks) struct tasks tasks = { profile, profile_add_run(profile, "record", "server") };
	struct thread *worker = tasks_add_thread(&tasks, tasks_add_process(&tasks, 1, NULL, 5), 2, 7);
	assert_ptr_equal(tasks_thread(&tasks, 1, 2, 9), worker);
	assert_int_equal(profile_write(profile, "SELECT start_s FROM thread WHERE tid = 2"), 7);
	assert_ptr_equal(tasks_thread(&tasks, 1, 2, 3), worker);
	assert_int_equal(profile_write(profile, "SELECT max(start_s) FROM thread"), 3);
	assert_int_equal(profile_write(profile, "SELECT start_s FROM process"), 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_storm_is_counted_in_bounded_memory),
		cmocka_unit_test(a_thread_that_was_found_late_starts_when_it_was_first_seen),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
