// The program that targets probe, and the file that they damage. It pauses with calls under way.
#include <unistd.h>

static volatile int sink;

static inline int mix(int value)
{
	return value * sink + 1;
}

__attribute__((noinline)) void leaf(int choice)
{
	switch (mix(choice) % 6) {
	case 0:
		sink += 3;
		break;
	case 1:
		sink ^= 5;
		break;
	case 2:
		sink *= 7;
		break;
	case 3:
		sink /= 9;
		break;
	case 4:
		sink %= 11;
	}
	sink &= 0xff;
}

__attribute__((noinline)) void descend(int depth)
{
	for (int i = 0; i < 20; i++)
		leaf(i);
	if (depth)
		descend(depth - 1);
	else
		pause();
	leaf(depth);
}

int main(void)
{
	descend(3);
}
