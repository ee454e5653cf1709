// copies.h: finds the functions that a program may copy, and run at another address. A patch is a relative
// jump, which from there would lead nowhere.
//
// Such a function is in a module that asks for executable memory, has its address taken, and refers to
// nothing but other code that could move with it.
#pragma once

#include "patch/code_scan.h"

// Gives them TRAIT_MAY_BE_COPIED. All the module's functions have been read.
void find_copied_functions(struct code_scan *scan);
