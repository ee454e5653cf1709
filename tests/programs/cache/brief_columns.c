// Conflict misses in a loop that is short enough to fall between two windows of the data analysis.
_Alignas(4096) volatile double grid[512][512];

int main(void)
{
	for (int i = 0; i < 512; i++)
		for (int j = 0; j < 512; j++)
			(void)grid[i][j];
	for (int i = 0; i < 512; i++)
		for (int j = 0; j < 32; j++)
			(void)grid[j][i];
}
