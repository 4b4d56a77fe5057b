#include "zarrfs/select/points.h"

#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/select/longitudes.h"

#define EARTH_RADIUS 6371.0 /* km */
#define SAME_PLACE 2e-6     /* radians: what a float's rounding may move */

typedef struct {
	const ZfArray *array;                 /* whose shape both have */
	ZfCoordinate *latitudes, *longitudes; /* one is NULL if a box leaves it open */
} Points;

/* In degrees. */
typedef struct {
	double latitude, longitude;
} Place;

static void clear_points(Points *points)
{
	g_clear_pointer(&points->latitudes, zf_coordinate_unref);
	g_clear_pointer(&points->longitudes, zf_coordinate_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Points, clear_points)

static bool have_same_dimensions(const ZfArray *a, const ZfArray *b)
{
	bool are_same = a->rank == b->rank;

	for (size_t d = 0; are_same && d < a->rank; d++) {
		g_autofree char *one = zf_array_dimension(a, d), *other = zf_array_dimension(b, d);

		are_same = zf_is(one, other) && a->shape[d] == b->shape[d];
	}
	return are_same;
}

static bool load_one(ZfSearch *search, const ZfArray *array, ZfCoordinate **coordinate,
                     GError **error)
{
	*coordinate = array ? zf_search_load(search, array, error) : NULL;
	return !array ||
	       (*coordinate && ((!(*coordinate)->texts && !(*coordinate)->time.has_dates) ||
	                        zf_fail(error, USAGE, "%s holds no degrees", array->name)));
}

static bool load(Points *points, ZfSearch *search, const ZfArray *latitude,
                 const ZfArray *longitude, GError **error)
{
	points->array = latitude ? latitude : longitude;
	if (latitude && longitude && !have_same_dimensions(latitude, longitude))
		return zf_fail(error, USAGE, "%s and %s do not have the same dimensions",
		               latitude->name, longitude->name);
	return load_one(search, latitude, &points->latitudes, error) &&
	       load_one(search, longitude, &points->longitudes, error);
}

/* NaN if it has none. */
static Place place_at(const Points *points, uint64_t index)
{
	return (Place){
		.latitude = points->latitudes
		                    ? (double)zf_coordinate_at(points->latitudes, index).number
		                    : 0,
		.longitude = points->longitudes
		                     ? (double)zf_coordinate_at(points->longitudes, index).number
		                     : 0,
	};
}

/* Leaves `degrees` as it is for an open end. */
static bool parse_degrees(const ZfCoordinate *coordinate, const char *text, ZfNumber *degrees,
                          GError **error)
{
	ZfLabel label = { .number = *degrees };
	bool ok = !text || zf_coordinate_parse(coordinate, text, &label, error);

	*degrees = label.number;
	return ok;
}

static bool parse_range(const ZfCoordinate *coordinate, const ZfTerm *term, ZfNumber *ends,
                        GError **error)
{
	const ZfItem *item = term ? zf_term_first(term) : NULL;

	ends[0] = -INFINITY;
	ends[1] = INFINITY;
	if (item && (term->items->len > 1 || item->is_single || item->stride))
		return zf_fail(error, USAGE,
		               "on a curvilinear grid, %s takes one range; near finds one cell",
		               term->name);
	return !item || (parse_degrees(coordinate, item->from, &ends[0], error) &&
	                 parse_degrees(coordinate, item->to, &ends[1], error));
}

static bool is_between(const ZfNumber *ends, double degrees)
{
	return degrees >= MIN(ends[0], ends[1]) && degrees <= MAX(ends[0], ends[1]);
}

static bool find_box(const Points *points, const ZfTerm *latitude, const ZfTerm *longitude,
                     ZfBox *box, GError **error)
{
	const ZfArray *array = points->array;
	ZfNumber north[2], east[2];
	uint64_t at[ZF_MAX_RANK], count = 0;

	if (!parse_range(points->latitudes, latitude, north, error) ||
	    !parse_range(points->longitudes, longitude, east, error))
		return false;

	bool is_arc = isfinite(east[0]) && isfinite(east[1]);
	ZfArc arc = is_arc ? zf_arc_between(points->longitudes, east[0], east[1]) : (ZfArc){ 0 };

	for (uint64_t i = 0, size = zf_array_size(array); i < size; i++) {
		Place place = place_at(points, i);

		if (!is_between(north, place.latitude) ||
		    (is_arc ? isnan(zf_arc_shift(arc, place.longitude))
		            : !is_between(east, place.longitude)))
			continue;
		zf_unravel(array->rank, i, array->shape, at);
		for (size_t d = 0; d < array->rank; d++) {
			box->low[d] = count ? MIN(box->low[d], at[d]) : at[d];
			box->high[d] = MAX(box->high[d], at[d] + 1);
		}
		count++;
	}
	return count > 0 || zf_fail(error, USAGE, "this selects nothing; no cell lies in the box");
}

static double radians(double degrees)
{
	return degrees * G_PI / 180;
}

/* The great circle, in radians. */
static double distance_between(Place a, Place b)
{
	double north = sin(radians(a.latitude - b.latitude) / 2),
	       east = sin(radians(a.longitude - b.longitude) / 2);
	double haversine =
	        north * north + cos(radians(a.latitude)) * cos(radians(b.latitude)) * east * east;

	return 2 * asin(sqrt(haversine > 1 ? 1 : haversine));
}

/* The nearer neighbour counts, since models give the cells of dropped land a far-off place. */
static double cell_length(const Points *points, uint64_t index, uint64_t step, uint64_t length)
{
	Place own = place_at(points, index);
	uint64_t at = index / step % length;

	return fmin(at > 0 ? distance_between(own, place_at(points, index - step)) : NAN,
	            at + 1 < length ? distance_between(own, place_at(points, index + step)) : NAN);
}

/* Along its longer side. */
static double cell_size(const Points *points, uint64_t index)
{
	const uint64_t *shape = points->array->shape;

	return fmax(cell_length(points, index, 1, shape[1]),
	            cell_length(points, index, shape[1], shape[0]));
}

static int compare_places(const void *a, const void *b)
{
	const Place *one = a, *other = b;

	if (one->latitude != other->latitude)
		return one->latitude < other->latitude ? -1 : 1;
	return (one->longitude > other->longitude) - (one->longitude < other->longitude);
}

/* They are sorted by latitude, so the search ends where that alone differs by more. */
static bool has_neighbour_within(const GArray *places, guint own, double reach)
{
	const Place *all = (const Place *)places->data;

	for (int64_t way = -1; way <= 1; way += 2) {
		for (int64_t i = own + way;
		     i >= 0 && i < places->len &&
		     radians(fabs(all[i].latitude - all[own].latitude)) < reach;
		     i += way) {
			double distance = distance_between(all[own], all[i]);

			if (distance > 0 && distance < reach)
				return true;
		}
	}
	return false;
}

/* Sorted, and each once: a table of observations names a station again and again. */
static GArray *distinct_places(const Points *points)
{
	GArray *places = g_array_new(false, false, sizeof(Place));
	guint kept = 0;

	for (uint64_t i = 0; i < points->array->shape[0]; i++) {
		Place place = place_at(points, i);

		if (isfinite(place.latitude + place.longitude))
			g_array_append_val(places, place);
	}
	g_array_sort(places, compare_places);

	Place *all = (Place *)places->data;

	for (guint i = 0; i < places->len; i++)
		if (kept == 0 || compare_places(&all[i], &all[kept - 1]) != 0)
			all[kept++] = all[i];
	return g_array_set_size(places, kept);
}

/* Whether some station has no other place nearer than this, though there are others. */
static bool has_spacing_of(const Points *points, double spacing)
{
	g_autoptr(GArray) places = distinct_places(points);

	for (guint i = 0; i < places->len; i++)
		if (!has_neighbour_within(places, i, spacing))
			return has_neighbour_within(places, i, 2 * G_PI);
	return false;
}

static bool find_nearest(const Points *points, const ZfTerm *latitude, const ZfTerm *longitude,
                         ZfBox *box, GError **error)
{
	const ZfArray *array = points->array;
	ZfNumber north = 0, east = 0;
	uint64_t best = 0;
	double least = INFINITY;

	if (!parse_degrees(points->latitudes, zf_term_first(latitude)->from, &north, error) ||
	    !parse_degrees(points->longitudes, zf_term_first(longitude)->from, &east, error))
		return false;
	if (fabsl(north) > 90 || !isfinite(east))
		return zf_fail(error, USAGE,
		               "there is no such place; a latitude is from -90 to 90");

	Place wanted = { .latitude = (double)north, .longitude = (double)east };

	for (uint64_t i = 0, size = zf_array_size(array); i < size; i++) {
		Place place = place_at(points, i);
		double distance = radians(fabs(place.latitude - wanted.latitude)) < least
		                          ? distance_between(place, wanted)
		                          : INFINITY;

		best = distance < least ? i : best;
		least = fmin(least, distance);
	}
	zf_unravel(array->rank, best, array->shape, box->low);
	for (size_t d = 0; d < array->rank; d++)
		box->high[d] = box->low[d] + 1;
	return least <= SAME_PLACE ||
	       (array->rank == 1 ? has_spacing_of(points, least / 2)
	                         : least <= 2 * cell_size(points, best)) ||
	       zf_fail(error, USAGE,
	               "this is too far outside the data: the nearest %s is %.0f km away, at %s=%g,%s=%g",
	               array->rank == 1 ? "station" : "cell", least * EARTH_RADIUS, latitude->name,
	               place_at(points, best).latitude, longitude->name,
	               place_at(points, best).longitude);
}

/* Keeps a match for each dimension, the last first, and leaves them all to be recalled. */
static bool find(ZfSearch *search, ZfPointTerm latitude, ZfPointTerm longitude, bool is_nearest,
                 GError **error)
{
	g_auto(Points) points = { 0 };
	guint recalled = search->recalled;
	ZfBox box = { 0 };

	if (!load(&points, search, latitude.array, longitude.array, error) ||
	    !(is_nearest ? find_nearest : find_box)(&points, latitude.term, longitude.term, &box,
	                                            error))
		return false;
	for (size_t d = points.array->rank; d-- > 0;)
		zf_search_keep(
		        search,
		        (ZfMatch){ .cut = { .positions = zf_indices_range(box.low[d], box.high[d]),
		                            .drops = is_nearest } });
	search->recalled = recalled;
	return true;
}

static bool cut(ZfDataset *subset, ZfSearch *search, ZfPointTerm latitude, ZfPointTerm longitude,
                bool is_nearest, GError **error)
{
	const ZfArray *array = latitude.array ? latitude.array : longitude.array;

	if (search->recalled == search->matches->len &&
	    !find(search, latitude, longitude, is_nearest, error))
		return false;
	for (size_t d = array->rank; d-- > 0;) {
		g_autoptr(GArray) uses = zf_find_uses_like(subset, array, d, error);

		if (!uses)
			return false;
		zf_uses_cut((ZfUse *)uses->data, uses->len, &zf_search_recall(search)->cut);
	}
	return true;
}

/* Each is cut once, or the second cut would find other indices. */
static bool check_distinct(const ZfArray *array, GError **error)
{
	for (size_t d = 0; d < array->rank; d++)
		for (size_t e = 0; e < d; e++)
			if (array->dimensions[d] &&
			    zf_is(array->dimensions[e], array->dimensions[d]))
				return zf_fail(error, USAGE, "%s has a dimension twice",
				               array->name);
	return true;
}

bool zf_cut_to_box(ZfDataset *subset, ZfSearch *search, ZfPointTerm latitude, ZfPointTerm longitude,
                   GError **error)
{
	return check_distinct(latitude.array ? latitude.array : longitude.array, error) &&
	       cut(subset, search, latitude, longitude, false, error);
}

bool zf_cut_to_nearest(ZfDataset *subset, ZfSearch *search, ZfPointTerm latitude,
                       ZfPointTerm longitude, GError **error)
{
	if (!latitude.term || !longitude.term || latitude.term->items->len > 1 ||
	    longitude.term->items->len > 1)
		return zf_fail(error, USAGE, "here, near takes one latitude and one longitude");
	if (latitude.array->rank == 0 || latitude.array->rank > 2)
		return zf_fail(error, USAGE, "%s has %zu dimensions, and near needs one or two",
		               latitude.array->name, latitude.array->rank);
	return check_distinct(latitude.array, error) &&
	       cut(subset, search, latitude, longitude, true, error);
}
