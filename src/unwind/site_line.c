#include "unwind/site_line.h"

#include "base/text.h"
#include "binary/inlines.h"
#include "binary/lines.h"
#include "profile/sources.h"

bool site_line(struct profile *profile, const struct sampled_site *site, int64_t *file, int *line)
{
	*file = site->file;
	*line = site->line;
	if (!site->code)
		return site->file;
	// The system's debug files are compressed, and take longer to inflate than many programs run.
	struct image *image = site->code->image;
	struct source_line found;
	if ((starts_with(image->path, "/usr/") && !elf_section_named(image->elf, ".debug_info")) ||
	    !image_line_at(image, site->address, &found))
		return false;
	scoped(inline_finder) struct inline_finder finder = { .image = image };
	inline_finder_seek(&finder, site->address);
	if (finder.calls.count && finder.calls.items->file) {
		found.file = finder.calls.items->file;
		found.line = finder.calls.items->line;
	}
	scoped(mem) char *path = source_line_path(&found);
	*file = profile_source_file(profile, path);
	*line = found.line;
	return true;
}
