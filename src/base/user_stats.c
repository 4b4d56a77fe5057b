#include "zarrfs/base/user_stats.h"

#include <inttypes.h>
#include <unistd.h>

#include "zarrfs/base/machine.h"
#include "zarrfs/base/util.h"

struct ZfUsers {
	uint64_t quota;

	GMutex lock;
	GHashTable *by_uid;
};

static void free_stats(void *stats)
{
	g_mutex_clear(&((ZfUserStats *)stats)->quota.lock);
	g_free(((ZfUserStats *)stats)->name);
	g_free(stats);
}

ZfUsers *zf_users_new(uint64_t quota)
{
	ZfUsers *users = g_new(ZfUsers, 1);

	users->quota = quota;
	g_mutex_init(&users->lock);
	users->by_uid = g_hash_table_new_full(NULL, NULL, NULL, free_stats);
	return users;
}

void zf_users_free(ZfUsers *users)
{
	g_hash_table_destroy(users->by_uid);
	g_mutex_clear(&users->lock);
	g_free(users);
}

ZfUserStats *zf_users_find(ZfUsers *users, uid_t user)
{
	ZF_LOCK_SCOPE(&users->lock);
	ZfUserStats *stats = g_hash_table_lookup(users->by_uid, GUINT_TO_POINTER(user));

	if (!stats) {
		stats = g_new0(ZfUserStats, 1);
		stats->quota.limit = users->quota;
		g_mutex_init(&stats->quota.lock);
		g_hash_table_insert(users->by_uid, GUINT_TO_POINTER(user), stats);
	}
	return stats;
}

ZfQuota *zf_users_quota(ZfUsers *users, uid_t user)
{
	return users->quota && user != ZF_DAEMON ? &zf_users_find(users, user)->quota : NULL;
}

const char *zf_users_name(ZfUsers *users, uid_t user)
{
	ZfUserStats *stats = zf_users_find(users, user);
	char *name = stats->name ? NULL : zf_user_name(user);

	if (name && !atomic_compare_exchange_strong(&stats->name, &(char *){ NULL }, name))
		g_free(name);
	return stats->name;
}

void zf_users_count_download(ZfUsers *users, uid_t user, uint64_t bytes)
{
	ZfQuota *quota = zf_users_quota(users, user);

	zf_users_find(users, user == ZF_DAEMON ? getuid() : user)->downloaded_bytes += bytes;
	if (quota)
		zf_quota_spend(quota, bytes, g_get_monotonic_time());
}

void zf_users_to_metrics(ZfUsers *users, const char *labels, GString *out)
{
	static const char *const names[] = { "zarrfs_user_read_bytes_total",
		                             "zarrfs_user_downloaded_bytes_total" };
	ZF_LOCK_SCOPE(&users->lock);
	GHashTableIter each;
	void *user, *value;

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_string_append_printf(out, "# TYPE %s counter\n", names[i]);
		for (g_hash_table_iter_init(&each, users->by_uid);
		     g_hash_table_iter_next(&each, &user, &value);) {
			const ZfUserStats *stats = value;

			g_string_append_printf(out, "%s{%s,uid=\"%u\"} %" PRIu64 "\n", names[i],
			                       labels, GPOINTER_TO_UINT(user),
			                       i == 0 ? stats->read_bytes
			                              : stats->downloaded_bytes);
		}
	}
}

cJSON *zf_users_to_json(ZfUsers *users)
{
	ZF_LOCK_SCOPE(&users->lock);
	cJSON *all = cJSON_CreateObject();

	ZF_EACH_KEY (void, user, users->by_uid) {
		const ZfUserStats *stats = g_hash_table_lookup(users->by_uid, user);
		g_autofree char *key = g_strdup_printf("%u", GPOINTER_TO_UINT(user));
		cJSON *json = cJSON_AddObjectToObject(all, key);

		zf_json_set(json, "read_bytes", zf_json_new_uint(stats->read_bytes));
		zf_json_set(json, "read_errors", zf_json_new_uint(stats->read_errors));
		zf_json_set(json, "downloaded_bytes", zf_json_new_uint(stats->downloaded_bytes));
	}
	return all;
}
