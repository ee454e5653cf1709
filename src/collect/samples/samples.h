// samples.h: what other sources need of sampling.
#pragma once

#include "collect/session.h"

// Reads what the sampler has recorded so far, which adds the threads and processes that have started to the
// session's tasks. Does nothing if the run is not sampled.
void samples_catch_up(struct session *session);
