#include "recording.h"

#include <math.h>
#include <sys/stat.h>

#include "profile/names.h"

enum { ORIGIN_S = 1, LENGTH_S = 10, CODE_AT = 0x401000, CODE_OFFSET = 0x1000, CODE_SIZE = 0x300 };

void recording_open(struct session *session)
{
	static const struct record_options options = { .budget = NAN, .max_cost = NAN, .sample_hz = NAN };
	*session = (struct session){
		.options = &options, .show_notice = ignore_notice, .origin = ORIGIN_S, .ended_at = LENGTH_S
	};
	expect_success(profile_create(&session->profile));
	session->run = profile_add_run(session->profile, "record", "fuzz");
	session->tasks = (struct tasks){ .profile = session->profile, .run = session->run };
	session->modules = (struct modules){ .profile = session->profile };
	unwinder_init(&session->unwinder, &session->modules, 0);
	session->unwinder.stacks.inlining.profile = session->profile;
	budget_init(&session->budget, DEFAULT_BUDGET, INFINITY);
	session->root = tasks_add_process(&session->tasks, getpid(), NULL, 0);
}

void drop_recording(struct session *session)
{
	expect_success(profile_commit(session->profile));
	drop_session(session);
}

pid_t take_pid(struct input *input)
{
	uint32_t choice = take_below(input, 6);
	return choice < 3 ? getpid() : NOBODY + (pid_t)choice;
}

uint64_t take_time(struct input *input)
{
	return take_below(input, 8) ? 1000000 * (1000ULL * ORIGIN_S + take_below(input, 1000 * LENGTH_S))
				    : take_number(input);
}

struct mapping take_mapping(struct input *input)
{
	struct stat file;
	expect(!stat(SUBJECT, &file));
	struct mapping mapping = { .start = CODE_AT,
				   .end = CODE_AT + CODE_SIZE,
				   .offset = CODE_OFFSET,
				   .inode = file.st_ino,
				   .device = file.st_dev,
				   .executable = true,
				   .path = take_below(input, 8) ? SUBJECT : SUBJECT ".missing" };
	uint64_t *fields[] = { &mapping.start, &mapping.end, &mapping.offset };
	while (take_below(input, 4) == 1)
		*fields[take_below(input, COUNT_OF(fields))] = take_number(input);
	return mapping;
}

uint64_t take_address(struct input *input)
{
	return take_below(input, 8) ? CODE_AT + take_below(input, CODE_SIZE) : take_number(input);
}
