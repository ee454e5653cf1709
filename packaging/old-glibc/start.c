// Before glibc 2.34 an executable ran its own constructors, in a function that it passed to the C library.
// Newer start-up code passes none; a newer library still calls one that it is given.

typedef int main_function(int argc, char **argv, char **environment);
typedef void constructor(int argc, char **argv, char **environment);

extern constructor *__init_array_start[], *__init_array_end[];

int old_start_main(main_function *main, int argc, char **argv, constructor *start, void (*finish)(void),
		   void (*finish_loader)(void), void *stack_end);
__asm__(".symver old_start_main, __libc_start_main@GLIBC_2.2.5");

static void run_constructors(int argc, char **argv, char **environment)
{
	for (constructor **each = __init_array_start; each != __init_array_end; each++)
		(*each)(argc, argv, environment);
}

int __libc_start_main(main_function *main, int argc, char **argv, constructor *none, void (*finish)(void),
		      void (*finish_loader)(void), void *stack_end)
{
	return old_start_main(main, argc, argv, run_constructors, finish, finish_loader, stack_end);
}
