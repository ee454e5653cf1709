// recording.h: a session with no program, for the targets that play the program's part in shared memory.
#pragma once

#include "collect/session_run.h"
#include "fuzz.h"

// Above the kernel's limit: no input may lead tare to somebody else's process.
enum { NOBODY = 1 << 23 };

// Its first process is this one, and its clock stands at ten seconds.
void recording_open(struct session *session);
// The profile must have taken every row.
void drop_recording(struct session *session);

// This process, or one of a few that do not exist.
pid_t take_pid(struct input *input);
// In nanoseconds of CLOCK_MONOTONIC, most often within the run.
uint64_t take_time(struct input *input);
// An executable mapping of SUBJECT, or of a file that is not there.
struct mapping take_mapping(struct input *input);
// Most often within such a mapping.
uint64_t take_address(struct input *input);
