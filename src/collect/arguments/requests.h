// requests.h: what --args FUNCTION:PARAMETER asks for, and how a value of it is read and shown.
#pragma once

#include "binary/parameters.h"
#include "binary/symbols.h"
#include "wire/arguments.h"

struct argument_request {
	const char *text;
	char *function;        // a glob
	char *parameter;       // without its type
	struct parameter type; // if the user gave one
	bool has_matched;
	struct error *refusal; // why the first function of that name would not do
};

struct error *request_parse(const char *text, struct argument_request *request);
void drop_request(struct argument_request *request);
bool request_matches(const struct argument_request *request, const struct symbol *symbol);
// Whether the compiler made it from another function, whose parameters it may have changed.
bool symbol_is_clone(const struct symbol *symbol);
// The error says why it cannot be read, or which parameters there are.
struct error *request_find(const struct argument_request *request, struct image *image,
			   const struct symbol *symbol, struct parameter *parameter);

union argument_recipe parameter_recipe(const struct parameter *parameter, uint32_t subject);
// Any but a signed integer. The caller frees it.
char *parameter_show(const struct parameter *parameter, const struct argument_key *key);
