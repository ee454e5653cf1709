// swapcontext coroutines suspend inside nested calls and are later resumed by other threads.
// build: gcc -O2 -g -pthread {src} -o {out}
// calls: body 4
// calls: produce 1200
// calls: suspend 1200
// calls: resume 1204
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>
#define FN __attribute__((noipa))
enum { N = 4, STEPS = 300, STACK = 128 << 10 };
static struct co {
	ucontext_t self, back;
	long value, acks;
	int done;
} co[N];
static long total;
FN int suspend(struct co *c)
{
	return swapcontext(&c->self, &c->back) + 1;
}
FN int produce(struct co *c, long v)
{
	c->value = v;
	return suspend(c) * 2;
}
FN void body(int id)
{
	struct co *c = &co[id];
	long acks = 0;
	for (int i = 0; i < STEPS; i++)
		acks += produce(c, (id + 1L) * i);
	c->acks = acks, c->value = 0, c->done = 1;
}
FN long resume(struct co *c)
{
	swapcontext(&c->back, &c->self);
	return c->value;
}
static void *drive(void *rounds)
{
	for (long r = 0; r < (long)rounds; r++)
		for (int i = 0; i < N; i++)
			total += resume(&co[i]);
	return NULL;
}
int main(void)
{
	for (int i = 0; i < N; i++) {
		getcontext(&co[i].self);
		co[i].self.uc_stack = (stack_t){ .ss_sp = malloc(STACK), .ss_size = STACK };
		co[i].self.uc_link = &co[i].back;
		makecontext(&co[i].self, (void (*)(void))body, 1, i);
	}
	drive((void *)100);
	for (int t = 0; t < 2; t++) {
		pthread_t th;
		if (pthread_create(&th, NULL, drive, (void *)100))
			return 2;
		pthread_join(th, NULL);
	}
	drive((void *)1);
	int done = 0;
	for (int i = 0; i < N; i++)
		done += co[i].done && co[i].acks == 2 * STEPS;
	printf("total %ld done %d\n", total, done);
	return !(total == 448500 && done == N);
}
