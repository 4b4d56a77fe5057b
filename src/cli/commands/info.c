#include "zarrfs/cli/commands.h"

#include "zarrfs/base/units.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cli/ask.h"
#include "zarrfs/cli/table.h"
#include "zarrfs/dataset/notes.h"

static const char *const compared[] = { "data", "maps", "series" };

static void print_variables(const cJSON *variables)
{
	g_autoptr(ZfTable) sizes =
	        zf_table_new("<Variable", "<Type", "<Dimensions", "<Shape", ">Size", NULL);
	g_autoptr(ZfTable) shapes = zf_table_new("<Chunks of", "<in the store", "<in shards of",
	                                         "<in data", "<in maps", "<in series", NULL);
	const cJSON *variable;

	cJSON_ArrayForEach (variable, variables) {
		const cJSON *chunks = zf_json_get(variable, "chunks");

		zf_table_add(sizes, "%s", zf_json_get_string(variable, "name"));
		zf_table_add(sizes, "%s", zf_json_get_string(variable, "type"));
		zf_table_take(sizes, zf_join_json(zf_json_get(variable, "dimensions"), ", "));
		zf_table_take(sizes, zf_join_json(zf_json_get(variable, "shape"), " x "));
		zf_table_take(sizes, zf_format_size(zf_json_get_count(variable, "bytes")));
		if (cJSON_GetArraySize(zf_json_get(chunks, "data")) == 0)
			continue;
		zf_table_add(shapes, "%s", zf_json_get_string(variable, "name"));
		zf_table_take(shapes, zf_join_json(zf_json_get(chunks, "source"), " x "));
		zf_table_take(shapes, zf_json_get(variable, "shards")
		                              ? zf_join_json(zf_json_get(variable, "shards"), " x ")
		                              : g_strdup("-"));
		for (size_t i = 0; i < G_N_ELEMENTS(compared); i++)
			zf_table_take(shapes,
			              zf_join_json(zf_json_get(chunks, compared[i]), " x "));
	}
	zf_table_print(sizes);
	putchar('\n');
	zf_table_print(shapes);
}

static void print_container(const cJSON *json)
{
	const char *kind = zf_json_get_string(json, "container");
	const cJSON *revision = zf_json_get(json, "revision"),
	            *stores = zf_json_get(json, "stores");

	if (zf_json_get(json, "zarr_format"))
		zf_print_line("%s, Zarr format %s%s", zf_json_get_string(json, "store"),
		              zf_json_get(json, "zarr_format")->valuestring,
		              zf_is(kind, "icechunk")   ? ", in an Icechunk repository"
		              : zf_is(kind, "kerchunk") ? ", as a Kerchunk set"
		              : zf_is(kind, "zip")      ? ", in a zip"
		                                        : "");
	else
		zf_print_line("%s, %s", zf_json_get_string(json, "store"),
		              zf_json_get_string(json, "file_format"));
	if (stores)
		zf_print_line("It is the first of %d stores that are joined.",
		              cJSON_GetArraySize(stores));
	if (!revision)
		return;
	zf_print_line("Snapshot %s of %s: %s", zf_json_get_string(revision, "snapshot"),
	              zf_json_get_string(revision, "written_at"),
	              zf_json_get_string(revision, "message"));
	for (int is_tags = 0; is_tags < 2; is_tags++) {
		const cJSON *list = zf_json_get(json, is_tags ? "tags" : "branches");
		g_autofree char *names = zf_join_json(list, ", ");

		zf_print_line("%s: %s", is_tags ? "Tags" : "Branches",
		              !list         ? "the server does not list them"
		              : list->child ? names
		                            : "none");
	}
}

bool zf_run_info(const ZfOptions *options, GError **error)
{
	g_autoptr(cJSON) json = zf_ask(options, ZF_INFO, NULL, error);
	const cJSON *notes = zf_json_get(json, "notes"), *note;

	if (!json)
		return false;
	if (options->json) {
		zf_print_json(json);
		return true;
	}
	print_container(json);
	putchar('\n');
	print_variables(zf_json_get(json, "variables"));
	putchar('\n');
	zf_print_files("", &options->dataset);
	if (notes->child)
		puts("\nNotes:");
	cJSON_ArrayForEach (note, notes) {
		g_autofree char *line = zf_shorten_note(note->valuestring);

		zf_print_line("  %s", line);
	}
	return true;
}
