// die.h: reads DWARF's debugging information entries.
#pragma once

#include <elfutils/libdw.h>
#include <stdint.h>

// An attribute of the entry, or of that which it is an instance of; 0 if it has none.
static inline uint64_t die_number(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number = 0;
	dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number);
	return number;
}
