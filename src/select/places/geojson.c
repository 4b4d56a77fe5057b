/* The polygons of a GeoJSON text. Points and lines, such as a basin's outlet, enclose nothing. */
#include "zarrfs/select/places/area.h"

#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define IN_DEGREES "CRS:?84$|EPSG[:/0]*(4326|4258|4269|4283)$"
#define REPROJECT "; ogr2ogr -t_srs EPSG:4326 converts it"
#define SURE_CROSSING 270 /* degrees of longitude, from one corner to the next */
#define BOX_CORNERS 5     /* with the first again */

static bool read_corner(const cJSON *position, ZfPlace *corner, GError **error)
{
	if (!cJSON_IsArray(position) || !zf_json_to_double(position->child, &corner->longitude) ||
	    !zf_json_to_double(position->child->next, &corner->latitude))
		return zf_fail(error, USAGE, "a corner of a polygon is not [longitude, latitude]");
	return (fabs(corner->latitude) <= 90 + ZF_WIDEST_EDGE &&
	        fabs(corner->longitude) <= 360 + ZF_WIDEST_EDGE) ||
	       zf_fail(error, USAGE, "[%g, %g] is not [longitude, latitude] in degrees" REPROJECT,
	               corner->longitude, corner->latitude);
}

static bool runs_anticlockwise(const ZfPlace *corners, size_t count)
{
	double twice_area = 0;

	for (size_t i = 0; i < count; i++) {
		ZfPlace from = corners[i], to = corners[(i + 1) % count];

		twice_area += (from.longitude - to.longitude) * (from.latitude + to.latitude);
	}
	return twice_area > 0;
}

/*
 * By RFC 7946, an edge from 170 to -170 goes the long way round; people mean the short one. An
 * outline with many corners has no such long edge. A box is told by its winding, if that is the
 * RFC's. An edge of a whole turn runs along a parallel.
 */
static bool cross_seam(ZfPlace *corners, size_t count, bool is_hole, GError **error)
{
	double first = corners[0].longitude, last = first, shift = 0, least_jump = INFINITY;

	for (size_t i = 1; i <= count; i++) {
		double written = i < count ? corners[i].longitude : first, jump = written - last;

		if (fabs(jump) > 180 && fabs(fabs(jump) - 360) > ZF_WIDEST_EDGE) {
			shift -= copysign(360, jump);
			least_jump = MIN(least_jump, fabs(jump));
		}
		last = written;
		if (i < count)
			corners[i].longitude += shift;
	}
	if (isinf(least_jump) ||
	    (shift == 0 && least_jump >= SURE_CROSSING &&
	     (count > BOX_CORNERS || is_hole || runs_anticlockwise(corners, count))))
		return true;
	return zf_fail(
	        error, USAGE,
	        "an edge spans %g degrees of longitude, and may go either way round; add corners along it, and write 190 for -170 across the seam",
	        least_jump);
}

static bool add_ring(ZfArea *area, const cJSON *ring, bool is_hole, GError **error)
{
	size_t count = cJSON_IsArray(ring) ? cJSON_GetArraySize(ring) : 0, read = 0;
	g_autofree ZfPlace *corners = g_new0(ZfPlace, count);
	const cJSON *position;

	if (count < 3)
		return zf_fail(error, USAGE,
		               "a polygon is not a list of rings, each of three corners or more");
	cJSON_ArrayForEach (position, ring)
		if (!read_corner(position, &corners[read++], error))
			return false;
	if (!cross_seam(corners, count, is_hole, error))
		return false;
	zf_area_add_ring(area, corners, count, is_hole);
	return true;
}

static bool add_polygon(ZfArea *area, const cJSON *rings, GError **error)
{
	const cJSON *ring;

	if (!cJSON_IsArray(rings))
		return zf_fail(error, USAGE, "a polygon has no list of coordinates");
	cJSON_ArrayForEach (ring, rings)
		if (!add_ring(area, ring, ring != rings->child, error))
			return false;
	return true;
}

static bool add_each(ZfArea *area, const cJSON *object, const char *key, typeof(add_polygon) *add,
                     GError **error)
{
	const cJSON *list = zf_json_get(object, key), *item;

	if (!cJSON_IsArray(list))
		return zf_fail(error, USAGE, "a list of \"%s\" is missing", key);
	cJSON_ArrayForEach (item, list)
		if (!add(area, item, error))
			return false;
	return true;
}

static bool add_object(ZfArea *area, const cJSON *object, GError **error)
{
	const char *type = zf_json_get_string(object, "type");
	const cJSON *crs = zf_json_get(object, "crs");

	if (crs &&
	    !zf_matches(IN_DEGREES, zf_json_get_string(zf_json_get(crs, "properties"), "name")))
		return zf_fail(error, USAGE,
		               "its \"crs\" is not known to be longitude and latitude" REPROJECT);
	if (zf_matches("^FeatureCollection$", type))
		return add_each(area, object, "features", add_object, error);
	if (zf_matches("^GeometryCollection$", type))
		return add_each(area, object, "geometries", add_object, error);
	if (zf_matches("^Feature$", type) && cJSON_GetObjectItemCaseSensitive(object, "geometry"))
		return !zf_json_get(object, "geometry") ||
		       add_object(area, zf_json_get(object, "geometry"), error);
	if (zf_matches("^MultiPolygon$", type))
		return add_each(area, object, "coordinates", add_polygon, error);
	if (zf_matches("^Polygon$", type))
		return add_polygon(area, zf_json_get(object, "coordinates"), error);
	return zf_matches("^(Multi)?(Point|LineString)$", type) ||
	       zf_fail(error, USAGE, "an object is no GeoJSON geometry, feature or collection");
}

ZfArea *zf_area_from_geojson(const char *text, GError **error)
{
	g_autoptr(cJSON) json = zf_json_parse(text, strlen(text), error);
	g_autoptr(ZfArea) area = zf_area_new();

	if (!json || !add_object(area, json, error))
		return NULL;
	return zf_area_finish(area) ? g_steal_pointer(&area)
	                            : zf_fail_null(error, USAGE, "there is no polygon");
}
