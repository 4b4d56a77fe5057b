#include "zarrfs/cf/geo/transform.h"

#include <math.h>

#include "zarrfs/base/util.h"

#define GDAL_NAME "GeoTransform"
#define RASTERIO_NAME "transform" /* which is also given to other things than six numbers */

/* In printed JSON: rows of a matrix, or a text such as Python's "Affine(30.0, 0.0, ...)". */
#define SIX_NUMBERS "(?<![\\d.])([-+]?[\\d.]++(e[-+]?\\d+)?([][\\s,;|)\"]|\\\\n)++){6}"

static const char *const transforms[] = { "spatial:transform", "proj:transform", GDAL_NAME,
	                                  RASTERIO_NAME };
static const char *const boxes[] = { "spatial:bbox", "proj:bbox" };
static const char *const shapes[] = { "spatial:shape", "proj:shape" };

/* Returns how many finite numbers a list, or a text with spaces, begins with. */
static size_t read_numbers(const cJSON *json, double *numbers, size_t most)
{
	const cJSON *item = cJSON_IsArray(json) ? json->child : NULL;
	char *text = cJSON_GetStringValue(json), *end;
	size_t count = 0;

	for (; item && count < most; item = item->next, count++)
		if (!zf_json_to_double(item, &numbers[count]) || !isfinite(numbers[count]))
			return count;
	for (; text && count < most; text = end + strspn(end, " ,"), count++) {
		numbers[count] = g_ascii_strtod(text, &end);
		if (end == text || !isfinite(numbers[count]))
			break;
	}
	return count;
}

/* A matrix may have its last row, 0 0 1. With another, it is transposed or projective. */
static bool read_transform(const cJSON *attributes, const char *name, ZfTransform *transform)
{
	double n[10];
	size_t count = read_numbers(zf_json_get(attributes, name), n, G_N_ELEMENTS(n));

	if (count != 6 && !(count == 9 && n[6] == 0 && n[7] == 0 && n[8] == 1))
		return false;
	*transform = zf_is(name, GDAL_NAME) ? (ZfTransform){ n[1], n[2], n[0], n[4], n[5], n[3] }
	                                    : (ZfTransform){ n[0], n[1], n[2], n[3], n[4], n[5] };
	return transform->a * transform->e != transform->b * transform->d;
}

ZfPlacement zf_placement_read(const cJSON *attributes)
{
	const char *type = zf_json_get_string(attributes, "spatial:transform_type");
	ZfPlacement found = { 0 };
	double n[5];

	if (type && !zf_is(type, "affine"))
		return found;
	for (size_t i = 0; i < G_N_ELEMENTS(transforms) && !found.has_transform; i++)
		found.has_transform = read_transform(attributes, transforms[i], &found.transform);
	for (size_t i = 0; i < G_N_ELEMENTS(boxes) && !found.has_box; i++)
		found.has_box =
		        read_numbers(zf_json_get(attributes, boxes[i]), n, G_N_ELEMENTS(n)) == 4 &&
		        n[0] < n[2] && n[1] < n[3];
	if (found.has_box)
		memcpy(found.box, n, sizeof found.box);
	for (size_t i = 0; i < G_N_ELEMENTS(shapes) && !found.has_shape; i++)
		found.has_shape = read_numbers(zf_json_get(attributes, shapes[i]), n, 3) == 2;
	if (found.has_shape)
		memcpy(found.shape, n, sizeof found.shape);
	return found;
}

ZfTransform zf_transform_of_box(const double box[4], ZfCells cells, bool is_node)
{
	return (ZfTransform){ .a = (box[2] - box[0]) / (double)MAX(cells.width - is_node, 1),
		              .c = box[0],
		              .e = (box[1] - box[3]) / (double)MAX(cells.height - is_node, 1),
		              .f = box[3] };
}

ZfTransform zf_transform_move(ZfTransform transform, double columns, double rows)
{
	transform.c += transform.a * columns + transform.b * rows;
	transform.f += transform.d * columns + transform.e * rows;
	return transform;
}

cJSON *zf_transform_to_gdal(const ZfTransform *transform)
{
	const double numbers[] = { transform->c, transform->a, transform->b,
		                   transform->f, transform->d, transform->e };
	g_autoptr(GString) text = g_string_new(NULL);
	char digits[G_ASCII_DTOSTR_BUF_SIZE];

	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		g_string_append_printf(text, "%s%s", i ? " " : "",
		                       g_ascii_dtostr(digits, sizeof digits, numbers[i]));
	return cJSON_CreateString(text->str);
}

/* Whether or not it can be read here, since another tool may go by it. */
static bool has_transform(const cJSON *attributes, const char *name)
{
	const cJSON *value = zf_json_get(attributes, name);
	g_autofree char *text = value ? zf_json_print(value) : NULL;

	return value && (!zf_is(name, RASTERIO_NAME) || cJSON_GetArraySize(value) >= 6 ||
	                 zf_matches(SIX_NUMBERS, text));
}

bool zf_placement_has_transform(const cJSON *attributes)
{
	for (size_t i = 0; i < G_N_ELEMENTS(transforms); i++)
		if (has_transform(attributes, transforms[i]))
			return true;
	return false;
}

void zf_placement_drop_transform(cJSON *attributes)
{
	for (size_t i = 0; i < G_N_ELEMENTS(transforms); i++)
		if (has_transform(attributes, transforms[i]))
			cJSON_DeleteItemFromObjectCaseSensitive(attributes, transforms[i]);
}

/* Each moves by itself, since GDAL's is of corners where GeoZarr's may be of centres. */
static void move_transform(cJSON *attributes, const cJSON *stored, const char *name, ZfCells cells)
{
	ZfTransform own;

	if (!read_transform(stored, name, &own))
		return;
	own = zf_transform_move(own, (double)cells.column, (double)cells.row);

	const double numbers[] = { own.a, own.b, own.c, own.d, own.e, own.f, 0, 0, 1 };
	size_t count = cJSON_GetArraySize(zf_json_get(stored, name)) == 9 ? 9 : 6;

	zf_json_set(attributes, name,
	            zf_is(name, GDAL_NAME) ? zf_transform_to_gdal(&own)
	                                   : zf_json_new_doubles(numbers, count));
}

static cJSON *box_around(const ZfTransform *transform, ZfCells cells, bool is_node)
{
	double box[] = { INFINITY, INFINITY, -INFINITY, -INFINITY }, inset = is_node ? 0.5 : 0;

	for (unsigned corner = 0; corner < 4; corner++) {
		ZfTransform at = zf_transform_move(
		        *transform,
		        (double)cells.column + (corner & 1 ? (double)cells.width - inset : inset),
		        (double)cells.row + (corner & 2 ? (double)cells.height - inset : inset));

		box[0] = fmin(box[0], at.c);
		box[1] = fmin(box[1], at.f);
		box[2] = fmax(box[2], at.c);
		box[3] = fmax(box[3], at.f);
	}
	return zf_json_new_doubles(box, G_N_ELEMENTS(box));
}

void zf_placement_move(cJSON *attributes, const cJSON *stored, const ZfTransform *transform,
                       ZfCells cells, bool is_node)
{
	const uint64_t shape[] = { cells.height, cells.width };

	for (size_t i = 0; i < G_N_ELEMENTS(transforms); i++)
		move_transform(attributes, stored, transforms[i], cells);
	for (size_t i = 0; i < G_N_ELEMENTS(boxes); i++)
		if (zf_json_get(stored, boxes[i]))
			zf_json_set(attributes, boxes[i],
			            transform ? box_around(transform, cells, is_node) : NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
		if (cJSON_GetArraySize(zf_json_get(stored, shapes[i])) == 2)
			zf_json_set(attributes, shapes[i], zf_json_new_uints(shape, 2));
}
