#include "zarrfs/container/icechunk/history.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/suggest.h"
#include "zarrfs/cf/time/calendar.h"
#include "zarrfs/container/icechunk/config.h"
#include "zarrfs/container/icechunk/repo_file.h"
#include "zarrfs/locate/references.h"

#define MAX_REF_SIZE (64 * ZF_KIB)

bool zf_icechunk_parse_ref(GBytes *file, ZfIcechunkId *id, GError **error)
{
	g_autoptr(cJSON) ref =
	        zf_json_parse(g_bytes_get_data(file, NULL), g_bytes_get_size(file), NULL);
	const char *text = zf_json_get_string(ref, "snapshot");

	return (text && zf_icechunk_parse_id(text, id)) ||
	       zf_fail(error, INVALID, "a ref.json names no snapshot");
}

/* NULL with no error if it is absent. A bucket that may not be listed denies what is absent. */
static GBytes *fetch_file(ZfStore *store, const char *key, uint64_t most, GError **error)
{
	g_auto(ZfFetched) file =
	        zf_store_fetch_now(store, &(ZfFetch){ .key = key, .length = most, .urgent = true });

	if (file.error && !zf_error_is(file.error, FORBIDDEN))
		g_propagate_prefixed_error(error, g_steal_pointer(&file.error), "%s: ", key);
	return g_steal_pointer(&file.bytes);
}

static GBytes *fetch_ref(ZfStore *store, const char *kind, const char *name, const char *suffix,
                         GError **error)
{
	g_autofree char *key = g_strdup_printf("refs/%s.%s/ref.json%s", kind, name, suffix);

	return *error || strchr(name, '/') ? NULL : fetch_file(store, key, MAX_REF_SIZE, error);
}

/* In format 1. A deleted tag stays, with a mark beside it. */
static bool find_ref_file(const ZfIcechunkHistory *history, const char *name, ZfIcechunkId *id,
                          GError **error)
{
	*id = history->main;
	if (zf_is(name, "main"))
		return true;

	g_autoptr(GBytes) branch = fetch_ref(history->store, "branch", name, "", error);
	g_autoptr(GBytes) tag = branch ? NULL : fetch_ref(history->store, "tag", name, "", error);
	g_autoptr(GBytes) mark =
	        tag ? fetch_ref(history->store, "tag", name, ".deleted", error) : NULL;

	if (mark)
		return zf_fail(error, USAGE, "--revision: the tag \"%s\" has been deleted", name);
	if (*error)
		return false;
	return branch || tag ? zf_icechunk_parse_ref(branch ? branch : tag, id, error)
	                     : zf_icechunk_parse_id(name, id);
}

static GBytes *fetch_snapshot(ZfStore *store, ZfIcechunkId id, ZfIcechunkCommit *commit,
                              GError **error)
{
	g_autofree char *key = g_strconcat("snapshots/", id.text, NULL);
	g_auto(ZfFetched) file = zf_store_fetch_now(
	        store, &(ZfFetch){ .key = key, .length = ZF_MAX_MANIFEST_BYTES, .urgent = true });

	if (!file.bytes && !file.error)
		return zf_fail_null(error, FAILED, "there is no snapshot %s", id.text);

	g_autoptr(GBytes) snapshot =
	        file.bytes ? zf_icechunk_unpack(file.bytes, ZF_ICECHUNK_SNAPSHOT,
	                                        zf_store_memory(store), &file.error)
	                   : NULL;

	if (snapshot && zf_icechunk_read_commit(snapshot, commit, &file.error) &&
	    zf_is(commit->id.text, id.text))
		return g_steal_pointer(&snapshot);
	if (!file.error)
		zf_set_error(&file.error, INVALID, "the file holds another snapshot");
	g_propagate_prefixed_error(error, g_steal_pointer(&file.error), "%s: ", key);
	return NULL;
}

/* In format 1, each snapshot names the one before. */
static bool walk_back(const ZfIcechunkHistory *history, int64_t time, ZfIcechunkId *id,
                      GError **error)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	ZfIcechunkCommit commit;

	for (*id = history->main; *id->text && g_hash_table_add(seen, g_strdup(id->text));
	     *id = commit.parent) {
		g_autoptr(GBytes) snapshot = fetch_snapshot(history->store, *id, &commit, error);

		if (!snapshot || commit.written_at <= time)
			return snapshot != NULL;
	}
	return false;
}

static void fail_unknown(const ZfIcechunkHistory *history, const char *name, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

	for (int wants_tags = 0; wants_tags < 2; wants_tags++) {
		GPtrArray *some = zf_icechunk_list(history, wants_tags);

		if (some)
			g_ptr_array_extend_and_steal(names, some);
	}
	zf_set_unknown_name(error, "branch, tag, snapshot or date", name, names);
	g_prefix_error(error, "--revision: ");
}

/* A date stands for its end, so that "2024-06" has the commits of June. */
static bool find_by_date(const ZfIcechunkHistory *history, const char *text, ZfIcechunkId *id,
                         GError **error)
{
	ZfPeriod period;

	if (!zf_parse_date(text, ZF_GREGORIAN, &period, NULL)) {
		fail_unknown(history, text, error);
		return false;
	}

	ZfInstant since_1970 =
	        (period.last - zf_midnight_of((ZfDate){ 1970, 1, 1 }, ZF_GREGORIAN)) / 1000;
	int64_t time = (int64_t)CLAMP(since_1970, -1, INT64_MAX);

	if (history->repo ? zf_icechunk_repo_find_at(history->repo, time, id)
	                  : walk_back(history, time, id, error))
		return true;
	return !*error &&
	       zf_fail(error, USAGE, "--revision: main has no commit as early as %s", text);
}

GBytes *zf_icechunk_resolve(const ZfIcechunkHistory *history, const char *revision, GError **error)
{
	const char *name = revision ? revision : "main";
	ZfIcechunkCommit commit;
	ZfIcechunkId id;
	bool is_named = history->repo ? zf_icechunk_repo_find(history->repo, name, &id)
	                              : find_ref_file(history, name, &id, error);

	return is_named || (!*error && find_by_date(history, name, &id, error))
	               ? fetch_snapshot(history->store, id, &commit, error)
	               : NULL;
}

cJSON *zf_icechunk_read_config(const ZfIcechunkHistory *history, GError **error)
{
	if (history->repo)
		return zf_icechunk_repo_config(history->repo, error);

	g_autoptr(GBytes) file =
	        fetch_file(history->store, "config.yaml", ZF_MAX_ICECHUNK_CONFIG, error);

	if (!file)
		return *error ? NULL : cJSON_CreateNull();
	return zf_icechunk_config_from_yaml(g_bytes_get_data(file, NULL), g_bytes_get_size(file),
	                                    error);
}

static void drop_deleted_tags(ZfStore *store, GPtrArray *names)
{
	g_autofree ZfFetch *fetches = g_new(ZfFetch, names->len);
	g_autofree ZfFetched *marks = g_new(ZfFetched, names->len);

	for (guint i = 0; i < names->len; i++)
		fetches[i] = (ZfFetch){ .key = g_strdup_printf("refs/tag.%s/ref.json.deleted",
			                                       (char *)names->pdata[i]),
			                .length = MAX_REF_SIZE,
			                .urgent = true };
	zf_store_fetch_all(store, fetches, names->len, marks);
	for (guint i = names->len; i-- > 0;) {
		if (marks[i].bytes)
			g_ptr_array_remove_index(names, i);
		zf_fetched_clear(&marks[i]);
		zf_fetch_clear(&fetches[i]);
	}
}

GPtrArray *zf_icechunk_list(const ZfIcechunkHistory *history, bool wants_tags)
{
	if (history->repo)
		return zf_icechunk_repo_names(history->repo, wants_tags);

	g_autoptr(GPtrArray) folders = zf_store_list(history->store, "refs/", NULL);
	const char *prefix = wants_tags ? "tag." : "branch.";

	if (!folders)
		return NULL;

	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

	ZF_EACH (char, folder, folders)
		if (g_str_has_prefix(folder, prefix) && g_utf8_validate(folder, -1, NULL))
			g_ptr_array_add(names, g_strdup(folder + strlen(prefix)));
	if (wants_tags)
		drop_deleted_tags(history->store, names);
	return names;
}
