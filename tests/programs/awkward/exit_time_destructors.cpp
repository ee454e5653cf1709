// Calls made before main and during teardown: static and thread_local destructors, thread-key
// destructors that run for several rounds, atexit handlers and a destructor function.
// build: g++ -O2 -g -pthread {src} -o {out}
// calls: note 21
// calls: key_done 12
// calls: at_exit 1
// calls: last_words 1
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <pthread.h>
#include <thread>
#include <unistd.h>
#define FN extern "C" __attribute__((noipa))
static char story[64];
static int length;
static pthread_key_t key;
FN void note(char c)
{
	story[length++] = c;
}
struct Global {
	Global()
	{
		note('G');
	}
	~Global()
	{
		note('g');
	}
} global;
struct Local {
	volatile int used = 0;
	~Local()
	{
		note('t');
	}
};
static thread_local Local local;
FN void key_done(void *rounds)
{
	note('k');
	if ((long)rounds > 1)
		pthread_setspecific(key, (char *)rounds - 1);
}
FN void at_exit()
{
	note('a');
}
FN __attribute__((destructor)) void last_words()
{
	note('d');
	std::printf("%s\n", story);
	std::fflush(stdout);
	if (std::strcmp(story, "Gtkkktkkktkkktkkktagd"))
		_exit(1);
}
int main()
{
	pthread_key_create(&key, key_done);
	std::atexit(at_exit);
	for (int i = 0; i < 4; i++)
		std::thread([] {
			local.used = 1;
			pthread_setspecific(key, (void *)3);
		}).join();
	local.used = 1;
}
