// pending.h: holds the events of unfinished commands, and harvests their times once they are done.
//
// A harvest only asks; it never waits. It runs every few launches, around the program's own waits, and at
// exit.
#pragma once

#include "target/opencl/queues.h"

// Takes over one reference to the event. `fills_host_memory` marks a read that has not happened yet.
void pending_add(struct queue *queue, cl_event event, uint32_t command, bool fills_host_memory);
void pending_harvest(void);
// The thread is about to stand still, so this is nearly free. It leaves alone the commands that may still be
// running. Gives the mark to note if the clFinish succeeds; `queue` may be NULL.
size_t pending_harvest_before_finish(struct queue *queue);
void pending_note_drained(struct queue *queue, size_t mark);
// Just after a wait the device is idle, so a harvest delays it. This one is put off if they grow frequent.
void pending_harvest_after_wait(uint64_t now);
// Whether some command may yet change the host's memory.
bool pending_fills_host_memory(void);
