// energy.h: the run's meters, and the energy of any interval. The energy source keeps them up to date; any
// source may ask them, through session->energy.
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

// With the CPU's meters, if they can be read.
struct energy *energy_create(struct session *session);
// Takes the readings for time 0.
void energy_start(struct energy *energy);
// Reads the meters that are due.
void energy_read(struct energy *energy);
// Brings the profile's totals and series up to date.
void energy_write(struct energy *energy);
void energy_destroy(struct energy *energy);

// Each gives no meters, and has the profile say why, if there are none. The second starts to read the GPU's.
meter_set energy_host_meters(struct energy *energy);
meter_set energy_gpu_meter(struct energy *energy, const uint8_t uuid[16]);
bool energy_is_measured(const struct energy *energy);
// Joules, or NAN if none of these meters can tell.
double energy_between(const struct energy *energy, meter_set meters, double start, double end);
