#include "target/device/modules.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "target/device/channel.h"
#include "target/device/jvm.h"

static _Atomic uint64_t modules_told; // the loader's count of changes when tare last heard of them
static _Atomic(java_stack_reader *) read_java_stack;
static _Atomic(java_task_reader *) read_java_task;
static _Atomic(void *) libjvm;

static void join_jvm(const char *libjvm_path)
{
	Dl_info own;
	const char *slash = dladdr(&modules_told, &own) ? strrchr(own.dli_fname, '/') : NULL;
	char path[PATH_MAX];
	if (!slash)
		return;
	snprintf(path, sizeof(path), "%.*s/" JVM_LIBRARY, (int)(slash - own.dli_fname), own.dli_fname);
	libjvm = dlopen(libjvm_path, RTLD_LAZY | RTLD_NOLOAD);
	void *agent = libjvm ? dlopen(path, RTLD_NOW) : NULL;
	if (!agent) {
		channel_notice("launches have no Java stacks: %s", dlerror());
		return;
	}
	read_java_task = (java_task_reader *)dlsym(agent, "tare_java_task");
	read_java_stack = (java_stack_reader *)dlsym(agent, "tare_java_stack");
}

// The process may be gone by the time that tare reads a stack, and its /proc entry with it.
static int tell_of_module(struct dl_phdr_info *info, size_t size, void *libjvm_path)
{
	const char *name = info->dlpi_name[0] ? info->dlpi_name : "/proc/self/exe";
	const char *slash = strrchr(name, '/');
	if (slash && !strcmp(slash, "/libjvm.so"))
		snprintf(libjvm_path, PATH_MAX, "%s", name);
	struct stat status;
	char *path = stat(name, &status) ? NULL : realpath(name, NULL);
	for (int i = 0; path && i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		uint64_t start = info->dlpi_addr + segment->p_vaddr;
		struct module_record record = {
			{ RECORD_MODULE }, start, start + segment->p_memsz, info->dlpi_addr, status.st_ino
		};
		channel_send_text(&record.header, sizeof(record), path);
	}
	free(path);
	return 0;
}

static int count_changes(struct dl_phdr_info *info, size_t size, void *changes)
{
	*(uint64_t *)changes = info->dlpi_adds + info->dlpi_subs;
	return 1;
}

void modules_report(void)
{
	uint64_t changes = 0;
	dl_iterate_phdr(count_changes, &changes);
	if (changes == modules_told)
		return;
	char *libjvm_path = calloc(PATH_MAX, 1);
	if (!libjvm_path)
		return;
	dl_iterate_phdr(tell_of_module, libjvm_path);
	modules_told = changes;
	if (libjvm_path[0] && !libjvm)
		join_jvm(libjvm_path);
	free(libjvm_path);
}

size_t modules_read_java_stack(const char **frames, size_t most)
{
	java_stack_reader *read = read_java_stack;
	return read ? read(libjvm, frames, most) : 0;
}

char *modules_read_java_task(uint64_t kernel)
{
	java_task_reader *read = read_java_task;
	return read ? read(kernel) : NULL;
}
