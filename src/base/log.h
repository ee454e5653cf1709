// log.h: what tare decides and when, for bug reports. TARE_LOG=follow,probes turns topics on, and * all.
#pragma once

#include <stdbool.h>

#include "base/error.h"

bool log_is_on(const char *topic);
void log_line(const char *topic, const char *format, ...) PRINTF_LIKE(2);

// The arguments are worked out only if the topic is on.
#define LOG(topic, ...) (log_is_on(topic) ? log_line(topic, __VA_ARGS__) : (void)0)
