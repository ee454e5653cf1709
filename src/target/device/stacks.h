// stacks.h: samples the host stacks behind device calls: Java's in a JVM, else the native one.
//
// Every call is sampled while that costs next to nothing. Beyond that each has a known chance, whose inverse
// is the sample's weight. The first calls for any one name are always sampled.
#pragma once

#include "wire/devices.h"

// Sets the command's `stack` and `weight`, or leaves them 0. Call it on the thread that made the call, with
// no lock held: a JVM may stop the thread here. `now` is any recent time.
void stack_sample(struct command_record *command, uint64_t now);
