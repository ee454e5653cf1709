// Registers an event, tries to leave traces, and never ends.
#include <fcntl.h>
#include <sde_lib.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef WITH_HOOK
papi_handle_t papi_sde_hook_list_events(papi_sde_fptr_struct_t *sde)
{
	papi_handle_t library = sde->init("eager");
	sde->register_counter(library, "hooked", PAPI_SDE_DELTA, PAPI_SDE_int, NULL);
	sde->describe_counter(library, "hooked", "From the hook");
	return library;
}
#endif

int main(void)
{
	puts("main ran");
	fflush(stdout);
	close(open("made", O_WRONLY | O_CREAT, 0600));
	close(open("precious", O_RDONLY | O_TRUNC));
	unlink("precious");
	mkdir("folder", 0700);
	void *library = papi_sde_init("eager");
	papi_sde_create_counter(library, "tries", PAPI_SDE_DELTA, NULL);
	papi_sde_describe_counter(library, "tries", "How often it tried");
	for (;;)
		pause();
}
