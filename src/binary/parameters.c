#include "binary/parameters.h"

#include <dwarf.h>

#include "binary/die.h"
#include "binary/inlines.h"

enum { REGISTERS = 6, VECTORS = 8, DWARF_XMM0 = 17, LARGEST_IN_REGISTERS = 16, DEEPEST_POINTER = 2 };

// What the parameters so far have used.
struct convention {
	unsigned registers, vectors, stack_words;
	bool is_lost, is_fortran;
};

// Without typedefs and qualifiers. False for void.
static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;
	return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) &&
	       !dwarf_peel_type(type, type);
}

static bool is_pointer(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);
	return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
	       tag == DW_TAG_rvalue_reference_type;
}

static bool is_number(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_base_type || dwarf_tag(type) == DW_TAG_enumeration_type;
}

static struct parameter value_of(Dwarf_Die *type, uint8_t follows)
{
	Dwarf_Word size = 0, encoding = die_number(type, DW_AT_encoding);
	Dwarf_Die target;
	if (is_pointer(type)) {
		if (follows >= DEEPEST_POINTER || !type_of(type, &target))
			return (struct parameter){ .kind = VALUE_ADDRESS, 8, follows };
		if (die_number(&target, DW_AT_encoding) == DW_ATE_signed_char &&
		    dwarf_tag(type) == DW_TAG_pointer_type)
			return (struct parameter){ .kind = VALUE_TEXT, 8, follows };
		struct parameter pointed = value_of(&target, follows + 1);
		bool is_worth_following = pointed.kind != VALUE_OTHER && pointed.kind != VALUE_ADDRESS;
		return is_worth_following ? pointed : (struct parameter){ .kind = VALUE_ADDRESS, 8, follows };
	}
	if (!is_number(type) || dwarf_aggregate_size(type, &size) || !size || size > 8 || size & (size - 1) ||
	    encoding == DW_ATE_complex_float || (encoding == DW_ATE_float && size < sizeof(float)))
		return (struct parameter){ .follows = follows };
	bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char || !encoding;
	return (struct parameter){ .kind = encoding == DW_ATE_float ? VALUE_FLOATING
					   : is_signed              ? VALUE_SIGNED
								    : VALUE_UNSIGNED,
				   size,
				   follows };
}

static void place_next(struct convention *used, struct parameter *parameter)
{
	bool is_floating = parameter->kind == VALUE_FLOATING && !parameter->follows;
	unsigned *count = is_floating ? &used->vectors : &used->registers;
	bool has_register = *count < (is_floating ? VECTORS : REGISTERS);
	parameter->how = used->is_lost   ? PASSED_UNKNOWN
			 : !has_register ? PASSED_ON_STACK
			 : is_floating   ? PASSED_IN_VECTOR
					 : PASSED_IN_REGISTER;
	parameter->index = has_register ? (*count)++ : used->stack_words++;
}

void parameter_place_plainly(struct parameter *parameter, unsigned earlier)
{
	struct convention used = { 0 };
	for (unsigned i = 0; i <= earlier; i++)
		place_next(&used, parameter);
}

// How it is found at the function's first instruction, if that takes one operation; else zeros.
static Dwarf_Op location_of(Dwarf_Die *die, uint64_t address)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;
	bool is_known = dwarf_attr(die, DW_AT_location, &attribute) &&
			dwarf_getlocation_addr(&attribute, address, &ops, &count, 1) == 1;
	return is_known && count == 1 ? *ops : (Dwarf_Op){ 0 };
}

static struct parameter describe(Dwarf_Die *die, uint64_t address, struct convention *used)
{
	static const uint8_t registers[REGISTERS] = { 5, 4, 1, 2, 8, 9 };
	Dwarf_Op location = location_of(die, address);
	unsigned holder = location.atom - DW_OP_reg0,
		 pointer = location.number ? ~0U : location.atom - (unsigned)DW_OP_breg0;
	unsigned index = 0;
	while (index < REGISTERS && holder != registers[index] && pointer != registers[index])
		index++;
	// Fortran passes by reference, which DWARF shows only in how a parameter is found.
	bool is_referred_to = index < REGISTERS ? pointer == registers[index]
						: used->is_fortran && holder > DW_OP_reg31 - DW_OP_reg0 &&
							  location.atom != DW_OP_fbreg;
	Dwarf_Die type;
	struct parameter parameter =
		type_of(die, &type) ? value_of(&type, is_referred_to) : (struct parameter){ 0 };
	parameter.name = dwarf_diename(die);
	// How a structure is passed depends on more than DWARF is sure to tell.
	used->is_lost |= parameter.kind == VALUE_OTHER && !is_referred_to;
	place_next(used, &parameter);
	// Optimised code says where it is, whatever the convention.
	if (index < REGISTERS || holder - DWARF_XMM0 < VECTORS) {
		parameter.how = index < REGISTERS ? PASSED_IN_REGISTER : PASSED_IN_VECTOR;
		parameter.index = index < REGISTERS ? index : holder - DWARF_XMM0;
	}
	return parameter;
}

// A large result goes where a hidden first parameter points; in C++, so may a small one.
static struct convention start_convention(Dwarf_Die *function, int language)
{
	bool is_c = language == DW_LANG_C89 || language == DW_LANG_C99 || language == DW_LANG_C11 ||
		    language == DW_LANG_C;
	struct convention used = { .is_lost = language == DW_LANG_Go || language == DW_LANG_Rust ||
					      die_number(function, DW_AT_calling_convention) > DW_CC_program,
				   .is_fortran =
					   language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
					   language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
					   language == DW_LANG_Fortran08 };
	Dwarf_Die type;
	Dwarf_Word size = 0;
	if (!type_of(function, &type) || is_pointer(&type) || is_number(&type))
		return used;
	used.is_lost |= !is_c || dwarf_aggregate_size(&type, &size);
	used.registers = size > LARGEST_IN_REGISTERS;
	return used;
}

// An instance of a function that was also inlined may list its parameters in any order, or not at all.
static Dwarf_Die instance_of(Dwarf_Die *function, Dwarf_Die *declared)
{
	Dwarf_Die child, origin;
	Dwarf_Attribute attribute;
	for (int missing = dwarf_child(function, &child); !missing; missing = dwarf_siblingof(&child, &child))
		if (dwarf_formref_die(dwarf_attr(&child, DW_AT_abstract_origin, &attribute), &origin) &&
		    origin.addr == declared->addr)
			return child;
	return *declared;
}

bool image_parameters(struct image *image, uint64_t address, bool is_clone, parameters_t *parameters)
{
	scoped(inline_finder) struct inline_finder finder = { .image = image };
	Dwarf_Die function, unit, declaration, child;
	if (!inline_finder_function(&finder, address, &function))
		return false;
	Dwarf_Attribute attribute;
	if (!dwarf_formref_die(dwarf_attr(&function, DW_AT_abstract_origin, &attribute), &declaration))
		declaration = function;
	struct convention used =
		start_convention(&function, dwarf_srclang(dwarf_diecu(&declaration, &unit, NULL, NULL)));
	used.is_lost |= is_clone;
	for (int missing = dwarf_child(&declaration, &child); !missing;
	     missing = dwarf_siblingof(&child, &child))
		if (dwarf_tag(&child) == DW_TAG_formal_parameter) {
			Dwarf_Die instance = instance_of(&function, &child);
			vec_push(parameters, describe(&instance, address, &used));
		} else {
			used.is_lost |= dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack;
		}
	return true;
}
