// The processes and threads of a recording, in a storm of them.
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

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(a_storm_is_counted_in_bounded_memory) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
