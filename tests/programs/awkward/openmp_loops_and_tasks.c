// OpenMP loops with a reduction, and recursive tasks that any thread of the team may pick up.
// build: gcc -O2 -g -fopenmp {src} -o {out}
// calls: cell 100000
// calls: tree 1023
#include <stdio.h>
#define FN __attribute__((noipa))
FN long cell(long i)
{
	return i * i % 1000;
}
FN long tree(int depth)
{
	long left, right;
	if (!depth)
		return 1;
#pragma omp task shared(left)
	left = tree(depth - 1);
#pragma omp task shared(right)
	right = tree(depth - 1);
#pragma omp taskwait
	return left + right;
}
int main(void)
{
	long sum = 0, leaves = 0;
	for (int pass = 0; pass < 5; pass++) {
#pragma omp parallel for num_threads(4) schedule(dynamic, 100) reduction(+ : sum)
		for (long i = 0; i < 20000; i++)
			sum += cell(i);
	}
#pragma omp parallel num_threads(4)
#pragma omp single
	leaves = tree(9);
	printf("sum %ld leaves %ld\n", sum, leaves);
	return !(sum == 46150000 && leaves == 512);
}
