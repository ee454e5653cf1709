// Runs the target that FUZZ_TARGET names, since the arguments are libFuzzer's.
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	fuzz_target_named(getenv("FUZZ_TARGET"))->run(&(struct input){ bytes, size });
	return 0;
}
