// inline_reader.h: looks inlined calls up on a thread of its own, since a large module's DWARF takes longer
// to read than samples or an exiting program can wait.
//
// It opens each module's file again, so it shares nothing with its owner, who can leave at any moment.
#pragma once

#include "binary/inlines.h"

struct inline_reader;

struct inline_question {
	void *subject;
	struct private_image *image;
	uint64_t address;
	inlined_calls_t calls; // the answer; its strings live as long as the reader
};

typedef VEC(struct inline_question) inline_questions_t;

struct inline_reader *inline_reader_start(void);
void inline_reader_ask(struct inline_reader *reader, const struct image *image, uint64_t address,
		       void *subject);
// For each second of work it then rests so many, which keeps it within the budget on busy cores.
void inline_reader_pace(struct inline_reader *reader, double rest);
// The new answers, after at most `patience` seconds of waiting for all. The caller frees their `calls`.
inline_questions_t inline_reader_answers(struct inline_reader *reader, double patience);
// Does not wait.
void inline_reader_abandon(struct inline_reader *reader);
