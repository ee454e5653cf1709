// frames.h: turns one process's stacks into rows of the profile's tree of frames.
#pragma once

#include "collect/session.h"
#include "wire/devices.h"

struct code_range {
	struct module_record record;
	char *path;
};

// Start with the first three set.
struct frames {
	struct session *session;
	struct map *rows; // the run's frames, by parent and function
	pid_t pid;
	VEC(struct code_range) code;
};

void frames_add_module(struct frames *frames, const struct module_record *record, const char *path);
// Each takes a stack from the inside out, and gives the innermost frame's row, or 0.
int64_t frames_native(struct frames *frames, const uint64_t *return_addresses, size_t depth);
int64_t frames_java(struct frames *frames, const char *const *methods, size_t depth);
void drop_frames(struct frames *frames);

// The row that CPU samples of the method have too.
int64_t frames_java_function(struct session *session, const char *method);
