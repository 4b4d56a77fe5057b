#include "zarrfs/cache/quota.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "zarrfs/base/util.h"
#include "zarrfs/cache/entry.h"

#define LEAST_SHARE ZF_GIB
#define TRIMS_PER_SHARE 32
#define BLOCK (4 * ZF_KIB)
#define ABANDONED_AFTER 600 /* seconds, for a claim or a draft */
#define HEX "0123456789abcdef"

typedef struct {
	int64_t used_at; /* in nanoseconds */
	uint64_t size;
	char path[sizeof "00/0/" + ZF_ENTRY_NAME_LENGTH];
} File;

typedef struct {
	int root;
	GArray *entries;
	uint64_t total;
} Survey;

void zf_quota_init(ZfQuota *quota, uint64_t size)
{
	quota->sections = 1;
	while (quota->sections < ZF_TOP_FOLDERS && size / quota->sections >= 2 * LEAST_SHARE)
		quota->sections *= 2;
	quota->share = size / quota->sections;
	for (unsigned i = 0; i < quota->sections; i++)
		quota->written[i] = (uint64_t)(g_random_double() * (double)quota->share);
}

bool zf_quota_admits(const ZfQuota *quota, uint64_t size)
{
	return size <= quota->share / 5;
}

static DIR *open_folder(int root, const char *path)
{
	int folder = openat(root, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	return folder < 0 ? NULL : fdopendir(folder);
}

/* Only files that are named as zarrfs names them are counted, or ever removed. */
static void survey_leaf(Survey *survey, const char *path)
{
	DIR *folder = open_folder(survey->root, path);
	const struct dirent *found;
	struct stat status;

	while (folder && (found = readdir(folder))) {
		if (strspn(found->d_name, HEX) != ZF_ENTRY_NAME_LENGTH ||
		    fstatat(dirfd(folder), found->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
			continue;

		File file = { status.st_mtim.tv_sec * INT64_C(1000000000) + status.st_mtim.tv_nsec,
			      zf_round_up(status.st_size, BLOCK) };
		bool is_entry = !found->d_name[ZF_ENTRY_NAME_LENGTH];

		g_snprintf(file.path, sizeof file.path, "%s/%s", path, found->d_name);
		if (is_entry)
			g_array_append_val(survey->entries, file);
		if (is_entry || status.st_mtim.tv_sec > time(NULL) - ABANDONED_AFTER ||
		    unlinkat(dirfd(folder), found->d_name, 0) != 0)
			survey->total += file.size;
	}
	if (folder)
		closedir(folder);
}

static void survey_top(Survey *survey, unsigned number)
{
	g_autofree char *top = g_strdup_printf("%02x", number);
	DIR *folder = open_folder(survey->root, top);
	const struct dirent *found;

	while (folder && (found = readdir(folder))) {
		g_autofree char *leaf = g_strconcat(top, "/", found->d_name, NULL);

		if (zf_consists_of(found->d_name, HEX) && !found->d_name[1])
			survey_leaf(survey, leaf);
	}
	if (folder)
		closedir(folder);
}

static int compare_ages(const void *a, const void *b)
{
	int64_t one = ((const File *)a)->used_at, other = ((const File *)b)->used_at;

	return (one > other) - (one < other);
}

/* Daemons that trim at once choose the same files, so together they remove no more than one would.
 */
static void trim(const ZfQuota *quota, int root, unsigned section, uint64_t coming)
{
	g_autoptr(GArray) entries = g_array_new(false, false, sizeof(File));
	Survey survey = { root, entries, coming };

	for (unsigned top = section; top < ZF_TOP_FOLDERS; top += quota->sections)
		survey_top(&survey, top);
	g_array_sort(entries, compare_ages);
	for (guint i = 0;
	     i < entries->len && (double)survey.total > ZF_TRIMMED_TO * (double)quota->share; i++) {
		unlinkat(root, g_array_index(entries, File, i).path, 0);
		survey.total -= g_array_index(entries, File, i).size;
	}
}

void zf_quota_make_room(ZfQuota *quota, int root, const char *name, uint64_t size)
{
	unsigned section = (16U * g_ascii_xdigit_value(name[0]) + g_ascii_xdigit_value(name[1])) %
	                   quota->sections;
	uint64_t interval = quota->share / TRIMS_PER_SHARE, taken = zf_round_up(size, BLOCK);
	uint64_t before = atomic_fetch_add(&quota->written[section], taken);

	if (before / interval != (before + taken) / interval)
		trim(quota, root, section, taken);
}
