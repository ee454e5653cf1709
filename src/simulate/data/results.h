// results.h: writes the data analysis's tables.
#pragma once

#include "simulate/analysis.h"

void data_results_save(const struct saving *saving);
