// filters.h: the instructions that let the calls of a gap pass the handler by. See struct pace.
#pragma once

#include "patch/intercept.h"

void emit_value_filter(struct filter *filter, uint32_t recipe);
// Not for a plan of FFTW's, whose sizes only the handler knows.
void emit_shape_filter(struct filter *filter, uint32_t detail);
