// unseen.h: the CPU time that no sample saw gets rows of its own, so that shares are shares of the whole.
#pragma once

#include "collect/samples/governor.h"

// Once, when every thread has ended.
void unseen_write(struct governor *governor);
