// build: gcc -O2 -g {src} -o {out} -lopenblas -lfftw3
// Known calls of BLAS, LAPACK and FFTW. With an argument, also of 8,000 different shapes.
#include <cblas.h>
#include <fftw3.h>
#include <stdio.h>
#include <stdlib.h>

void dgemm_(const char *, const char *, int *, int *, int *, double *, double *, int *, double *, int *,
	    double *, double *, int *);
void dgeqrf_(int *, int *, double *, int *, double *, double *, int *, int *);

int main(int argc, char **argv)
{
	double *a = calloc(250000, 8), *b = calloc(250000, 8), *c = calloc(250000, 8), one = 1;
	for (int i = 0; i < 250000; i++)
		a[i] = b[i] = i * 7919 % 101;
	int m = 3, n = 4, k = 5, info;
	for (int i = 0; i < 200000; i++)
		dgemm_("N", "N", &m, &n, &k, &one, a, &m, b, &k, &one, c, &m);
	for (int i = 0; i < 2; i++)
		cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, 200, 300, 100, 1, a, 100, b, 100, 1, c,
			    300);
	printf("%g %g\n", c[7], cblas_ddot(1000, a, 1, b, 1));
	cblas_ztrmm(CblasColMajor, CblasRight, CblasUpper, CblasNoTrans, CblasUnit, 10, 20,
		    (double[]){ 1, 0 }, a, 20, c, 10);
	for (int i = 0; argc > 1 && i < 8000; i++)
		cblas_dsyrk(CblasColMajor, CblasUpper, CblasNoTrans, 1 + i % 40, 1 + i / 40, 1, a, 40, 0, c,
			    40);

	m = 300, n = 200;
	dgeqrf_(&m, &n, a, &m, b, c, &(int){ -1 }, &info);
	dgeqrf_(&m, &n, a, &m, b, c, &(int){ 250000 }, &info);

	fftw_plan plane = fftw_plan_dft_2d(16, 32, (void *)b, (void *)c, FFTW_FORWARD, FFTW_ESTIMATE);
	fftw_plan real = fftw_plan_guru64_dft_r2c(1, &(fftw_iodim64){ 64, 1, 1 }, 1,
						  &(fftw_iodim64){ 5, 64, 64 }, b, (void *)c, FFTW_ESTIMATE);
	for (int i = 0; i < 7; i++)
		fftw_execute(plane);
	fftw_execute_dft_r2c(real, b, (void *)c);
	printf("%g %g\n", a[0], c[0]);
}
