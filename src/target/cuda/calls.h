// calls.h: the host's side of CUDA work, from CUPTI's callbacks on the calling thread.
//
// Waits and module loads are reported at once. Other calls go to pending.h.
#pragma once

#include "target/cuda/cupti.h"

void calls_observe(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *details);
void calls_enable(CUpti_SubscriberHandle subscriber);
