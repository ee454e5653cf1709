// devices.h: how the OpenCL, CUDA and JVM libraries in a program tell tare what happened.
//
// One shared file holds a directory of channels and, after it, a ring for each. A library claims a channel
// for its process; tare frees it when the process is gone.
//
// A record takes as many of the ring's pieces as it needs. It may follow another within a piece, and zeros
// fill the rest of the last. So a channel has one writer at a time, which never waits for room: it counts
// what it drops.
//
// Trust: the reader checks every size and id.
// Times are nanoseconds of CLOCK_MONOTONIC. Ids belong to one channel, and 0 means none.
#pragma once

#include <stdalign.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "wire/handshake.h"
#include "wire/ring.h"

#define OPENCL_LIBRARY "libtare-opencl.so"
#define CUDA_LIBRARY "libtare-cuda.so"
#define JVM_LIBRARY "libtare-jvm.so"

#define DEVICES_VARIABLE "TARE_DEVICES" // see handshake.h
#define JIT_VARIABLE "TARE_JIT"         // set if a JVM is to tell of what it compiles
#define OPENCL_LAYERS_VARIABLE "OPENCL_LAYERS"
#define OPENCL_DRIVERS_VARIABLE "OCL_ICD_FILENAMES" // that are loaded besides the installed ones

enum {
	DEVICE_CHANNELS = 512,
	DEVICE_DIRECTORY_SIZE = 256 << 10,
	DEVICE_PIECES = 1 << 19,
	PIECE_SIZE = 120,
	LONGEST_RECORD = 8192,
	MOST_NAMES = 1 << 16,
	MOST_STACKS = 1 << 14,
	DEEPEST_STACK = 128,
};

enum device_api { API_OPENCL, API_CUDA, API_JVM, API_COUNT };
enum channel_state { CHANNEL_FREE, CHANNEL_CLAIMED, CHANNEL_OPEN };

struct device_channel {
	alignas(64) _Atomic uint32_t state;
	uint32_t pid, api;
	_Atomic uint64_t lost;
	_Atomic uint64_t held_since; // commands from this time on may be yet to come; 0 if none is held back
	_Atomic uint64_t cost_ns;    // what measuring has added to the process's threads
};

struct device_directory {
	struct shared_header header;
	_Atomic uint32_t openings; // changes whenever a channel opens
	_Atomic uint32_t refusals; // libraries that found no free channel
	struct device_channel channels[DEVICE_CHANNELS];
};

_Static_assert(sizeof(struct device_directory) <= DEVICE_DIRECTORY_SIZE, "the directory must fit");

struct device_piece {
	char bytes[PIECE_SIZE];
};

typedef RING_OF(struct device_piece, DEVICE_PIECES) device_ring_t;

enum { DEVICE_RING_SIZE = (sizeof(device_ring_t) + 4095) / 4096 * 4096 };

static inline uint64_t device_ring_offset(unsigned channel)
{
	return DEVICE_DIRECTORY_SIZE + (uint64_t)channel * DEVICE_RING_SIZE;
}

// Sends whole records. With enough room it fails only if the ring has been overwritten.
static inline bool device_ring_write(device_ring_t *ring, const void *records, size_t size)
{
	for (size_t sent = 0; sent < size;) {
		struct ring_claim claim;
		if (!ring_reserve(ring_at(ring), &claim))
			return false;
		if (size - sent >= PIECE_SIZE)
			memcpy(claim.record, (const char *)records + sent, PIECE_SIZE);
		else
			memcpy(memset(claim.record, 0, PIECE_SIZE), (const char *)records + sent,
			       size - sent);
		if (ring_commit(&claim))
			sent += PIECE_SIZE;
	}
	return true;
}

enum record_type {
	RECORD_NAME = 1,
	RECORD_NOTICE,
	RECORD_DEVICE,
	RECORD_MODULE,
	RECORD_STACK,
	RECORD_COMMAND,
	RECORD_TIMING,
	RECORD_METHOD,
	RECORD_STARTED, // a bare header: its runtime has started the library, which now answers for its API
};

struct record_header {
	uint16_t type;
	uint16_t size; // with what trails the record; a multiple of 8
	uint32_t id;   // of the name, device or stack that it defines, or of the command that it times
};

// RECORD_NAME and RECORD_NOTICE are a header and then text.

struct device_record {
	struct record_header header;
	uint32_t name;
	uint32_t is_host; // the device is the CPU
	uint8_t uuid[16]; // zero if unknown
};

// Executable code that later stacks may point into. Its path trails.
struct module_record {
	struct record_header header;
	uint64_t start, end, bias, inode;
};

// A Java method's name is as java/util/HashMap;put;HashMap.java, where the file may be missing.

// Its frames trail, innermost first, as uint64_t: name ids for Java, else return addresses.
struct stack_record {
	struct record_header header;
	uint32_t is_java, depth;
	uint64_t time;
};

// A method was compiled. Its name trails.
struct method_record {
	struct record_header header;
	uint64_t time, code_bytes;
};

enum command_kind {
	COMMAND_KERNEL,
	COMMAND_TRANSFER,
	COMMAND_WAIT,
	COMMAND_BUILD,
	COMMAND_ALLOCATION,
	COMMAND_REGION,
	COMMAND_PAUSE,
	COMMAND_FREE,
	COMMAND_KINDS,
};

enum direction { TO_DEVICE, FROM_DEVICE, ON_DEVICE, DIRECTIONS };
enum build_stage { STAGE_BUILD, STAGE_COMPILE, STAGE_LINK, STAGE_LOAD, STAGE_JIT, BUILD_STAGES };

enum command_flag {
	AWAITS_TIMING = 1,  // a timing record follows, unless the process dies first
	BLOCKING = 2,       // the call returned only when the work was done
	READ_ONLY = 4,      // kernels cannot write to the buffer
	MAPPING = 8,        // the host uses the buffer in place, so it may be that nothing moved
	REPLAYED = 16,      // part of a graph, which one call launches whole
	BY_ADDRESS = 32,    // transfers name this allocation by any address in it
	UNASKED = 64,       // the driver moved managed memory by itself
	FIRST_LAUNCH = 128, // of this kernel object
};

// What is known of the bytes that a transfer moved. Unequal values prove a difference.
struct fingerprint {
	uint64_t glance; // of a few places; 0 if the bytes could not be read
	uint64_t digest; // of all of them; 0 if that was too dear
};

// Anything that took time. Commands are numbered from 1 in the order of the ring.
struct command_record {
	struct record_header header;
	uint8_t kind;
	uint8_t detail; // a direction or a build stage
	uint16_t flags;
	uint32_t tid;
	uint32_t name, call; // name ids: of the kernel, program or region, and of the host function
	uint32_t device, queue;
	uint32_t stack, weight;    // the stack stands for `weight` calls
	uint64_t called, returned; // 0 if the call is unknown
	uint64_t start, end;       // 0 if unknown so far
	union {
		struct {
			uint64_t global[3];
			uint32_t local[3];
			uint32_t task; // the name id of TornadoVM's task that it runs
		} kernel;
		struct {
			uint64_t bytes;
			uint64_t buffer; // its handle, or any address in it
			uint64_t offset;
			uint32_t more_copies; // of a batch that is reported as one
			struct fingerprint contents;
		} memory;
		uint64_t program; // of a build: a hash of the source and options; 0 if unknown
	};
};

_Static_assert(sizeof(struct command_record) == PIECE_SIZE, "the commonest record is one piece");

// On the device's own clock; 0 where it is not known.
struct timing_record {
	struct record_header header;
	uint64_t queued, start, end;
};
