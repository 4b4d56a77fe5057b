/* `zarrfs info --catalog`: opens each entry in turn, as a mount would when it is entered. */
#include "zarrfs/cli/catalog.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cli/session.h"
#include "zarrfs/cli/table.h"
#include "zarrfs/tree/opening.h"

/* An entry whose own lines are at fault is among the session's faults already. */
static void check_below(ZfSession *session, ZfDatasetDir *folder, cJSON *sound)
{
	g_autoptr(GPtrArray) names =
	        folder->kind == ZF_CATALOG ? zf_dataset_dir_names(folder) : NULL;
	g_autofree char *name = g_strndup(folder->path, MAX(strlen(folder->path), 1) - 1);
	g_autoptr(GError) error = NULL;

	for (guint i = 0; names && i < names->len; i++) {
		g_autoptr(ZfDatasetDir) child =
		        zf_dataset_dir_catalog_child(folder, names->pdata[i]);

		check_below(session, child, sound);
	}
	if (folder->kind == ZF_CATALOG || folder->spec->fault)
		return;
	if (zf_enter_folder(session->tree, folder, true,
	                    (ZfCaller){ .user = ZF_DAEMON, .may_block = true }, &error))
		cJSON_AddItemToArray(sound, cJSON_CreateString(name));
	else
		zf_add_printf(session->faults, "%s: %s", name, error->message);
	zf_close_dataset(session->tree, folder);
}

bool zf_check_catalog(const ZfOptions *options, GError **error)
{
	g_auto(ZfSession) session = { 0 };
	g_autoptr(cJSON) json = cJSON_CreateObject();
	cJSON *sound = cJSON_AddArrayToObject(json, "sound"),
	      *broken = cJSON_AddArrayToObject(json, "broken");
	const cJSON *item;

	if (!zf_session_open(&session, options, error))
		return false;
	check_below(&session, session.tree->root, sound);
	ZF_EACH (char, fault, session.faults)
		cJSON_AddItemToArray(broken, cJSON_CreateString(fault));
	if (options->json) {
		zf_print_json(json);
	} else {
		cJSON_ArrayForEach (item, sound)
			zf_print_line("ok      %s", item->valuestring);
		cJSON_ArrayForEach (item, broken)
			zf_print_line("broken  %s", item->valuestring);
	}
	return session.faults->len == 0 ||
	       zf_fail(error, FAILED, "%u of the catalogue's %u entries %s broken",
	               session.faults->len, session.faults->len + cJSON_GetArraySize(sound),
	               session.faults->len == 1 ? "is" : "are");
}
