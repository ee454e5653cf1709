#include "unit.h"

#include <sys/wait.h>

#include "launch/thread_state.h"

// Else its end would be taken for an exec.
static void a_thread_that_has_let_go_of_its_memory_has_no_layout(void **unused)
{
	struct thread_state state;
	assert_true(thread_state_read(getpid(), gettid(), &state));
	assert_true(state.layout && state.is_main && !state.has_ended);
	pid_t child = fork();
	if (!child)
		_exit(0);
	siginfo_t end;
	assert_int_equal(waitid(P_PID, child, &end, WEXITED | WNOWAIT), 0);
	assert_true(thread_state_read(child, child, &state));
	assert_true(!state.layout && state.has_ended);
	waitpid(child, NULL, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_thread_that_has_let_go_of_its_memory_has_no_layout),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
