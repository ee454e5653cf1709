// An OMPT tool, which prints how far from main() its one region starts.
#include <omp-tools.h>
#include <stdio.h>

int main(void)
{
#pragma omp parallel num_threads(2)
	__asm__ volatile("");
	return 0;
}

static void on_begin(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *region, unsigned threads,
		     int flags, const void *code)
{
	printf("%td\n", (const char *)code - (const char *)main);
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data)
{
	((ompt_set_callback_t)lookup("ompt_set_callback"))(ompt_callback_parallel_begin,
							   (ompt_callback_t)on_begin);
	return 1;
}

static void finalize(ompt_data_t *data)
{
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime)
{
	static ompt_start_tool_result_t result = { initialize, finalize };
	return &result;
}
