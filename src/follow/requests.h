// requests.h: answers the agents. For follow/ only; the lock is held.
#pragma once

#include "follow/follower.h"

// Now, or once what the thread waits for has happened.
void requests_answer(struct follower *follower, struct agent_message message);
// Lets the threads go on whose plans are done, whose event is acknowledged or whose time is up.
void requests_release(struct follower *follower, uint64_t ticket);
// For the log.
const char *request_name(enum request request);
