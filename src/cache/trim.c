#include "zarrfs/cache/trim.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "zarrfs/base/io.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cache/entry.h"

#define LEAST_SHARE ZF_GIB
#define TRIMS_PER_SHARE 32
#define TRIMMED_TO 0.8     /* of a share */
#define BLOCK 4096         /* that an entry is rounded up to */
#define USUAL_TRAILER 160  /* with the version */
#define MOST_REMOVED 32768 /* in one pass, which bounds its memory */
#define LONGEST_DELAY G_TIME_SPAN_SECOND
#define ABANDONED_AFTER 600 /* seconds, for a claim or a draft */
#define HEX "0123456789abcdef"

typedef struct {
	int64_t used_at; /* in nanoseconds */
	uint64_t size;
	char path[sizeof "00/0/" + ZF_ENTRY_NAME_LENGTH];
} File;

typedef struct {
	int root;
	GArray *oldest;
	uint64_t total;
} Survey;

typedef struct {
	ZfTask trimming; /* first, for its callback */
	ZfTrimmer *trimmer;
	_Atomic uint64_t written;
	_Atomic uint64_t trimmed_at; /* `written`, as it was for the last trim */
	atomic_bool is_due;
} Division;

struct ZfTrimmer {
	const char *root;
	unsigned count;
	uint64_t share;
	ZfWorkers *thread;
	Division divisions[ZF_TOP_FOLDERS];
};

static unsigned top_of(const char *name)
{
	return 16U * g_ascii_xdigit_value(name[0]) + g_ascii_xdigit_value(name[1]);
}

static unsigned count_divisions(uint64_t size)
{
	unsigned count = 1;

	while (count < ZF_TOP_FOLDERS && size / count >= 2 * LEAST_SHARE)
		count *= 2;
	return count;
}

void zf_tally_add(ZfTally *tally, const char *name, uint64_t size)
{
	tally->bytes[top_of(name)] += zf_round_up(size + USUAL_TRAILER, BLOCK);
}

bool zf_tally_fits(ZfTally *tally, uint64_t size)
{
	uint64_t divisions[ZF_TOP_FOLDERS] = { 0 }, count = count_divisions(size), fullest = 0;

	for (size_t top = 0; top < ZF_TOP_FOLDERS; top++) {
		divisions[top % count] += tally->bytes[top];
		fullest = MAX(fullest, divisions[top % count]);
	}
	return (double)(fullest * count) <= TRIMMED_TO * (double)size;
}

bool zf_trimmer_admits(const ZfTrimmer *trimmer, uint64_t size)
{
	return size <= trimmer->share / 5;
}

static DIR *open_folder(int root, const char *path)
{
	int folder = openat(root, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	return folder < 0 ? NULL : fdopendir(folder);
}

static int compare_ages(const void *a, const void *b)
{
	return ZF_ORDER(((const File *)a)->used_at, ((const File *)b)->used_at);
}

static void keep_oldest(GArray *files)
{
	g_array_sort(files, compare_ages);
	g_array_set_size(files, MIN(files->len, MOST_REMOVED));
}

/* Only files that are named as zarrfs names them are counted, or ever removed. */
static void survey_leaf(Survey *survey, const char *path)
{
	g_autoptr(DIR) folder = open_folder(survey->root, path);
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
			g_array_append_val(survey->oldest, file);
		if (survey->oldest->len == 2 * MOST_REMOVED)
			keep_oldest(survey->oldest);
		if (is_entry || status.st_mtim.tv_sec > time(NULL) - ABANDONED_AFTER ||
		    unlinkat(dirfd(folder), found->d_name, 0) != 0)
			survey->total += file.size;
	}
}

static void survey_top(Survey *survey, unsigned number)
{
	g_autofree char *top = g_strdup_printf("%02x", number);
	g_autoptr(DIR) folder = open_folder(survey->root, top);
	const struct dirent *found;

	while (folder && (found = readdir(folder))) {
		g_autofree char *leaf = g_strconcat(top, "/", found->d_name, NULL);

		if (zf_consists_of(found->d_name, HEX) && !found->d_name[1])
			survey_leaf(survey, leaf);
	}
}

/*
 * Daemons that trim at once choose the same files, so together they remove no more than one would.
 * Returns whether another pass is needed, and may help.
 */
static bool trim_once(const ZfTrimmer *trimmer, int root, size_t division)
{
	g_autoptr(GArray) oldest = g_array_new(false, false, sizeof(File));
	Survey survey = { root, oldest };
	uint64_t target = (uint64_t)(TRIMMED_TO * (double)trimmer->share);
	bool has_removed = false;

	for (size_t top = division; top < ZF_TOP_FOLDERS; top += trimmer->count)
		survey_top(&survey, top);
	keep_oldest(oldest);
	for (guint i = 0; i < oldest->len && survey.total > target; i++) {
		has_removed |= unlinkat(root, g_array_index(oldest, File, i).path, 0) == 0;
		survey.total -= g_array_index(oldest, File, i).size;
	}
	return survey.total > target && has_removed;
}

static void trim(ZfTask *task)
{
	Division *division = (Division *)task;
	const ZfTrimmer *trimmer = division->trimmer;
	g_auto(ZfDescriptor) root =
	        open(trimmer->root, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	division->is_due = false;

	uint64_t written = division->written;

	while (root >= 0 && trim_once(trimmer, root, division - trimmer->divisions))
		;
	division->trimmed_at = written;
}

void zf_trimmer_count(ZfTrimmer *trimmer, const char *name, uint64_t size)
{
	Division *division = &trimmer->divisions[top_of(name) % trimmer->count];
	uint64_t interval = trimmer->share / TRIMS_PER_SHARE, taken = zf_round_up(size, BLOCK);
	uint64_t after = atomic_fetch_add(&division->written, taken) + taken;

	if ((after - taken) / interval != after / interval &&
	    !atomic_exchange(&division->is_due, true))
		zf_workers_schedule(trimmer->thread, &division->trimming, g_get_monotonic_time());
	for (gint64 deadline = g_get_monotonic_time() + LONGEST_DELAY;
	     after > division->trimmed_at + 2 * interval && g_get_monotonic_time() < deadline;)
		g_usleep(G_TIME_SPAN_MILLISECOND);
}

ZfTrimmer *zf_trimmer_new(const char *root, uint64_t size, ZfWorkers *thread)
{
	ZfTrimmer *trimmer = g_new0(ZfTrimmer, 1);

	trimmer->root = root;
	trimmer->thread = thread;
	trimmer->count = count_divisions(size);
	trimmer->share = size / trimmer->count;
	for (Division *division = trimmer->divisions;
	     division < trimmer->divisions + trimmer->count; division++) {
		division->trimming.run = trim;
		division->trimmer = trimmer;
		division->written = division->trimmed_at =
		        (uint64_t)(g_random_double() * (double)trimmer->share);
	}
	return trimmer;
}
