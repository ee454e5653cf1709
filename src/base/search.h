// search.h: binary search in anything that has an index.
#pragma once

#include <stddef.h>

// How many of the `count` indices `i` satisfy the condition, given that those come first.
#define COUNT_LEADING(i, count, condition)                                                                   \
	({                                                                                                   \
		size_t low_ = 0, high_ = (count);                                                            \
		while (low_ < high_) {                                                                       \
			size_t i = (low_ + high_) / 2;                                                       \
			if (condition)                                                                       \
				low_ = i + 1;                                                                \
			else                                                                                 \
				high_ = i;                                                                   \
		}                                                                                            \
		low_;                                                                                        \
	})
