// pipeline.h: the channel to the translated program, and the threads that simulate what comes through it.
//
// model.threads workers run whenever there is work. One more, the helper, runs only while the program
// waits for room, and so on the core that the program has just left.
// Call these from one thread, which must live until pipeline_finish().
#pragma once

#include "base/error.h"
#include "simulate/task_table.h"
#include "wire/cache_channel.h"

struct pipeline;

struct pipeline_status {
	uint64_t processes, threads, native_execs[CACHE_OBSTACLES];
	uint64_t record_bytes, lost_chunks;
	double translation_s, recovery_s, analysis_s; // CPU time, of all threads, once it has finished.
	double caller_s;                              // The part of it that pipeline_finish() took.
};

// Makes the channel, but no thread yet. The model must outlive the pipeline.
struct error *pipeline_create(const struct model *model, const char *translator, struct pipeline **created);
struct error *pipeline_start(struct pipeline *pipeline);
// Frees what killed processes held, and lists the others. Call it now and then.
known_processes_t pipeline_bury_killed(struct pipeline *pipeline);
// Simulates all that has been submitted, and then nothing until it is resumed. Results stand still meanwhile.
void pipeline_hold(struct pipeline *pipeline);
void pipeline_resume(struct pipeline *pipeline);
// Simulates all that has been recorded and ends the threads. Processes that live on are left to run free.
void pipeline_finish(struct pipeline *pipeline);
void pipeline_destroy(struct pipeline *pipeline);

struct cache_channel *pipeline_channel(struct pipeline *pipeline);
// What leads the translator to the channel. The caller frees it.
char *pipeline_offer(const struct pipeline *pipeline);
int pipeline_channel_fd(const struct pipeline *pipeline);
struct pipeline_status pipeline_status(struct pipeline *pipeline);
const struct states *pipeline_run_states(const struct pipeline *pipeline);

// Images whose counts are final. The caller destroys them.
traced_codes_t pipeline_take_finished(struct pipeline *pipeline);
// The others. They stay valid until the next pipeline_take_finished(), and their counts may still grow.
traced_codes_t pipeline_list_unfinished(struct pipeline *pipeline);
