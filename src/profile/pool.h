// pool.h: adds up the functions, lines and stacks of a job's ranks, so that they no longer grow with their
// number.
//
// The sums go to one run of kind 'pool'. Each rank keeps its other rows, those of MPI among them, but no
// timeline. Pooling the parts of a job and then the whole gives what pooling the whole does.
#pragma once

#include "profile/profile.h"

// The `kept` ranks that spent the most time outside MPI stay whole.
struct error *profile_pool_ranks(struct profile *profile, long kept);
