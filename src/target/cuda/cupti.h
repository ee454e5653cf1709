// cupti.h: NVIDIA's tracing library, found at run time.
#pragma once

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>

#include "target/device/channel.h"

#define EACH_CUPTI_FUNCTION(X)                                                                               \
	X(GetVersion)                                                                                        \
	X(GetResultString)                                                                                   \
	X(Subscribe)                                                                                         \
	X(Unsubscribe)                                                                                       \
	X(EnableCallback)                                                                                    \
	X(GetCallbackName)                                                                                   \
	X(ActivityRegisterTimestampCallback)                                                                 \
	X(ActivityRegisterCallbacks)                                                                         \
	X(ActivityEnable)                                                                                    \
	X(ActivityGetNextRecord)                                                                             \
	X(ActivityGetNumDroppedRecords)                                                                      \
	X(ActivityFlushAll)

// Tracing can go on without these.
#define EACH_OPTIONAL_FUNCTION(X)                                                                            \
	X(ActivityDisable)                                                                                   \
	X(ActivityConfigureUnifiedMemoryCounter)

#define DECLARE_FUNCTION(name) __typeof__(cupti##name) *name;

extern struct cupti {
	EACH_CUPTI_FUNCTION(DECLARE_FUNCTION)
	EACH_OPTIONAL_FUNCTION(DECLARE_FUNCTION)
	CUptiResult (*ActivityEnableDeviceGraph)(uint8_t enable); // likewise, and not in older headers
	uint32_t version;
} cupti;

// How every notice of a failed start begins.
#define NOT_RECORDED "CUDA was used, but nothing of it was recorded: "

// Each tells the user why, if it fails. This one gives the library's handle.
void *load_cupti(void);
bool succeeded(CUptiResult result, const char *doing);
