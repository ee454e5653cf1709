#include "binary/embedded_symbols.h"

#include <lzma.h>

#include "base/vec.h"

enum { MOST_BYTES = 256 << 20, STEP_BYTES = 64 << 10 };

void embedded_symbols_open(Elf *elf, struct elf_file *file)
{
	Elf_Scn *section = elf_section_named(elf, ".gnu_debugdata");
	const Elf_Data *packed = section ? elf_rawdata(section, NULL) : NULL;
	if (!packed || !packed->d_buf)
		return;
	lzma_stream stream = { .next_in = packed->d_buf, .avail_in = packed->d_size };
	scoped(vec) VEC(uint8_t) bytes = { 0 };
	lzma_ret status = lzma_stream_decoder(&stream, MOST_BYTES, 0);
	while (status == LZMA_OK && stream.total_out < MOST_BYTES) {
		vec_reserve(&bytes, stream.total_out + STEP_BYTES);
		stream.next_out = bytes.items + stream.total_out;
		stream.avail_out = STEP_BYTES;
		status = lzma_code(&stream, LZMA_FINISH);
	}
	if (status == LZMA_STREAM_END)
		elf_file_adopt(file, take(bytes.items), stream.total_out);
	lzma_end(&stream);
}
