#include "zarrfs/cli/machine.h"

#include <unistd.h>

#include "zarrfs/base/util.h"

/* The tightest limit on a control group or its ancestors. Batch systems set it on an ancestor. */
static uint64_t cgroup_limit(const char *mount, char *group, const char *file)
{
	uint64_t limit = UINT64_MAX;

	for (char *slash = group + strlen(group); slash; slash = strrchr(group, '/')) {
		*slash = '\0';

		g_autofree char *path = g_build_filename(mount, group, file, NULL);
		g_autofree char *text = NULL;

		if (g_file_get_contents(path, &text, NULL, NULL) && g_ascii_isdigit(*text))
			limit = MIN(limit, g_ascii_strtoull(text, NULL, 10));
	}
	return limit;
}

uint64_t zf_default_memory(void)
{
	uint64_t total = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
	g_autofree char *text = NULL;

	g_file_get_contents("/proc/self/cgroup", &text, NULL, NULL);
	g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);

	for (char **line = lines; *line; line++) {
		char *v1 = strstr(*line, ":memory:");
		uint64_t limit = UINT64_MAX;

		if (g_str_has_prefix(*line, "0::"))
			limit = cgroup_limit("/sys/fs/cgroup", *line + strlen("0::"), "memory.max");
		else if (v1)
			limit = cgroup_limit("/sys/fs/cgroup/memory", v1 + strlen(":memory:"),
			                     "memory.limit_in_bytes");
		total = MIN(total, limit);
	}
	return MIN(total / 4, 4 * ZF_GIB);
}
