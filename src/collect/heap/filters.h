// filters.h: the instructions that every allocation and every free passes. See wire/heap_sampling.h.
#pragma once

#include "patch/intercept.h"
#include "wire/allocator_call.h"

struct intercept heap_intercept(struct address_range function, union allocator_call call);
