#include "zarrfs/cli/commands.h"

#include "zarrfs/base/units.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cli/ask.h"
#include "zarrfs/cli/catalog.h"
#include "zarrfs/cli/table.h"
#include "zarrfs/dataset/notes.h"

#define MOST_ALIKE 3 /* lines that differ only in their variable */

/* Says each text once. `subjects` and `texts` run side by side. */
static void merge_alike(GPtrArray *subjects, GPtrArray *texts)
{
	g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	guint kept = 0;

	ZF_EACH (char, text, texts)
		g_hash_table_insert(
		        counts, g_strdup(text),
		        GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(counts, text)) + 1));
	for (guint i = 0; i < texts->len; i++) {
		g_autofree char *subject = g_steal_pointer(&subjects->pdata[i]),
		                *text = g_steal_pointer(&texts->pdata[i]);
		guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, text));

		if (count == 0)
			continue;
		if (count > MOST_ALIKE)
			g_hash_table_remove(counts, text);
		subjects->pdata[kept] =
		        count > MOST_ALIKE ? g_strdup_printf("%s and %u more", subject, count - 1)
		                           : g_steal_pointer(&subject);
		texts->pdata[kept++] = g_steal_pointer(&text);
	}
	g_ptr_array_set_size(subjects, (int)kept);
	g_ptr_array_set_size(texts, (int)kept);
}

static void print_variables(const cJSON *variables)
{
	g_autoptr(ZfTable) table = zf_table_new("<Variable", "<Type", "<Dimensions", "<Shape",
	                                        ">Size", "<Units", "<Long name", NULL);
	const cJSON *variable;

	cJSON_ArrayForEach (variable, variables) {
		zf_table_add(table, "%s", zf_json_get_string(variable, "name"));
		zf_table_add(table, "%s", zf_json_get_string(variable, "type"));
		zf_table_take(table, zf_join_json(zf_json_get(variable, "dimensions"), ", "));
		zf_table_take(table, zf_join_json(zf_json_get(variable, "shape"), " x "));
		zf_table_take(table, zf_format_size(zf_json_get_count(variable, "bytes")));
		zf_table_add(table, "%.60s", zf_json_get_string(variable, "units") ?: "");
		zf_table_add(table, "%.100s", zf_json_get_string(variable, "long_name") ?: zf_json_get_string(variable, "standard_name") ?: "");
	}
	zf_table_print(table);
	putchar('\n');
}

static void print_coordinates(const cJSON *coordinates)
{
	g_autoptr(ZfTable) table = zf_table_new("<Coordinate", "<From", "<To", "<Step", NULL);
	const cJSON *coordinate;

	cJSON_ArrayForEach (coordinate, coordinates)
		for (const char *const *key =
		             (const char *const[]){ "name", "from", "to", "step", NULL };
		     *key; key++)
			zf_table_add(table, "%s", zf_json_get_string(coordinate, *key) ?: "");
	if (cJSON_GetArraySize(coordinates) == 0)
		return;
	zf_table_print(table);
	putchar('\n');
}

/* With a tab between the columns. */
static char *list_shapes(const cJSON *variable)
{
	const cJSON *chunks = zf_json_get(variable, "chunks");
	const cJSON *shapes[] = { zf_json_get(chunks, "source"), zf_json_get(variable, "shards"),
		                  zf_json_get(chunks, "data"), zf_json_get(chunks, "maps"),
		                  zf_json_get(chunks, "series") };
	GString *row = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
		g_autofree char *shape = zf_join_json(shapes[i], " x ");

		g_string_append_printf(row, "%s%s", i ? "\t" : "", shapes[i] ? shape : "-");
	}
	return g_string_free(row, false);
}

static void print_chunks(const cJSON *variables)
{
	g_autoptr(ZfTable) table = zf_table_new("<Chunks of", "<in the store", "<in shards of",
	                                        "<in data", "<in maps", "<in series", NULL);
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free),
	                     rows = g_ptr_array_new_with_free_func(g_free);
	const cJSON *variable;

	cJSON_ArrayForEach (variable, variables) {
		if (cJSON_GetArraySize(zf_json_get(zf_json_get(variable, "chunks"), "data")) > 0) {
			g_ptr_array_add(names, g_strdup(zf_json_get_string(variable, "name")));
			g_ptr_array_add(rows, list_shapes(variable));
		}
	}
	merge_alike(names, rows);
	for (guint i = 0; i < rows->len; i++) {
		g_auto(GStrv) shapes = g_strsplit(rows->pdata[i], "\t", -1);

		zf_table_add(table, "%s", (const char *)names->pdata[i]);
		for (char **shape = shapes; *shape; shape++)
			zf_table_add(table, "%s", *shape);
	}
	zf_table_print(table);
	putchar('\n');
}

static void print_notes(const cJSON *notes)
{
	g_autoptr(GPtrArray) subjects = g_ptr_array_new_with_free_func(g_free),
	                     texts = g_ptr_array_new_with_free_func(g_free);
	const cJSON *note;

	cJSON_ArrayForEach (note, notes) {
		g_autofree char *line = zf_shorten_note(note->valuestring);
		const char *rest = strstr(line, ": ") ?: line;

		g_ptr_array_add(subjects, g_strndup(line, rest - line));
		g_ptr_array_add(texts, g_strdup(rest));
	}
	merge_alike(subjects, texts);
	if (texts->len > 0)
		puts("\nNotes:");
	for (guint i = 0; i < texts->len; i++)
		zf_print_line("  %s%s", (const char *)subjects->pdata[i],
		              (const char *)texts->pdata[i]);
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
	if (options->is_catalog)
		return zf_check_catalog(options, error);

	g_autoptr(cJSON) json = zf_ask(options, ZF_INFO, NULL, error);

	if (!json)
		return false;
	if (options->json) {
		zf_print_json(json);
		return true;
	}
	print_container(json);
	putchar('\n');
	print_variables(zf_json_get(json, "variables"));
	print_coordinates(zf_json_get(json, "coordinates"));
	print_chunks(zf_json_get(json, "variables"));
	zf_print_files("", &options->dataset);
	print_notes(zf_json_get(json, "notes"));
	return true;
}
