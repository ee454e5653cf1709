// Spends some 50 ms in generated code, which only a perf map can name.
#include <string.h>
#include <sys/mman.h>

int main(void)
{
	static const unsigned char count_down[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (code == MAP_FAILED)
		return 1;
	((void (*)(long))memcpy(code, count_down, sizeof(count_down)))(200000000);
}
