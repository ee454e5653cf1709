// student.h: Student's t distribution.
#pragma once

#include <stddef.h>

// The value that |T| exceeds with this probability. `freedom` is at least 1.
double student_critical(double probability, size_t freedom);
