// thread.h: threads of tare's own, which leave all signals to the main one.
#pragma once

#include <pthread.h>
#include <signal.h>

static inline void drop_lock(pthread_mutex_t **lock)
{
	pthread_mutex_unlock(*lock);
}

// Holds the mutex until the scope ends.
#define LOCKED(mutex)                                                                                        \
	__attribute__((cleanup(drop_lock), unused)) pthread_mutex_t *held_ =                                 \
		(pthread_mutex_lock(mutex), (mutex))

// Gives 0 or an error number.
static inline int thread_start(pthread_t *thread, void *(*run)(void *), void *context)
{
	sigset_t all, before;
	sigfillset(&all);
	sigdelset(&all, SIGBUS); // See signals_survive_truncation().
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int errnum = pthread_create(thread, NULL, run, context);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return errnum;
}
