// Two processes. In the first, the thread "early" works and then sleeps, and "late" starts when it is done.
// Prints the child's id.
// build: g++ -O2 -g -pthread {src} -o {out}
#include <cstdio>
#include <ctime>
#include <pthread.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#define FN __attribute__((noipa))

namespace mill
{
template <class T> FN T turn(T x)
{
	for (volatile int i = 0; i < 100000; i = i + 1)
		;
	return x;
}
} // namespace mill

static inline __attribute__((always_inline)) void grind()
{
	for (timespec used = {}; used.tv_nsec < 150000000 && !used.tv_sec;
	     clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used))
		mill::turn(1);
}

extern "C" FN void morning_()
{
	pthread_setname_np(pthread_self(), "early");
	grind();
	usleep(200000);
}

extern "C" FN void evening()
{
	pthread_setname_np(pthread_self(), "late");
	grind();
}

extern "C" FN void elsewhere()
{
	for (int i = 0; i < 500; i++)
		mill::turn(1);
}

int main()
{
	pid_t child = fork();
	if (!child) {
		elsewhere();
		return 0;
	}
	std::thread(morning_).join();
	std::thread(evening).join();
	printf("%d\n", wait(nullptr));
}
