// Devices and the JVM: offers every process a channel, and follows those that take one.
#include <sys/mman.h>
#include <sys/param.h>

#include "advice/store.h"
#include "base/log.h"
#include "base/shared_memory.h"
#include "collect/devices/feed.h"
#include "collect/devices/inject.h"
#include "collect/devices/jvm_start.h"
#include "collect/devices/unseen.h"

enum { MOST_ADVICE_ROWS = 4096 };

struct devices {
	struct session *session;
	struct shared_memory memory;
	struct device_directory *directory; // NULL if nothing can be recorded
	uint32_t openings;
	VEC(struct feed) feeds;
	bool has_feed[DEVICE_CHANNELS];
	struct ledger ledger;
	struct map frame_rows;
	findings_t findings; // of feeds that have ended
	struct unseen unseen;
};

static struct error *offer_channels(struct devices *devices)
{
	struct session *session = devices->session;
	if (session->options->pid)
		return error_new("a running program cannot load tare's libraries; start it with tare record");
	if (!may_use_devices(session))
		return error_new("the program seemed unable to load a driver, so tare offered it no channel");
	TRY(shared_memory_create(&devices->memory, "tare-devices", device_ring_offset(DEVICE_CHANNELS),
				 DEVICE_DIRECTORY_SIZE));
	TRY(shared_memory_sign(&devices->memory, 0, DEVICES_LAYOUT));
	devices->directory = devices->memory.base;
	scoped(mem) char *offer = shared_memory_offer(&devices->memory, devices->memory.path);
	environment_set(&session->environment, DEVICES_VARIABLE, offer);
	if (session->options->jit)
		environment_set(&session->environment, JIT_VARIABLE, "1");
	session->follower.always_named = "java";
	session->follower.expects_named = session->mentions.has_java;
	inject(session);
	jvm_add_agent(session);
	return NULL;
}

static struct error *open_devices(struct session *session, void **state)
{
	struct devices *devices = *state = ecalloc(1, sizeof(*devices));
	devices->session = session;
	ledger_init(&devices->ledger, session);
	// This concerns only a program that turns out to use a device.
	devices->unseen = (struct unseen){ .session = session, .no_channels = offer_channels(devices) };
	if (devices->unseen.no_channels)
		LOG("devices", "no channels: %s", error_message(devices->unseen.no_channels));
	return NULL;
}

static void open_feed(struct devices *devices, unsigned index)
{
	struct device_channel *channel = &devices->directory->channels[index];
	pid_t pid = (pid_t)channel->pid;
	enum device_api api = channel->api;
	void *ring = pid > 0 && api < API_COUNT
			     ? shared_memory_map(&devices->memory, (off_t)device_ring_offset(index),
						 DEVICE_RING_SIZE, PROT_READ | PROT_WRITE)
			     : NULL;
	if (!ring)
		return;
	struct feed *feed = vec_push(&devices->feeds, { index, channel, { ring } });
	feed->frames = (struct frames){ devices->session, &devices->frame_rows, pid };
	account_init(&feed->account, &devices->ledger, api, pid);
	devices->has_feed[index] = true;
	LOG("devices", "process %d has opened channel %u for API %d", pid, index, api);
}

static void find_new_feeds(struct devices *devices)
{
	uint32_t openings = devices->directory->openings;
	if (openings == devices->openings)
		return;
	devices->openings = openings;
	for (unsigned i = 0; i < DEVICE_CHANNELS; i++)
		if (!devices->has_feed[i] && devices->directory->channels[i].state == CHANNEL_OPEN)
			open_feed(devices, i);
}

static void conclude_feed(struct devices *devices, struct feed *feed)
{
	account_write(&feed->account);
	if (devices->findings.count < MOST_ADVICE_ROWS)
		account_advise(&feed->account, &devices->findings);
	if (feed->writer_gone && feed->channel->held_since) {
		devices->session->lost_records++;
		session_notice(
			devices->session,
			"process %d ended while CUPTI held records of its last work; totals are too low",
			feed->account.pid);
	}
	if (records_are_damaged(&feed->records)) {
		devices->session->lost_records++;
		session_notice(devices->session,
			       "process %d overwrote its device records; later ones are missing",
			       feed->account.pid);
	}
}

static void free_channel(struct devices *devices, unsigned index)
{
	struct device_channel *channel = &devices->directory->channels[index];
	shared_memory_discard(&devices->memory, (off_t)device_ring_offset(index), DEVICE_RING_SIZE);
	channel->lost = channel->held_since = channel->cost_ns = 0;
	channel->state = CHANNEL_FREE;
	devices->has_feed[index] = false;
}

// The processes run side by side, so the run is charged for the one that lost most.
static void charge(struct devices *devices)
{
	struct session *session = devices->session;
	uint64_t most_ns = 0;
	vec_each (feed, &devices->feeds) {
		uint64_t cost_ns = feed->channel->cost_ns, lost = feed->channel->lost;
		most_ns = MAX(most_ns, cost_ns - feed->cost_ns);
		if (lost > feed->lost) {
			session->lost_records += (uint32_t)(lost - feed->lost);
			session_notice(
				session,
				"device records came faster than they could be read; totals are too low");
		}
		feed->cost_ns = cost_ns;
		feed->lost = lost;
	}
	budget_charge(&session->budget, COST_DEVICES,
		      exactly(MIN(1e-9 * (double)most_ns, session_time(session))));
}

static void share_pauses(struct devices *devices, struct feed *jvm)
{
	vec_each (feed, &devices->feeds)
		if (feed != jvm && feed->account.pid == jvm->account.pid)
			vec_each (pause, &jvm->recent_pauses)
				advisor_observe(feed->account.advisor, pause);
	jvm->recent_pauses.count = 0;
}

// The JVMs are read last, so that no command is known without the pauses before it.
static void read_feeds(struct devices *devices)
{
	vec_each (feed, &devices->feeds)
		if (feed->account.api != API_JVM)
			feed_read(feed);
	vec_each (feed, &devices->feeds) {
		if (feed->account.api == API_JVM) {
			feed_read(feed);
			share_pauses(devices, feed);
		}
		if (feed->started)
			unseen_note_reported(&devices->unseen, feed->account.pid, feed->account.api);
	}
	charge(devices);
}

static void follow_feeds(struct devices *devices, bool last)
{
	find_new_feeds(devices);
	// Only a process that was gone before its ring was read has nothing more to say.
	vec_each (feed, &devices->feeds)
		feed->writer_gone = proc_cpu_seconds(feed->account.pid) == 0;
	read_feeds(devices);
	for (size_t i = devices->feeds.count; i--;) {
		struct feed *feed = &devices->feeds.items[i];
		// The run's last energy readings are taken after this source's last beat.
		bool ended = last || (feed->writer_gone && devices->session->ended_at == 0);
		feed_settle(feed, ended);
		if (!ended)
			continue;
		conclude_feed(devices, feed);
		if (feed->writer_gone)
			free_channel(devices, feed->index);
		drop_feed(feed);
		vec_swap_remove(&devices->feeds, i);
	}
}

static struct error *attach(void *state)
{
	struct devices *devices = state;
	if (devices->session->options->pid)
		vec_each (process, &devices->session->tasks.running)
			unseen_inspect(&devices->unseen, *process);
	return NULL;
}

static void at_exec(void *state, pid_t pid)
{
	const struct devices *devices = state;
	if (devices->directory)
		jvm_add_agent_at_exec(pid);
}

static void task_event(void *state, enum task_event event, struct thread *thread)
{
	struct devices *devices = state;
	if (event == PROCESS_LEAVING)
		unseen_inspect(&devices->unseen, thread->process);
}

static void beat(void *state)
{
	struct devices *devices = state;
	if (devices->directory)
		follow_feeds(devices, false);
	unseen_scan(&devices->unseen);
}

static void write_advice(struct devices *devices)
{
	struct session *session = devices->session;
	scoped(findings) findings_t so_far = { 0 };
	vec_each (feed, &devices->feeds)
		account_advise(&feed->account, &so_far);
	profile_write(session->profile, "DELETE FROM advice");
	findings_store(&devices->findings, session->profile, session->run);
	findings_store(&so_far, session->profile, session->run);
}

static void flush(void *state, bool last)
{
	struct devices *devices = state;
	if (last && devices->directory) {
		follow_feeds(devices, true);
		if (devices->directory->refusals)
			session_notice(
				devices->session,
				"some processes' devices were not recorded: they could not map a channel, or "
				"more than %d were open at once",
				DEVICE_CHANNELS);
	}
	if (last)
		unseen_report(&devices->unseen);
	if (!devices->openings)
		return;
	vec_each (feed, &devices->feeds)
		account_write(&feed->account);
	ledger_write(&devices->ledger, last);
	task_graphs_total(devices->session->profile);
	write_advice(devices);
}

static void close_devices(void *state)
{
	struct devices *devices = state;
	vec_each (feed, &devices->feeds)
		drop_feed(feed);
	vec_free(&devices->feeds);
	drop_findings(&devices->findings);
	drop_map(&devices->frame_rows);
	drop_ledger(&devices->ledger);
	drop_unseen(&devices->unseen);
	shared_memory_destroy(&devices->memory);
	free(devices);
}

const struct source devices_source = {
	.name = "devices",
	.open = open_devices,
	.attach = attach,
	.at_exec = at_exec,
	.task_event = task_event,
	.beat = beat,
	.flush = flush,
	.close = close_devices,
};
