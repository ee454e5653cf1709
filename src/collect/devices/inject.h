// inject.h: arranges for tare's libraries to be loaded by the OpenCL loader, the CUDA driver, NVTX and the
// JVM.
//
// Each is loaded by the runtime that it watches, so a program that uses none of them loads nothing.
#pragma once

#include "collect/session.h"
#include "wire/devices.h"

struct injection {
	char *loader_folder; // temporary: it leads to a loader that runs layers
	int loader_fd;
};

// Every runtime loads our library with dlopen, so a program that can neither do that nor run another cannot.
bool may_use_devices(const struct session *session);
// Changes the session's environment and arguments.
void inject(struct injection *injection, struct session *session);
void drop_injection(struct injection *injection);

// The path of one of the libraries, which the caller frees; NULL if it was not built.
char *device_library(const char *name);
