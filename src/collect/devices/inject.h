// inject.h: arranges for tare's libraries to be loaded by the OpenCL loader, the CUDA driver and NVTX.
//
// Each is loaded by the runtime that it watches, so a program that uses none of them loads nothing.
#pragma once

#include "collect/session.h"
#include "wire/devices.h"

// Every runtime loads our library with dlopen, so a program that can neither do that nor run another cannot.
bool may_use_devices(const struct session *session);
// Changes the session's environment.
void inject(struct session *session);

// The path of one of the libraries, which the caller frees; NULL if it was not built.
char *device_library(const char *name);
