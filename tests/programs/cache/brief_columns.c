// Conflict misses in a loop that is short enough to fall between two windows of the data analysis.
#ifndef ROWS
#define ROWS 32
#endif

_Alignas(4096) volatile double grid[512][512];

int main(void)
{
	for (int i = 0; i < 512; i++)
		for (int j = 0; j < 512; j++)
			(void)grid[i][j];
	for (int i = 0; i < 512; i++)
		for (int j = 0; j < ROWS; j++)
			(void)grid[j][i];
}
