// live.h: shows a recording while it runs.
//
// A thread of its own reads each save of the profile as any reader would, so a slow view or terminal holds up
// neither the program nor the recorder. Its CPU time is tare's, and counts towards the budget as the rest
// does.
#pragma once

#include "collect/session.h"

// As session_run(). On a terminal there is a panel; elsewhere, one frame follows another.
struct error *live_run(struct session *session);
