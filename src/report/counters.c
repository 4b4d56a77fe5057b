/* A mount's counters, as a folder's stats.json and metrics show them to a user. */
#include "zarrfs/report/writers.h"

#include <inttypes.h>

#include "zarrfs/base/util.h"

static const char *const keys[] = { "read_bytes", "read_errors", "downloaded_bytes" };

static uint64_t value_of(ZfDatasetStats *stats, size_t key)
{
	return (uint64_t[]){ stats->read_bytes, stats->read_errors, stats->downloaded_bytes }[key];
}

static ZfStats *current_stats(ZfTree *tree)
{
	zf_stats_set(tree->services.stats, ZF_UPTIME_SECONDS,
	             (g_get_monotonic_time() - tree->opened_at) / G_TIME_SPAN_SECOND);
	return tree->services.stats;
}

/* A dataset's folder shows its own counters, and the root those of all that the user may read. */
static GPtrArray *records_shown(const ZfHandle *handle)
{
	const ZfDatasetDir *folder = handle->folder;
	GPtrArray *records = folder->parent
	                             ? g_ptr_array_new()
	                             : zf_records_open_to(handle->tree->records, handle->user);

	if (folder->parent && folder->record)
		g_ptr_array_add(records, folder->record);
	return records;
}

static char *name_of(const ZfDatasetRecord *record)
{
	g_autofree char *path = g_strndup(record->path, strlen(record->path) - 1);

	return zf_printable(path);
}

char *zf_write_stats(const ZfHandle *handle, ZfCaller caller, GError **error)
{
	ZfTree *tree = handle->tree;
	g_autoptr(GPtrArray) records = records_shown(handle);
	g_autoptr(cJSON) tables = cJSON_CreateObject();
	cJSON *datasets =
	        tree->root->kind == ZF_DATASET ? NULL : cJSON_AddObjectToObject(tables, "datasets");

	ZF_EACH (ZfDatasetRecord, record, records) {
		g_autofree char *name = name_of(record);
		cJSON *json = cJSON_AddObjectToObject(datasets, name);

		for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
			zf_json_set(json, keys[i], zf_json_new_uint(value_of(&record->stats, i)));
	}
	zf_json_set(tables, "users", zf_users_to_json(tree->services.users));
	return zf_stats_to_json(current_stats(tree), tables);
}

static char *label_of(const char *key, const char *text)
{
	g_autofree char *printable = zf_printable(text);
	g_autoptr(GString) value = g_string_new(printable);

	g_string_replace(value, "\\", "\\\\", 0);
	g_string_replace(value, "\"", "\\\"", 0);
	return g_strdup_printf("%s=\"%s\"", key, value->str);
}

char *zf_write_metrics(const ZfHandle *handle, ZfCaller caller, GError **error)
{
	ZfTree *tree = handle->tree;
	g_autoptr(GPtrArray) records = records_shown(handle);
	g_autofree char *store = label_of("store", tree->name);
	GString *text = g_string_new(NULL);

	zf_stats_to_metrics(current_stats(tree), store, text);
	zf_users_to_metrics(tree->services.users, store, text);
	for (size_t i = 0; i < G_N_ELEMENTS(keys) && records->len > 0; i++) {
		g_autofree char *metric = g_strconcat("zarrfs_dataset_", keys[i], "_total", NULL);

		g_string_append_printf(text, "# TYPE %s counter\n", metric);
		ZF_EACH (ZfDatasetRecord, record, records) {
			g_autofree char *name = name_of(record),
			                *dataset = label_of("dataset", name);

			g_string_append_printf(text, "%s{%s,%s} %" PRIu64 "\n", metric, store,
			                       dataset, value_of(&record->stats, i));
		}
	}
	return g_string_free(text, false);
}
