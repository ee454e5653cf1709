// energy.h: what other sources need to share energy out over intervals of the run.
//
// A meter sees its whole package or board, whoever uses it, and its readings are coarse. Every share is an
// estimate.
#pragma once

#include "collect/session.h"

// An interval this far in the past has readings on both sides.
#define ENERGY_DELAY_S 0.3

struct energy;

// Some of the run's meters: a bit for each.
typedef uint64_t meter_set;
#define ALL_METERS UINT64_MAX

struct energy *energy_of(const struct session *session);
// Each gives no meters, and has the profile say why, if there are none. The second starts to read the GPU's.
meter_set energy_host_meters(struct energy *energy);
meter_set energy_gpu_meter(struct energy *energy, const uint8_t uuid[16]);
bool energy_is_measured(const struct energy *energy);
// Joules, or NAN if none of these meters can tell.
double energy_between(const struct energy *energy, meter_set meters, double start, double end);
