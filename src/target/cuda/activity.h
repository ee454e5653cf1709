// activity.h: the device's side of CUDA work, from CUPTI's buffers of activity records.
#pragma once

#include "target/cuda/cupti.h"

// Tells the user why, if it gives false.
bool activity_enable(void);
// These two leave CUPTI as its next client expects it. The last flush comes between them.
void activity_disable(void);
void activity_restore_clock(void);

// The program is about to allocate managed memory, or to make a graph that the device can launch.
void activity_expect_migrations(void);
void activity_expect_device_graphs(void);
