/* netCDF's classic formats: CDF-1, CDF-2 with 64-bit offsets, and CDF-5 with 64-bit counts too. */
#include "zarrfs/format/scanners.h"

#include <inttypes.h>

#include "zarrfs/base/util.h"
#include "zarrfs/format/header.h"

#define COST_OF_VARIABLE ZF_KIB

enum { DIMENSIONS = 10, VARIABLES, ATTRIBUTES };

typedef struct {
	char *name;
	uint64_t length; /* 0 for that of the records */
} Dimension;

typedef struct {
	ZfScannedVariable scanned; /* owns its label */
	cJSON *attributes;
	uint64_t begin, size; /* of all of it, or of its part of a record */
	bool has_records, has_too_many_dimensions;
} Variable;

typedef struct {
	ZfImage *image;
	uint64_t at;
	size_t count_size, offset_size;
	bool is_cut_off; /* so that the rest of the header cannot be found */
	GArray *dimensions, *variables;
	uint64_t records, record_size;
} Scan;

/* All is padded to four bytes. */
static ZfSlice next_bytes(Scan *scan, uint64_t size)
{
	ZfSlice bytes = scan->is_cut_off ? (ZfSlice){ scan->image }
	                                 : zf_image_get(scan->image, scan->at, size);

	scan->is_cut_off = !bytes.at;
	scan->at += zf_round_up(bytes.left, 4);
	return bytes;
}

static uint64_t next_number(Scan *scan, size_t size)
{
	ZfSlice bytes = next_bytes(scan, size);

	return zf_take_be(&bytes, size);
}

static uint64_t next_count(Scan *scan)
{
	return next_number(scan, scan->count_size);
}

static void give_up(Scan *scan, const char *what)
{
	zf_image_fail(scan->image, ZF_ERROR_INVALID, "the file is damaged: %s", what);
	scan->is_cut_off = true;
}

static char *next_name(Scan *scan)
{
	char *name = zf_slice_name(next_bytes(scan, next_count(scan)));

	if (!*name)
		give_up(scan, "a name is empty");
	return name;
}

static ZfType next_type(Scan *scan)
{
	static const ZfType types[] = {
		{ ZF_INT, 1 },   { ZF_BYTES, 1 }, { ZF_INT, 2 },  { ZF_INT, 4 },
		{ ZF_FLOAT, 4 }, { ZF_FLOAT, 8 }, { ZF_UINT, 1 }, { ZF_UINT, 2 },
		{ ZF_UINT, 4 },  { ZF_INT, 8 },   { ZF_UINT, 8 },
	};
	uint64_t n = next_number(scan, 4) - 1;
	ZfType type = types[n < G_N_ELEMENTS(types) ? n : 0];

	if (n >= G_N_ELEMENTS(types))
		give_up(scan, "a type is unknown");
	type.big_endian = true;
	return type;
}

static uint64_t begin_list(Scan *scan, uint64_t expected)
{
	uint64_t tag = next_number(scan, 4), count = next_count(scan);

	if (tag != expected && (tag != 0 || count != 0))
		give_up(scan, "a list in its header is not the one that is due");
	return count;
}

static cJSON *next_attributes(Scan *scan)
{
	cJSON *attributes = cJSON_CreateObject();

	for (uint64_t left = begin_list(scan, ATTRIBUTES); left > 0 && !scan->is_cut_off; left--) {
		g_autofree char *name = next_name(scan);
		ZfType type = next_type(scan);
		uint64_t count = next_count(scan);
		ZfSlice values = next_bytes(scan, MIN(count, INT64_MAX / 8) * type.size);

		if (type.kind == ZF_BYTES)
			zf_add_attribute(attributes, name, zf_slice_text(values));
		else
			zf_add_numbers(attributes, name, type, values);
	}
	return attributes;
}

static void read_dimensions(Scan *scan)
{
	for (uint64_t left = begin_list(scan, DIMENSIONS); left > 0 && !scan->is_cut_off; left--) {
		Dimension dimension = { .name = next_name(scan) };

		dimension.length = next_count(scan);
		g_array_append_val(scan->dimensions, dimension);
	}
}

/* The size that the header states is cut off at 4 GiB, so it is worked out from the shape. */
static void read_shape(Scan *scan, Variable *variable)
{
	ZfScannedVariable *scanned = &variable->scanned;
	uint64_t rank = next_count(scan);

	variable->size = 1;
	variable->has_too_many_dimensions = rank > ZF_MAX_RANK;
	for (uint64_t d = 0; d < rank && !scan->is_cut_off; d++) {
		uint64_t n = next_count(scan);

		if (n >= scan->dimensions->len) {
			give_up(scan, "a variable has a dimension that is not defined");
			return;
		}

		const Dimension *dimension = &g_array_index(scan->dimensions, Dimension, n);

		variable->has_records |= dimension->length == 0;
		if (dimension->length == 0 && d > 0)
			give_up(scan, "the unlimited dimension is not a variable's first");
		if (!zf_product(&variable->size, 1, MAX(dimension->length, 1), &(uint64_t){ 0 }) ||
		    (variable->size *= MAX(dimension->length, 1)) > INT64_MAX / 16)
			give_up(scan, "a variable is larger than any file");
		if (d < ZF_MAX_RANK) {
			scanned->dimensions[scanned->rank] = dimension->name;
			scanned->shape[scanned->rank++] = dimension->length;
		}
	}
}

static void read_variables(Scan *scan)
{
	for (uint64_t left = begin_list(scan, VARIABLES);
	     left > 0 && !scan->is_cut_off && zf_image_spend(scan->image, 1, COST_OF_VARIABLE);
	     left--) {
		Variable variable = { .scanned.label = next_name(scan) };

		read_shape(scan, &variable);
		variable.attributes = next_attributes(scan);
		variable.scanned.type = next_type(scan);
		variable.size *= variable.scanned.type.size;
		next_count(scan);
		variable.begin = next_number(scan, scan->offset_size);
		g_array_append_val(scan->variables, variable);
	}
}

static Variable *variable_at(const Scan *scan, guint i)
{
	return &g_array_index(scan->variables, Variable, i);
}

/* A writer that streams leaves all ones for the count. A lone variable's records are not padded. */
static void measure_records(Scan *scan)
{
	uint64_t count = 0, lone_size = 0, begin = UINT64_MAX, size = zf_image_size(scan->image);

	for (guint i = 0; i < scan->variables->len; i++) {
		const Variable *variable = variable_at(scan, i);

		if (!variable->has_records)
			continue;
		count++;
		lone_size = variable->size;
		begin = MIN(begin, variable->begin);
		scan->record_size =
		        MIN(scan->record_size + zf_round_up(variable->size, 4), INT64_MAX);
	}
	scan->record_size = count == 1 ? lone_size : scan->record_size;
	if (scan->records == UINT64_MAX >> (64 - 8 * scan->count_size))
		scan->records = begin < size ? (size - begin) / scan->record_size : 0;
}

/* libnetcdf would read zeros where the file ends too soon. */
static bool check_extent(const Scan *scan, const Variable *variable)
{
	uint64_t size = zf_image_size(scan->image);
	uint64_t further = variable->has_records ? scan->records - 1 : 0;

	if (variable->has_records && scan->records == 0)
		return true;
	if (variable->begin < scan->at) {
		zf_image_damaged(scan->image, "a variable begins inside its header");
		return false;
	}
	if (variable->begin <= size && variable->size <= size - variable->begin &&
	    further <= (size - variable->begin - variable->size) / MAX(scan->record_size, 1))
		return true;
	zf_image_fail(scan->image, ZF_ERROR_INVALID,
	              "the file is truncated: it has %" PRIu64 " bytes, and %s reaches further",
	              size, variable->scanned.label);
	return false;
}

static cJSON *map_variable(const Scan *scan, const ZfDraft *draft, Variable *variable)
{
	ZfScannedVariable *scanned = &variable->scanned;
	bool is_spread = variable->has_records && scan->record_size != variable->size;
	uint64_t pieces = is_spread ? scan->records : 1;
	uint64_t bytes = variable->size * (variable->has_records ? scan->records : 1);

	if (!zf_draft_holds(draft, scanned, pieces, bytes)) {
		zf_cut_range(scanned, is_spread);
		return zf_map_of_range(variable->begin, is_spread ? scan->record_size : 0);
	}

	g_autoptr(GByteArray) contents = g_byte_array_new();

	for (uint64_t i = 0; i < pieces; i++) {
		ZfSlice piece = zf_image_get(scan->image, variable->begin + i * scan->record_size,
		                             bytes / pieces);

		g_byte_array_append(contents, (const guint8 *)piece.at, piece.left);
	}
	memcpy(scanned->chunk, scanned->shape, sizeof scanned->chunk);
	return zf_map_of_contents(contents->data, contents->len);
}

static void add_variable(const Scan *scan, ZfDraft *draft, Variable *variable)
{
	ZfScannedVariable *scanned = &variable->scanned;
	uint64_t fill = 0;

	if (variable->has_too_many_dimensions || strchr(scanned->label, '/')) {
		zf_draft_omit(draft, scanned->label,
		              variable->has_too_many_dimensions
		                      ? "it has more dimensions than the limit of 16"
		                      : "its name has a slash");
		return;
	}
	if (variable->has_records)
		scanned->shape[0] = scan->records;
	if (zf_type_is_number(scanned->type))
		zf_find_netcdf_fill(scanned->type, variable->attributes, &fill);
	scanned->fill = &fill;

	cJSON *map = map_variable(scan, draft, variable);

	zf_draft_add_variable(draft, scanned, g_steal_pointer(&variable->attributes), map);
	scanned->fill = NULL;
}

static void clear_dimension(void *dimension)
{
	g_free(((Dimension *)dimension)->name);
}

static void clear_variable(void *variable)
{
	g_free((char *)((Variable *)variable)->scanned.label);
	cJSON_Delete(((Variable *)variable)->attributes);
}

GBytes *zf_scan_netcdf3(ZfImage *image, const void *subject)
{
	g_autoptr(GArray) dimensions = g_array_new(false, false, sizeof(Dimension)),
	                  variables = g_array_new(false, false, sizeof(Variable));
	Scan scan = { .image = image, .dimensions = dimensions, .variables = variables };
	unsigned version = next_number(&scan, 4) & 0xFF;

	if (version != 1 && version != 2 && version != 5) {
		zf_image_fail(image, ZF_ERROR_UNSUPPORTED, "there is no netCDF format CDF-%u",
		              version);
		return NULL;
	}

	ZfDraft draft = zf_draft_begin(image, "netcdf3", !subject);

	g_array_set_clear_func(dimensions, clear_dimension);
	g_array_set_clear_func(variables, clear_variable);
	scan.count_size = version == 5 ? 8 : 4;
	scan.offset_size = version == 1 ? 4 : 8;
	scan.records = next_count(&scan);
	read_dimensions(&scan);
	zf_draft_add_group(&draft, "", next_attributes(&scan));
	read_variables(&scan);
	if (!scan.is_cut_off)
		measure_records(&scan);
	zf_image_set_appetite(image, ZF_ALONE);
	for (guint i = 0; i < variables->len && !scan.is_cut_off; i++)
		if (check_extent(&scan, variable_at(&scan, i)))
			add_variable(&scan, &draft, variable_at(&scan, i));
	return zf_draft_finish(&draft);
}
