// build: gcc -O2 -g -fomit-frame-pointer -pthread {src} -o {out}
// stacks SCENE: spends a known CPU time under known call stacks.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static const char *program;

FUNCTION void burn(double seconds)
{
	work_for(seconds); // calls work_for
}

FUNCTION void heavy(void)
{
	burn(0.15);
}

FUNCTION void light(void)
{
	burn(0.05);
}

FUNCTION void shares(void)
{
	for (int round = 0; round < 2; round++) {
		heavy();
		light();
	}
}

FUNCTION void handler(int number)
{
	burn(0.1);
}

FUNCTION void interrupted(void)
{
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
}

// The frame's address takes a DWARF expression to find.
FUNCTION void realigned(size_t size)
{
	char aligned[64] __attribute__((aligned(64))), varying[size];
	__asm__ volatile("" : : "r"(aligned), "r"(varying) : "memory");
	burn(0.1);
}

FUNCTION int compare(const void *a, const void *b)
{
	burn(0.1);
	return 0;
}

FUNCTION void recurse(int depth, size_t frame_size)
{
	char frame[frame_size];
	memset(frame, 0, frame_size); // The kernel stops copying a stack at a page that was never touched.
	__asm__ volatile("" : : "r"(frame) : "memory");
	if (depth)
		recurse(depth - 1, frame_size);
	else
		burn(0.15);
}

FUNCTION void frames(void)
{
	interrupted();
	realigned(100);
	qsort((int[]){ 2, 1 }, 2, sizeof(int), compare);
	recurse(2, 16);
}

FUNCTION void deep(void)
{
	for (int round = 0; round < 3; round++)
		recurse(100, 4096);
}

FUNCTION void deepening(void)
{
	burn(0.5);
	for (int round = 0; round < 4; round++)
		recurse(1, 5000);
}

FUNCTION void *worker(void *unused)
{
	pthread_setname_np(pthread_self(), "worker");
	burn(0.2);
	return NULL;
}

FUNCTION void *sleeper(void *unused)
{
	pthread_setname_np(pthread_self(), "sleeper");
	usleep(400000);
	return NULL;
}

static void move_to(int core)
{
	cpu_set_t one;
	CPU_ZERO(&one);
	CPU_SET(core, &one);
	sched_setaffinity(0, sizeof(one), &one);
}

// On the first two cores that it may use.
FUNCTION void moving(void)
{
	cpu_set_t allowed;
	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (int core = 0, visited = 0; core < CPU_SETSIZE && visited < 2; core++)
		if (CPU_ISSET(core, &allowed)) {
			move_to(core);
			(visited++ ? light : heavy)();
		}
}

// On one core, so that each worker waits for the other.
FUNCTION void threads(void)
{
	move_to(sched_getcpu());
	pthread_t started[3];
	for (int i = 0; i < 3; i++)
		pthread_create(&started[i], NULL, i ? worker : sleeper, NULL);
	for (int i = 0; i < 3; i++)
		pthread_join(started[i], NULL);
}

FUNCTION void *patient_worker(void *unused)
{
	char byte;
	if (read(STDIN_FILENO, &byte, 1) == 0)
		burn(0.15);
	return NULL;
}

// The workers start when the input ends.
FUNCTION void waiting(void)
{
	pthread_t started[2];
	for (int i = 0; i < 2; i++)
		pthread_create(&started[i], NULL, patient_worker, NULL);
	puts("ready");
	fflush(stdout);
	for (int i = 0; i < 2; i++)
		pthread_join(started[i], NULL);
}

FUNCTION void executed(void)
{
	burn(0.15);
}

FUNCTION void forked(void)
{
	burn(0.15);
	execl(program, program, "executed", NULL);
}

FUNCTION void family(void)
{
	if (fork() == 0)
		forked();
	wait(NULL);
}

// It goes on when the input ends.
FUNCTION void late(void)
{
	light();
	puts("ready");
	fflush(stdout);
	if (getchar() == EOF)
		heavy();
}

FUNCTION void touch(size_t pages)
{
	char *memory = mmap(NULL, pages << 12, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise(memory, pages << 12, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < pages; i++)
		memory[i << 12] = 1;
}

FUNCTION void *toucher(void *unused)
{
	touch(4000);
	return NULL;
}

FUNCTION void faults(void)
{
	if (fork() == 0) {
		touch(2000);
		_exit(0);
	}
	wait(NULL);
	pthread_t thread;
	pthread_create(&thread, NULL, toucher, NULL);
	pthread_join(thread, NULL);
	touch(6000);
}

static int there[2], back[2];

// Starts a process that sends each byte back, on the same core.
static void start_partner(void)
{
	move_to(sched_getcpu());
	if (pipe(there) || pipe(back))
		exit(1);
	if (fork())
		return;
	close(there[1]);
	char ball;
	while (read(there[0], &ball, 1) == 1 && write(back[1], &ball, 1) == 1)
		continue;
	_exit(0);
}

static void play_for(double seconds)
{
	char ball = 0;
	for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
		for (int i = 0; i < 100; i++)
			if (write(there[1], &ball, 1) != 1 || read(back[0], &ball, 1) != 1)
				exit(1);
}

// Two processes that do little but wake each other.
FUNCTION void rally(void)
{
	start_partner();
	play_for(0.15);
	close(there[1]);
	wait(NULL);
}

// A process that is started and executed in the middle of a rally, and works after it.
FUNCTION void storm(void)
{
	int gate[2];
	start_partner();
	if (pipe(gate))
		exit(1);
	play_for(0.1);
	if (fork() == 0) {
		close(gate[1]);
		dup2(gate[0], STDIN_FILENO);
		execl(program, program, "waiting", NULL);
	}
	play_for(0.1);
	sleep(1);
	close(there[1]);
	close(gate[1]);
	while (wait(NULL) > 0)
		continue;
}

static volatile sig_atomic_t urgent_signals;

static void on_urgent(int number)
{
	urgent_signals++;
}

// Samplers that use a signal often take this one.
FUNCTION void urgent(void)
{
	int was_default = signal(SIGURG, on_urgent) == SIG_DFL;
	burn(0.1);
	raise(SIGURG);
	printf("%d %d\n", was_default, urgent_signals);
}

#define SCENE(name)                                                                                          \
	{                                                                                                    \
#name, name                                                                                  \
	}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = { SCENE(shares), SCENE(frames),   SCENE(deep),   SCENE(deepening), SCENE(threads),
		       SCENE(family), SCENE(executed), SCENE(late),   SCENE(waiting),   SCENE(faults),
		       SCENE(rally),  SCENE(urgent),   SCENE(moving), SCENE(storm) };
	program = argv[0];
	for (size_t i = 0; argc == 2 && i < sizeof(scenes) / sizeof(*scenes); i++)
		if (!strcmp(argv[1], scenes[i].name)) {
			scenes[i].play();
			return 0;
		}
	return 2;
}
