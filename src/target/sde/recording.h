// recording.h: tare's copy of a recorder.
//
// Values are copied as they arrive, so they outlive a crash. Past SDE_KEPT_VALUES the copy keeps every
// second value, then every fourth, and so on: it stays small and costs less the longer a run is.
//
// Threads: attaching and settling take the recorder's lock; the rest need it held.
#pragma once

#include "target/sde/recorder.h"

// Starts publishing the count, and the values if `wanted`, from the next value on.
void sde_recording_attach(struct recorder *recorder, struct sde_entry *entry, bool wanted);
void sde_recording_detach(struct recorder *recorder);
// After the recorder has been emptied.
void sde_recording_restart(struct recorder *recorder);
// After the value at `due` has been appended.
void sde_recording_catch_up(struct recorder *recorder);

// Publishes the last value and the exact quartiles. Only at a safe point.
void sde_recording_settle(struct recorder *recorder);
