// Regions of two threads that sleep, so that their times do not depend on the machine. It prints what they
// computed.
#include <execinfo.h>
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

#define TEN(x) x(0) x(1) x(2) x(3) x(4) x(5) x(6) x(7) x(8) x(9)
#define DECLARE(n) long a##n = n, b##n = 10 + n, c##n = 100 + n;
#define ADD(n) a##n += b##n++ * ++c##n;
#define SHOW(n) printf("%ld ", a##n + b##n + c##n);

int main(void)
{
	omp_set_num_threads(2);
	usleep(200000);
	for (int i = 0; i < 2; i++) {
#pragma omp parallel // uneven
		usleep(omp_get_thread_num() ? 150000 : 50000);
	}
#pragma omp parallel // barriers
	for (int turn = 0; turn < 2; turn++) {
		usleep(omp_get_thread_num() == turn ? 150000 : 0);
#pragma omp barrier
	}
#pragma omp parallel // critical
#pragma omp critical
	usleep(150000);
	long sum = 0;
#pragma omp parallel reduction(task, + : sum) // tasks
#pragma omp single
	for (int i = 0; i < 4; i++)
#pragma omp task in_reduction(+ : sum)
		sum += i;
	for (int i = 0; i < 300; i++) {
#pragma omp parallel for schedule(dynamic, 2) num_threads(1) // short
		for (int j = 0; j < 8; j++)
			sum += j;
	}
	TEN(DECLARE)
	void *frames[64];
#pragma omp parallel // captures
#pragma omp master
	{
		TEN(ADD)
		sum += 1000000 * backtrace(frames, 64);
	}
	TEN(SHOW)
	printf("%ld\n", sum);
}
