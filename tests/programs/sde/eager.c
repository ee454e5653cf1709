// Has no listing hook. It registers an event, tries to leave traces, and never ends.
#include <fcntl.h>
#include <sde_lib.h>
#include <sys/stat.h>
#include <unistd.h>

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
