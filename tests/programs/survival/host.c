// Each argument is a shell command, or +FUNCTION to load ./live.so, call that, and unload it.
#include <dlfcn.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	for (char **step = argv + 1; *step; step++) {
		if (**step != '+') {
			if (system(*step))
				return 2;
			continue;
		}
		void *library = dlopen("./live.so", RTLD_NOW);
		unsigned long (*work)(unsigned long, long) = dlsym(library, *step + 1);
		for (int i = 0; i < 50; i++)
			work(1, 1000000);
		dlclose(library);
	}
}
