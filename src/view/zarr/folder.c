/* Folders and documents are entries in a table. Chunk files are only numbers, which follow it. */
#include "zarrfs/view/zarr/folder.h"

#include <inttypes.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/view/bytes.h"
#include "zarrfs/view/zarr/metadata.h"

#define MOST_LISTED 1000000 /* chunk files in one folder */
#define FIRST_CHUNK (UINT64_C(1) << 24)

typedef struct {
	char *name;
	uint64_t number, parent;
	GString *contents;     /* of a document, or of the one chunk of a string array */
	GPtrArray *children;   /* of a folder; in name order once the view is built */
	ZfTiling *tiling;      /* of an array's folder */
	uint64_t *frozen_tile; /* the tiling's, unless that is one chunk of strings */
	uint64_t first_chunk;
} Entry;

typedef struct {
	ZfView view;
	int format;
	GPtrArray *entries;
	GPtrArray *arrays;    /* their folders, in the order of their chunks' numbers */
	GArray *first_chunks; /* the number of each one's first */
	uint64_t next_chunk;
	cJSON *listed; /* the consolidated metadata, while the view is built */

	GHashTable *roles;
	ZfFrozenShapes *frozen_shapes;
	ZfPurpose purpose;
	const ZfViewOptions *options;
	atomic_bool is_frozen;
} Folder;

static const Entry *entry_at(const ZfView *view, uint64_t number)
{
	return ((const Folder *)view)->entries->pdata[number];
}

/* An entry itself, or the folder of a chunk. */
static const Entry *holder_of(const ZfView *view, uint64_t number)
{
	const Folder *folder = (const Folder *)view;

	if (number < FIRST_CHUNK)
		return entry_at(view, number);
	return folder->arrays->pdata[zf_last_up_to((const uint64_t *)folder->first_chunks->data,
	                                           sizeof number, folder->arrays->len, number)];
}

static ZfStat stat_entry(const ZfView *view, uint64_t number)
{
	const Entry *holder = holder_of(view, number);

	if (number < FIRST_CHUNK && holder->children)
		return (ZfStat){ .is_folder = true };

	uint64_t size = holder->contents ? holder->contents->len : holder->tiling->tile_bytes;

	return (ZfStat){ .size = size,
		         .allocated = size,
		         .reading = number >= FIRST_CHUNK ? ZF_READ_WHOLE : ZF_READ_ANYHOW };
}

static void read_entry(const ZfView *view, uint64_t number, uint64_t offset, size_t size, char *out,
                       GArray *outputs)
{
	const Entry *holder = holder_of(view, number);
	ZfRunOutput output = { { holder->tiling, number - holder->first_chunk, offset, size },
		               out };

	if (holder->contents)
		memcpy(out, holder->contents->str + offset, size);
	else
		g_array_append_val(outputs, output);
}

char *zf_zarr_chunk_name(const ZfView *view, const ZfTiling *tiling, uint64_t tile)
{
	size_t rank = tiling->array->rank;
	GString *name = g_string_new(((const Folder *)view)->format == 3 ? "c" : rank ? "" : "0");
	uint64_t index[ZF_MAX_RANK];

	zf_unravel(rank, tile, tiling->grid, index);
	for (size_t d = 0; d < rank; d++)
		g_string_append_printf(name, "%s%" PRIu64, name->len ? "." : "", index[d]);
	return g_string_free(name, false);
}

/* Reads the name leniently, and accepts it only if that chunk is called exactly so. */
static bool find_chunk(const ZfView *view, const ZfTiling *tiling, const char *name, uint64_t *tile)
{
	char *rest = (char *)name;

	*tile = 0;
	for (size_t d = 0; d < tiling->array->rank; d++) {
		uint64_t index = g_ascii_strtoull(rest + strspn(rest, "c."), &rest, 10);

		if (index >= tiling->grid[d])
			return false;
		*tile = *tile * tiling->grid[d] + index;
	}

	g_autofree char *canonical = zf_zarr_chunk_name(view, tiling, *tile);

	return zf_is(name, canonical);
}

static bool lookup(const ZfView *view, uint64_t folder, const char *name, uint64_t *number)
{
	const Entry *parent = entry_at(view, folder),
	            *found = zf_find_named(parent->children, name);

	if (found)
		*number = found->number;
	else if (parent->tiling && find_chunk(view, parent->tiling, name, number))
		*number += parent->first_chunk;
	else
		return false;
	return true;
}

static char *child(const ZfView *view, uint64_t folder, uint64_t index, uint64_t *number)
{
	const Entry *parent = entry_at(view, folder);

	if (index < parent->children->len) {
		const Entry *entry = parent->children->pdata[index];

		*number = entry->number;
		return g_strdup(entry->name);
	}
	index -= parent->children->len;
	*number = parent->first_chunk + index;
	return parent->tiling && index < parent->tiling->count
	               ? zf_zarr_chunk_name(view, parent->tiling, index)
	               : NULL;
}

/* A copy made from part of a listing would read as fill, so it is all or nothing. */
static bool check_listing(const ZfView *view, uint64_t folder, GError **error)
{
	const Entry *entry = entry_at(view, folder);

	return !entry->tiling || entry->tiling->count <= MOST_LISTED ||
	       zf_fail(error, UNSUPPORTED,
	               "%s has %" PRIu64 " chunk files, past the limit of %d for a listing; "
	               "they can still be opened by name",
	               entry->name, entry->tiling->count, MOST_LISTED);
}

static bool find_parent(const ZfView *view, uint64_t number, uint64_t *parent)
{
	const Folder *folder = (const Folder *)view;

	if (number == 0 ||
	    number >= (number < FIRST_CHUNK ? folder->entries->len : folder->next_chunk))
		return false;
	*parent = number < FIRST_CHUNK ? entry_at(view, number)->parent
	                               : holder_of(view, number)->number;
	return true;
}

static uint64_t survey(const ZfView *view, GChecksum *checksum)
{
	uint64_t size = 0;

	ZF_EACH (Entry, entry, ((const Folder *)view)->entries) {
		size += entry->contents ? entry->contents->len : 0;
		if (checksum && entry->contents)
			g_checksum_update(checksum, (const guchar *)entry->contents->str,
			                  (gssize)entry->contents->len);
	}
	return size;
}

static void free_entry(void *data)
{
	Entry *entry = data;

	if (entry->contents)
		g_string_free(entry->contents, true);
	g_clear_pointer(&entry->children, g_ptr_array_unref);
	g_free(entry->tiling);
	g_free(entry->frozen_tile);
	g_free(entry->name);
	g_free(entry);
}

static void free_folder(ZfView *view)
{
	Folder *folder = (Folder *)view;

	g_ptr_array_unref(folder->entries);
	g_ptr_array_unref(folder->arrays);
	g_array_unref(folder->first_chunks);
	g_free(folder);
}

static Entry *add_entry(Folder *folder, Entry *parent, const char *name, const char *contents)
{
	Entry *entry = g_new(Entry, 1);

	*entry = (Entry){ g_strdup(name), folder->entries->len, parent ? parent->number : 0,
		          contents ? g_string_new(contents) : NULL,
		          contents ? NULL : g_ptr_array_new() };
	g_ptr_array_add(folder->entries, entry);
	if (parent)
		g_ptr_array_add(parent->children, entry);
	return entry;
}

static void finish_folder(Folder *folder, Entry *entry, const char *path, cJSON *documents)
{
	const cJSON *document;

	if (!*path)
		zf_consolidate(documents, g_steal_pointer(&folder->listed), folder->format);
	cJSON_ArrayForEach (document, documents) {
		g_autofree char *text = zf_json_print(document);

		add_entry(folder, entry, document->string, text);
	}
	g_ptr_array_sort(entry->children, zf_compare_named);
	if (*path)
		zf_list_documents(folder->listed, path, documents, folder->format);
	cJSON_Delete(documents);
}

static GString *encode_strings(const ZfArray *array)
{
	GString *out = g_string_new(NULL);
	uint64_t count = zf_array_size(array);

	zf_put_le(out, count, 4);
	for (uint64_t i = 0; i < count; i++) {
		ZfText text = zf_array_string(array, i);

		zf_put(out, text, 4 + zf_text_length(text));
	}
	return out;
}

static ZfShownArray as_shown(const Folder *folder, const ZfArray *array)
{
	return (ZfShownArray){ .folder = folder->options->folder,
		               .purpose = folder->purpose,
		               .array = array,
		               .role = g_hash_table_lookup(folder->roles, array) };
}

bool zf_zarr_view_freeze(ZfView *view, GError **error)
{
	Folder *folder = (Folder *)view;

	for (guint i = 0; !folder->is_frozen && i < folder->arrays->len; i++) {
		const Entry *entry = folder->arrays->pdata[i];
		ZfShownArray shown = as_shown(folder, entry->tiling->array);

		if (!zf_frozen_shapes_freeze(folder->frozen_shapes, &shown, entry->frozen_tile,
		                             error))
			return false;
	}
	folder->is_frozen = true;
	return true;
}

static bool add_array(Folder *folder, Entry *parent, const ZfGroup *group, const ZfArray *array,
                      GError **error)
{
	Entry *entry = add_entry(folder, parent, array->name, NULL);
	ZfEncoding unchanged = zf_encoding_unchanged(array->type);
	ZfShownArray shown = as_shown(folder, array);
	ZfTiling tiling;
	g_autofree char *path = g_strconcat(group->path, array->name, "/", NULL);

	if (!zf_choose_tiling(array, shown.role, &unchanged, folder->purpose,
	                      &folder->options->shapes, &tiling, error))
		return false;
	entry->frozen_tile = g_memdup2(tiling.tile, sizeof tiling.tile);
	if (!zf_frozen_shapes_apply(folder->frozen_shapes, &shown, entry->frozen_tile, error))
		return false;
	if (array->strings)
		entry->contents = encode_strings(array);
	else if (memcmp(tiling.tile, entry->frozen_tile, sizeof tiling.tile) != 0)
		tiling = zf_tiling_make(array, &unchanged, entry->frozen_tile);
	if (tiling.count > ZF_MAX_ENTRIES - folder->next_chunk)
		return zf_fail(error, UNSUPPORTED, "more chunk files than the limit of 2^40");
	entry->tiling = g_memdup2(&tiling, sizeof tiling);
	entry->first_chunk = folder->next_chunk;
	folder->next_chunk += tiling.count;
	g_ptr_array_add(folder->arrays, entry);
	g_array_append_val(folder->first_chunks, entry->first_chunk);
	finish_folder(folder, entry, path,
	              zf_describe_array(&tiling, folder->format, folder->options));
	return true;
}

static bool add_group(Folder *folder, Entry *parent, const ZfGroup *group, GError **error)
{
	Entry *entry = add_entry(folder, parent, group->name, NULL);

	ZF_EACH (ZfArray, array, group->arrays)
		if (!add_array(folder, entry, group, array, error))
			return false;
	ZF_EACH (ZfGroup, subgroup, group->groups)
		if (!add_group(folder, entry, subgroup, error))
			return false;
	finish_folder(folder, entry, group->path, zf_describe_group(group, folder->format));
	return true;
}

ZfView *zf_zarr_view_new(const ZfDataset *dataset, GHashTable *roles, ZfFrozenShapes *frozen_shapes,
                         ZfPurpose purpose, const ZfViewOptions *options, GError **error)
{
	static const ZfViewKind kind = { stat_entry,    read_entry,  NULL,   lookup,     child,
		                         check_listing, find_parent, survey, free_folder };
	Folder *folder = g_new(Folder, 1);

	*folder = (Folder){ .view.kind = &kind,
		            .format = options->zarr_format ? options->zarr_format : dataset->format,
		            .entries = g_ptr_array_new_with_free_func(free_entry),
		            .arrays = g_ptr_array_new(),
		            .first_chunks = g_array_new(false, false, sizeof(uint64_t)),
		            .next_chunk = FIRST_CHUNK,
		            .listed = cJSON_CreateObject(),
		            .roles = roles,
		            .frozen_shapes = frozen_shapes,
		            .purpose = purpose,
		            .options = options };
	if (add_group(folder, NULL, dataset->root, error))
		return &folder->view;
	cJSON_Delete(folder->listed);
	free_folder(&folder->view);
	return NULL;
}

static void visit_below(const ZfView *view, const Entry *entry, const char *path,
                        ZfVisitZarrEntry *visit, void *context)
{
	g_autofree char *only = entry->contents && entry->tiling
	                                ? zf_zarr_chunk_name(view, entry->tiling, 0)
	                                : NULL;
	g_autofree char *file = g_build_filename(path, only, NULL);

	if (entry->contents || entry->tiling)
		visit(context, file, entry->contents, entry->contents ? NULL : entry->tiling);
	for (guint i = 0; entry->children && i < entry->children->len; i++) {
		const Entry *inner = entry->children->pdata[i];
		g_autofree char *below = g_build_filename(path, inner->name, NULL);

		visit_below(view, inner, below, visit, context);
	}
}

void zf_zarr_view_visit(const ZfView *view, ZfVisitZarrEntry *visit, void *context)
{
	visit_below(view, entry_at(view, 0), ".", visit, context);
}
