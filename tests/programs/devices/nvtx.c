// lint: -isystem /usr/local/cuda/include -isystem .cache/cuda/include
// NVTX ranges of every spelling, with known counts and least lengths. It needs no GPU.
// An argument is a shell command to run in each inner range.
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void *end_range(void *id)
{
	nvtxRangeEnd(*(nvtxRangeId_t *)id);
	return NULL;
}

int main(int count, char **words)
{
	printf("%d\n", nvtxRangePushA("outer"));
	for (int i = 0; i < 3; i++) {
		nvtxRangePushW(L"inner \u00b5");
		if (count > 1 && system(words[1]))
			return 1;
		usleep(20000);
		nvtxRangePop();
	}
	nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
	nvtxEventAttributes_t registered = { .version = NVTX_VERSION,
					     .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
					     .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
					     .message.registered =
						     nvtxDomainRegisterStringA(domain, "step") };
	nvtxDomainRangePushEx(domain, &registered);
	nvtxRangePop(); // Of "outer": each domain has its own stack.
	nvtxDomainRangePop(domain);
	printf("%d\n", nvtxRangePop());
	fflush(stdout);

	pthread_t thread;
	nvtxRangeId_t id = nvtxRangeStartA("across threads");
	pthread_create(&thread, NULL, end_range, &id);
	pthread_join(thread, NULL);
	nvtxRangeEnd(id);

	if (!fork()) {
		nvtxDomainRangePushEx(domain, &registered);
		nvtxDomainRangePop(domain);
		_exit(0);
	}
	wait(NULL);
	return 0;
}
