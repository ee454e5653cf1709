// client_request.h: the requests that programs make of Callgrind and Cachegrind.
//
// A request is a run of instructions that does nothing on a processor, and leaves its default answer in rdx.
#pragma once

#include "target/translator/thread.h"

void client_request_serve(struct thread *thread);
