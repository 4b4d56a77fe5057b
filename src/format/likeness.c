#include "zarrfs/format/likeness.h"

#include "zarrfs/base/util.h"
#include "zarrfs/cf/values/packing.h"
#include "zarrfs/format/scanners.h"
#include "zarrfs/zarr/metadata.h"

#define HEAD (64 * ZF_KIB)

typedef struct {
	ZfArray *array; /* whose node has gone */
	ZfChunkMap *map;
	GArray *places; /* of ZfChunkPlace, by offset; or NULL for a range */
	bool is_placed;
	int64_t shifts[ZF_MAX_RANK]; /* of its indices, to those of the array */
} Variable;

struct ZfLikeness {
	const ZfArray *array;
	bool is_known;
	GPtrArray *variables;
};

static void free_variable(void *data)
{
	Variable *variable = data;

	zf_array_free(variable->array);
	zf_chunk_map_free(variable->map);
	g_clear_pointer(&variable->places, g_array_unref);
	g_free(variable);
}

ZfLikeness *zf_likeness_new(const ZfArray *array)
{
	ZfLikeness likeness = { .array = array,
		                .variables = g_ptr_array_new_with_free_func(free_variable) };

	return g_memdup2(&likeness, sizeof likeness);
}

void zf_likeness_free(ZfLikeness *likeness)
{
	g_ptr_array_unref(likeness->variables);
	g_free(likeness);
}

bool zf_likeness_is_known(const ZfLikeness *likeness)
{
	return likeness->is_known;
}

static bool is_big_endian(const ZfArray *array)
{
	g_autofree char *text = zf_json_print(array->node.metadata);

	return zf_type_word_size(array->type) > 1 &&
	       (strstr(text, "\"dtype\":\">") || strstr(text, "\"endian\":\"big\""));
}

/* A set may have written the packing with the digits of a float. */
static bool has_same_elements(const ZfArray *own, const ZfArray *shown)
{
	ZfPacking one = zf_packing_of(own), other = zf_packing_of(shown);

	return zf_type_equal(own->type, shown->type) &&
	       is_big_endian(own) == is_big_endian(shown) &&
	       (float)one.scale == (float)other.scale && (float)one.offset == (float)other.offset;
}

/* The array may have further dimensions in front. A range may be cut into any whole rows. */
static bool has_same_chunks(const ZfArray *own, const ZfArray *shown)
{
	bool is_range = zf_json_get(own->node.metadata, "is_range"), is_in_row = false;
	size_t more = shown->rank - own->rank;

	for (size_t d = 0; own->rank <= shown->rank && d < shown->rank; d++) {
		uint64_t length = d < more ? 1 : (is_range ? own->shape : own->chunk)[d - more];

		if (shown->chunk[d] != length && (!is_range || is_in_row || d < more))
			return false;
		is_in_row |= shown->chunk[d] > 1;
	}
	return own->rank <= shown->rank;
}

static int compare_offsets(const void *a, const void *b)
{
	return ZF_ORDER(((const ZfChunkPlace *)a)->offset, ((const ZfChunkPlace *)b)->offset);
}

static void add_if_alike(ZfLikeness *likeness, ZfImage *image, const cJSON *map, ZfNode node)
{
	g_autoptr(ZfArray) own = node.metadata ? zf_array_parse("", "", &node, NULL) : NULL;

	if (!own || !has_same_elements(own, likeness->array) ||
	    !has_same_chunks(own, likeness->array))
		return;

	Variable variable = { g_steal_pointer(&own), zf_chunk_map_parse(map) };
	g_autoptr(GBytes) list = variable.map->index
	                                 ? zf_scan_hdf5_index(image, variable.map->index)
	                         : variable.map->list ? g_bytes_ref(variable.map->list)
	                                              : NULL;

	if (variable.map->index || variable.map->list)
		variable.places = g_array_new(false, false, sizeof(ZfChunkPlace));
	if (list) {
		g_array_append_vals(variable.places, g_bytes_get_data(list, NULL),
		                    g_bytes_get_size(list) / sizeof(ZfChunkPlace));
		g_array_sort(variable.places, compare_offsets);
	}
	g_ptr_array_add(likeness->variables, g_memdup2(&variable, sizeof variable));
}

/* The documents are in the order of the maps, with those of groups between them. */
static void add_variables(ZfLikeness *likeness, ZfImage *image, const cJSON *header)
{
	const cJSON *maps = zf_json_get(header, "maps"), *map = maps->child, *document;
	const cJSON *named = zf_json_get(maps, likeness->array->path);

	cJSON_ArrayForEach (document, zf_json_get(header, "metadata")) {
		if (!g_str_has_suffix(document->string, "/.zarray"))
			continue;
		if (!named || map == named)
			add_if_alike(likeness, image, map, (ZfNode){ 2, document, document->next });
		map = map->next;
	}
}

GBytes *zf_scan_likeness(ZfImage *image, const void *subject)
{
	ZfLikeness *likeness = (ZfLikeness *)subject;
	ZfSlice start = zf_image_get_up_to(image, 0, HEAD);
	g_autoptr(GBytes) head = g_bytes_new_static(start.at, start.left);
	const ZfFileFormat *format = zf_format_of_head(head);
	ZfScanner *scanner = format && format->scan != zf_scan_tiff ? format->scan : NULL;
	g_autoptr(GBytes) text = scanner ? scanner(image, ZF_HOLD_NO_VALUES) : NULL;
	g_autoptr(cJSON) header =
	        text && !zf_image_has_failed(image)
	                ? zf_json_parse(g_bytes_get_data(text, NULL), g_bytes_get_size(text), NULL)
	                : NULL;
	g_autofree char *label = zf_array_label(likeness->array);

	g_ptr_array_set_size(likeness->variables, 0);
	likeness->is_known = header && zf_type_is_number(likeness->array->type) &&
	                     !zf_json_get(zf_json_get(header, "omitted"), label);
	if (likeness->is_known)
		add_variables(likeness, image, header);
	return g_bytes_new("", 0);
}

/* The index of the first element of the chunk that lies there. */
static bool find_start(const Variable *variable, ZfSpan span, uint64_t *start)
{
	const ZfArray *own = variable->array;
	const ZfChunkMap *map = variable->map;

	if (variable->places) {
		const ZfChunkPlace *place =
		        variable->places->len
		                ? bsearch(&(ZfChunkPlace){ .offset = span.offset },
		                          variable->places->data, variable->places->len,
		                          sizeof *place, compare_offsets)
		                : NULL;

		if (!place || place->size != span.size || place->skipped || map->contents)
			return false;
		zf_unravel(own->rank, place->chunk, own->grid, start);
		for (size_t d = 0; d < own->rank; d++)
			start[d] *= own->chunk[d];
		return true;
	}

	uint64_t size = zf_array_size(own) * own->type.size, at = span.offset - map->offset;

	if (size == 0 || span.offset < map->offset)
		return false;

	uint64_t piece = map->record_size ? size / own->shape[0] : size,
	         each = map->record_size ?: size;

	zf_unravel(own->rank, (at / each * piece + at % each) / own->type.size, own->shape, start);
	return at / each < size / piece && at % each % own->type.size == 0 && at % each < piece &&
	       span.size <= zf_round_up(piece - at % each, 4);
}

/* Along a dimension that the file has all of, it has the array's own indices. */
static bool lies_at(Variable *variable, const ZfArray *shown, uint64_t chunk, ZfSpan span)
{
	const ZfArray *own = variable->array;
	uint64_t start[ZF_MAX_RANK], index[ZF_MAX_RANK];
	int64_t shifts[ZF_MAX_RANK] = { 0 };
	size_t more = shown->rank - own->rank;

	if (!find_start(variable, span, start))
		return false;
	zf_unravel(shown->rank, chunk, shown->grid, index);
	for (size_t d = 0; d < own->rank; d++) {
		shifts[d] = (int64_t)(zf_edges_nth(shown->edges[d + more], index[d + more]).start -
		                      start[d]);
		if (shifts[d] != 0 && own->shape[d] == shown->shape[d + more])
			return false;
	}
	if (!variable->is_placed)
		memcpy(variable->shifts, shifts, sizeof shifts);
	variable->is_placed = true;
	return memcmp(variable->shifts, shifts, sizeof shifts) == 0;
}

bool zf_likeness_check(ZfLikeness *likeness, uint64_t chunk, ZfSpan span, GError **error)
{
	ZF_EACH (Variable, variable, likeness->variables)
		if (lies_at(variable, likeness->array, chunk, span))
			return true;
	return zf_fail(
	        error, FAILED,
	        "the file has changed since the reference was written: %s; make the references again, or mount the files themselves",
	        likeness->variables->len > 0
	                ? "its own header has no such chunk there"
	                : "its own header has the variable with another type, packing or chunks");
}
