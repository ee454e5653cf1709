// page.h: a profile as one HTML page that needs nothing else. The code in web/ draws it.
#pragma once

#include <stdio.h>

#include "profile/profile.h"

// Within the first 1,000 bytes of every page.
#define PAGE_SIGNATURE "<meta name=\"generator\" content=\"tare "

struct page_subject {
	struct profile *profile;
	const char *name;
};

// With `before`, the page also compares the two.
struct error *page_write(const struct page_subject *subject, const struct page_subject *before, FILE *out);
