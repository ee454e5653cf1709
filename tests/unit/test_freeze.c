// What becomes of a sleeper that a freeze holds.
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "launch/proc.h"
#include "patch/freeze.h"
#include "unit.h"

static void wait_until_in(pid_t pid, long number)
{
	for (struct blocked_call call; !proc_blocked_call(pid, &call) || call.number != number;)
		usleep(1000);
}

static pid_t start_sleeper(bool (*sleep)(void), long number)
{
	pid_t pid = fork();
	if (!pid) {
		prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (int caught = 1; caught < NSIG; caught++)
			signal(caught, SIG_DFL);
		_exit(!sleep());
	}
	wait_until_in(pid, number);
	return pid;
}

static int status_of(pid_t pid)
{
	int status = -1;
	waitpid(pid, &status, 0);
	return status;
}

static int bell[2];

static bool hear_bell(void)
{
	return read(bell[0], &(char){ 0 }, 1) == 1;
}

static pthread_mutex_t held_by_tare = PTHREAD_MUTEX_INITIALIZER;

struct killing {
	pid_t tare;
	bool needs_lock;
};

static struct error *wake_and_kill(void *context, struct frozen *frozen)
{
	const struct killing *killing = context;
	if (frozen->traps.count != 1 || write(bell[1], "!", 1) != 1)
		return error_new("it has no trap");
	while (proc_state(frozen->pid) != 't')
		usleep(1000);
	kill(-killing->tare, SIGKILL);
	while (getppid() == killing->tare)
		usleep(1000);
	if (killing->needs_lock)
		pthread_mutex_lock(&held_by_tare);
	return NULL;
}

static void kill_tare_at_a_trap(bool needs_lock)
{
	assert_int_equal(pipe(bell), 0);
	pid_t sleeper = start_sleeper(hear_bell, SYS_read), tare = fork();
	if (!tare) {
		setpgid(0, 0);
		pthread_mutex_lock(&held_by_tare);
		_exit(!freeze(&(struct freeze_order){ sleeper, .moves_gates = true, .work = wake_and_kill,
						      .context = &(struct killing){ getpid(), needs_lock } },
			      &(struct stop){ 0 }));
	}
	assert_int_equal(status_of(tare), SIGKILL);
	assert_int_equal(status_of(sleeper), 0);
}

static void it_runs_on_if_tare_is_killed_while_it_stands_at_a_trap(void **state)
{
	kill_tare_at_a_trap(false);
}

static void so_it_does_if_tare_dies_holding_a_lock(void **state)
{
	kill_tare_at_a_trap(true);
}

static struct error *do_nothing(void *context, struct frozen *frozen)
{
	return NULL;
}

static struct error *borrow(pid_t pid)
{
	return freeze(&(struct freeze_order){ pid, .keeps_code = true, .needs_hands = true, .may_wake = true,
					      .work = do_nothing },
		      &(struct stop){ 0 });
}

static struct timespec nap_time = { 1000 };

static bool nap(void)
{
	return !nanosleep(&nap_time, &nap_time);
}

static void a_borrowed_one_keeps_the_time_that_it_asked_for(void **state)
{
	pid_t sleeper = start_sleeper(nap, SYS_clock_nanosleep);
	for (int stops = 0; stops < 2; stops++) {
		assert_succeeds(borrow(sleeper));
		wait_until_in(sleeper, SYS_restart_syscall);
	}
	scoped(fd) int memory = proc_open_memory(sleeper, O_RDONLY);
	struct timespec kept;
	assert_true(remote_read(memory, (uintptr_t)&nap_time, &kept, sizeof(kept)));
	assert_memory_equal(&kept, &nap_time, sizeof(kept));
	kill(sleeper, SIGKILL);
	status_of(sleeper);
}

static bool hear_bell_before_signals(void)
{
	sigset_t all;
	sigfillset(&all);
	return ppoll(&(struct pollfd){ bell[0], POLLIN }, 1, NULL, &all) == 1;
}

static void one_whose_call_holds_a_signal_back_is_not_borrowed(void **state)
{
	assert_int_equal(pipe(bell), 0);
	pid_t sleeper = start_sleeper(hear_bell_before_signals, SYS_ppoll);
	kill(sleeper, SIGTERM);
	assert_fails_with(borrow(sleeper), "asleep");
	assert_int_equal(write(bell[1], "!", 1), 1);
	assert_int_equal(status_of(sleeper), SIGTERM);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_runs_on_if_tare_is_killed_while_it_stands_at_a_trap),
		cmocka_unit_test(so_it_does_if_tare_dies_holding_a_lock),
		cmocka_unit_test(a_borrowed_one_keeps_the_time_that_it_asked_for),
		cmocka_unit_test(one_whose_call_holds_a_signal_back_is_not_borrowed),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
