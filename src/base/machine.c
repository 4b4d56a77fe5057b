#include "zarrfs/base/machine.h"

#include <pwd.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include "zarrfs/base/util.h"

/* The limit that a control group's folder sets, or UINT64_MAX. */
typedef uint64_t ReadLimit(const char *folder);

static uint64_t number_in(const char *folder, const char *file, unsigned position)
{
	g_autofree char *path = g_build_filename(folder, file, NULL), *text = NULL;
	g_auto(GStrv) words =
	        g_strsplit(g_file_get_contents(path, &text, NULL, NULL) ? text : "", " ", -1);

	return position < g_strv_length(words) && g_ascii_isdigit(*words[position])
	               ? g_ascii_strtoull(words[position], NULL, 10)
	               : UINT64_MAX;
}

/* Each of these reads the files of version 2, and those of version 1. */
static uint64_t memory_limit(const char *folder)
{
	return MIN(number_in(folder, "memory.max", 0),
	           number_in(folder, "memory.limit_in_bytes", 0));
}

static uint64_t core_limit(const char *folder)
{
	uint64_t quota =
	        MIN(number_in(folder, "cpu.max", 0), number_in(folder, "cpu.cfs_quota_us", 0));
	uint64_t period =
	        MIN(number_in(folder, "cpu.max", 1), number_in(folder, "cpu.cfs_period_us", 0));

	return quota == UINT64_MAX ? quota : zf_div_up(quota, MAX(period, 1));
}

static uint64_t thread_limit(const char *folder)
{
	return number_in(folder, "pids.max", 0);
}

/* Batch systems set theirs on an ancestor. */
static uint64_t tightest_limit(const char *hierarchy, char *group, ReadLimit *read)
{
	uint64_t limit = UINT64_MAX;

	for (char *slash = group + strlen(group); slash; slash = strrchr(group, '/')) {
		*slash = '\0';

		g_autofree char *folder =
		        g_build_filename("/sys/fs/cgroup", hierarchy, group, NULL);
		uint64_t own = read(folder);

		limit = MIN(limit, own);
	}
	return limit;
}

static uint64_t within_cgroup(uint64_t total, ReadLimit *read)
{
	g_autofree char *text = NULL;
	g_auto(GStrv) lines = g_strsplit(
	        g_file_get_contents("/proc/self/cgroup", &text, NULL, NULL) ? text : "", "\n", -1);

	for (char **line = lines; *line; line++) {
		g_auto(GStrv) fields = g_strsplit(*line, ":", 3); /* number, controllers, group */
		uint64_t limit = g_strv_length(fields) == 3
		                         ? tightest_limit(fields[1], fields[2], read)
		                         : total;

		total = MIN(total, limit);
	}
	return total;
}

/* Looking takes some hundred system calls, and each section of a catalogue asks. */
uint64_t zf_usable_memory(void)
{
	static _Atomic uint64_t memory;

	if (!memory)
		memory = within_cgroup((uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
		                       memory_limit);
	return memory;
}

unsigned zf_usable_cores(void)
{
	static _Atomic unsigned known;
	cpu_set_t allowed;

	if (known)
		return known;

	uint64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
	                         ? (uint64_t)CPU_COUNT(&allowed)
	                         : g_get_num_processors();

	cores = within_cgroup(cores, core_limit);
	known = MAX(cores, 1);
	return known;
}

uint64_t zf_usable_threads(void)
{
	struct rlimit limit = { .rlim_cur = RLIM_INFINITY };

	getrlimit(RLIMIT_NPROC, &limit);
	return within_cgroup(limit.rlim_cur, thread_limit);
}

uint64_t zf_resident_bytes(void)
{
	uint64_t pages = number_in("/proc/self", "statm", 1);

	return pages == UINT64_MAX ? 0 : pages * (uint64_t)getpagesize();
}

char *zf_user_name(uid_t user)
{
	struct passwd entry, *found = NULL;
	char room[4096];

	getpwuid_r(user, &entry, room, sizeof room, &found);
	return found ? g_strdup(found->pw_name) : g_strdup_printf("%u", user);
}
