// activity.h: the device's side of CUDA work, from CUPTI's buffers of activity records.
#pragma once

#include "target/cuda/cupti.h"

// Tells the user why, if it gives false.
bool activity_enable(void);
