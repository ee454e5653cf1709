// shape.h: what the schema's declarations say about each table: enough to merge profiles without knowing
// what any table means.
#pragma once

#include "base/vec.h"
#include "profile/profile.h"

struct column_shape {
	char *name;
	struct table_shape *refers_to; // or NULL
	bool in_key;                   // of a table of names
};

struct table_shape {
	char *name;
	VEC(struct column_shape) columns;
	int id;           // the column that numbers its rows, or -1
	bool holds_names; // runs share its rows; else each row belongs to one run
};

// Tables of names come first, each after those that it refers to.
typedef VEC(struct table_shape *) shapes_t;

// Gives a new profile all its tables, and reads them. Fails if one breaks a rule of docs/architecture.md.
struct error *shapes_read(struct profile *profile, shapes_t *shapes);
// NULL if there is none.
struct table_shape *shapes_find(const shapes_t *shapes, const char *name);
void drop_shapes(shapes_t *shapes);
