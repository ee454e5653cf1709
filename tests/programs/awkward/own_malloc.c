// The executable replaces malloc with a non-reentrant arena allocator that libc also uses, and checks
// that nobody else allocates from it between its own requests.
// build: gcc -O2 -g -fno-builtin -pthread {src} -o {out}
// calls: make_node 20000
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#define FN __attribute__((noipa))
static _Alignas(64) char arena[64 << 20];
static size_t used, requests;
static atomic_flag lock;
static __thread int inside;
FN void *carve(size_t align, size_t n)
{
	size_t at = (((size_t)arena + used + 16 + align - 1) & -align) - (size_t)arena;
	if (n > sizeof arena || at + n > sizeof arena)
		return NULL;
	((size_t *)(arena + at))[-1] = n, used = at + n, requests++;
	return arena + at;
}
FN void *memalign(size_t align, size_t n)
{
	if (inside++)
		_exit(4);
	while (atomic_flag_test_and_set(&lock)) {
	}
	void *p = carve(align < 16 ? 16 : align, n);
	atomic_flag_clear(&lock);
	inside--;
	return p;
}
FN void *malloc(size_t n)
{
	return memalign(16, n);
}
FN void *calloc(size_t a, size_t b)
{
	return memalign(16, a * b);
}
FN void *aligned_alloc(size_t align, size_t n)
{
	return memalign(align, n);
}
FN int posix_memalign(void **p, size_t align, size_t n)
{
	return (*p = memalign(align, n)) ? 0 : 12;
}
FN size_t malloc_usable_size(void *p)
{
	return p ? ((size_t *)p)[-1] : 0;
}
FN void free(void *p)
{
	if (p && ((char *)p < arena || (char *)p >= arena + sizeof arena))
		_exit(5);
}
FN void *realloc(void *p, size_t n)
{
	size_t old = malloc_usable_size(p);
	void *q = malloc(n);
	return p && q ? memcpy(q, p, old < n ? old : n) : q;
}
struct node {
	struct node *next;
	char *text;
};
FN struct node *make_node(struct node *next)
{
	struct node *n = malloc(sizeof *n);
	n->next = next, n->text = strdup("node");
	return n;
}
static long letters, foreign;
static void *build(void *arg)
{
	size_t before = requests;
	struct node *head = NULL;
	for (int i = 0; i < 10000; i++)
		head = make_node(head);
	foreign += requests - before - 20000;
	for (; head; head = head->next)
		letters += strlen(head->text);
	return NULL;
}
int main(void)
{
	pthread_t t;
	build(NULL);
	if (pthread_create(&t, NULL, build, NULL))
		return 2;
	pthread_join(t, NULL);
	printf("letters %ld foreign %ld\n", letters, foreign);
	return !(letters == 80000 && foreign == 0);
}
