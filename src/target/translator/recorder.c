#include "target/translator/recorder.h"

#include "target/translator/channel.h"
#include "target/translator/counters.h"
#include "target/translator/image.h"
#include "target/translator/rseq.h"
#include "target/translator/threads.h"

bool recorder_new_image(void)
{
	if (!image_renew())
		return false;
	if (options.counts_only)
		counters_new_image();
	return true;
}

static uint32_t take_chunk(void)
{
	if (!tare_attends(&channel->header))
		return 0;
	return image_id ? cache_chunk_take(channel) : 0;
}

static void start_bank(struct thread *thread)
{
	enum { POLLS_IN_A_TURN = 1 << 16 }; // If they count down: see emit_poll().
	thread->records = counters_take(thread, thread->process->is_instrumented && thread->is_collecting);
	thread->context.cursor = thread->records;
	atomic_store(&thread->context.minus_limit, POLLS_IN_A_TURN);
}

static void start_chunk(struct thread *thread)
{
	bool is_instrumented = thread->process->is_instrumented;
	bool is_wanted = is_instrumented || options.follows_data;
	thread->chunk = is_wanted ? take_chunk() : 0;
	thread->loses_records = is_wanted && !thread->chunk;
	thread->records = thread->chunk ? channel->records[thread->chunk] : thread->discard;
	thread->context.cursor = thread->records;
	size_t room = thread->chunk ? CACHE_CHUNK_FILL : sizeof(thread->discard) / 2;
	atomic_store(&thread->context.minus_limit, -((uint64_t)thread->records + room));
	if (thread->chunk)
		channel->chunks[thread->chunk].origin = (struct cache_origin){
			.thread = thread->id,
			.process = thread->process->id,
			.image = image_id,
			.flags = !is_instrumented         ? CACHE_UNCOUNTED | CACHE_UNSIMULATED
				 : !thread->is_collecting ? CACHE_UNCOUNTED
							  : 0,
			.fs_base = thread->fs_base,
			.gs_base = thread->context.gs_base,
		};
}

void recorder_start(struct thread *thread)
{
	if (atomic_load_explicit(&thread->recording, memory_order_relaxed))
		return;
	channel_lend_core_while_behind();
	threads_join_recorders(thread);
	if (options.counts_only)
		start_bank(thread);
	else
		start_chunk(thread);
}

void recorder_make_room(struct thread *thread)
{
	if ((uint64_t)thread->context.cursor >= -atomic_load(&thread->context.minus_limit))
		recorder_stop(thread);
	recorder_start(thread);
}

void recorder_toggle(struct thread *thread)
{
	recorder_stop(thread);
	thread->is_collecting = !thread->is_collecting;
}

void recorder_publish(struct thread *thread)
{
	uint32_t used = (uint32_t)(thread->context.cursor - thread->records) * sizeof(uint64_t);
	if (atomic_load_explicit(&thread->recording, memory_order_relaxed) && thread->chunk)
		atomic_store_explicit(&channel->chunks[thread->chunk].used, used, memory_order_release);
}

void recorder_stop(struct thread *thread)
{
	if (!atomic_load_explicit(&thread->recording, memory_order_relaxed))
		return;
	rseq_release(thread);
	counters_release(thread);
	bool has_records = thread->context.cursor != thread->records;
	recorder_publish(thread);
	if (thread->chunk && has_records)
		channel_submit(thread->chunk);
	else if (thread->chunk)
		cache_chunk_free(channel, thread->chunk);
	else if (has_records && thread->loses_records && tare_attends(&channel->header))
		atomic_fetch_add(&channel->lost_chunks, 1);
	atomic_store_explicit(&thread->recording, false, memory_order_release);
}

void recorder_announce(struct cache_origin origin)
{
	uint32_t chunk = take_chunk();
	if (!chunk)
		return;
	origin.image = image_id;
	channel->chunks[chunk].origin = origin;
	channel_submit(chunk);
}

void recorder_announce_self(struct thread *thread, uint32_t replaces)
{
	recorder_announce((struct cache_origin){ .thread = thread->id,
						 .process = thread->process->id,
						 .replaces = replaces,
						 .pid = (int32_t)pid_for_tare(&channel_file) });
}

void recorder_end_process(struct thread *thread)
{
	recorder_stop(thread);
	if (atomic_load(&thread->process->threads) > 1)
		threads_pause(thread->process);
	recorder_announce((struct cache_origin){
		.thread = thread->id, .process = thread->process->id, .flags = CACHE_PROCESS_ENDS });
}
