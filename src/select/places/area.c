/* A place is inside a ring if an odd number of edges pass east of it. */
#include "zarrfs/select/places/area.h"

#include <math.h>

#include "zarrfs/base/util.h"

#define BANDS_FOR_EDGE 4 /* that it lies in, on average and besides its first */

typedef struct {
	double west, east;
	bool is_hole;
	guint polygon; /* the number of its outer ring */
} Ring;

typedef struct {
	ZfPlace from, to;
	guint ring;
} Edge;

struct ZfArea {
	GArray *rings, *edges;
	double south, north;
	GPtrArray *bands; /* of latitude: each a GArray with the numbers of its edges, ascending */
};

ZfArea *zf_area_new(void)
{
	ZfArea area = { .rings = g_array_new(false, false, sizeof(Ring)),
		        .edges = g_array_new(false, false, sizeof(Edge)),
		        .south = INFINITY,
		        .north = -INFINITY,
		        .bands = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref) };

	return g_memdup2(&area, sizeof area);
}

void zf_area_free(ZfArea *area)
{
	g_array_unref(area->rings);
	g_array_unref(area->edges);
	g_ptr_array_unref(area->bands);
	g_free(area);
}

void zf_area_add_ring(ZfArea *area, const ZfPlace *corners, size_t count, bool is_hole)
{
	guint number = area->rings->len;
	Ring ring = { INFINITY, -INFINITY, is_hole,
		      is_hole ? g_array_index(area->rings, Ring, number - 1).polygon : number };

	for (size_t i = 0; i < count; i++) {
		g_array_append_vals(area->edges,
		                    &(Edge){ corners[i], corners[(i + 1) % count], number }, 1);
		ring.west = MIN(ring.west, corners[i].longitude);
		ring.east = MAX(ring.east, corners[i].longitude);
		area->south = MIN(area->south, corners[i].latitude);
		area->north = MAX(area->north, corners[i].latitude);
	}
	g_array_append_val(area->rings, ring);
}

static double height_of(const ZfArea *area)
{
	return area->north - area->south + 2 * ZF_WIDEST_EDGE;
}

static guint band_of(const ZfArea *area, double latitude)
{
	double band =
	        (latitude - area->south + ZF_WIDEST_EDGE) / height_of(area) * area->bands->len;

	return (guint)CLAMP(band, 0, area->bands->len - 1);
}

bool zf_area_finish(ZfArea *area)
{
	const Edge *edges = (const Edge *)area->edges->data;
	guint count = area->edges->len;
	double climbed = 0;

	for (guint i = 0; i < count; i++)
		climbed += fabs(edges[i].to.latitude - edges[i].from.latitude) + 2 * ZF_WIDEST_EDGE;

	guint most = 1 + count / BANDS_FOR_EDGE;

	for (guint n = count ? (guint)CLAMP(BANDS_FOR_EDGE * count * height_of(area) / climbed, 1,
	                                    most)
	                     : 0;
	     n > 0; n--)
		g_ptr_array_add(area->bands, g_array_new(false, false, sizeof(guint)));
	for (guint i = 0; i < count; i++) {
		double from = edges[i].from.latitude, to = edges[i].to.latitude;

		for (guint band = band_of(area, MIN(from, to) - ZF_WIDEST_EDGE);
		     band <= band_of(area, MAX(from, to) + ZF_WIDEST_EDGE); band++)
			g_array_append_val(area->bands->pdata[band], i);
	}
	return count > 0;
}

static double turned(double longitude)
{
	return longitude - 360 * floor(longitude / 360);
}

static int compare_rings(const void *a, const void *b)
{
	return ZF_ORDER(turned(((const Ring *)a)->west), turned(((const Ring *)b)->west));
}

/* It begins after the widest gap between rings. The first time round finds how far they reach. */
void zf_area_bounds(const ZfArea *area, ZfPlace *south_west, ZfPlace *north_east)
{
	g_autoptr(GArray) rings = g_array_copy(area->rings);
	double reach = -INFINITY, widest = 0, west = -180;

	g_array_sort(rings, compare_rings);
	for (guint turn = 0; turn < 2; turn++) {
		for (guint i = 0; i < rings->len; i++) {
			const Ring *ring = &g_array_index(rings, Ring, i);
			double start = turned(ring->west) + 360 * turn;

			if (turn > 0 && start - reach > widest) {
				widest = start - reach;
				west = ring->west;
			}
			reach = MAX(reach, start + ring->east - ring->west);
		}
	}
	*south_west = (ZfPlace){ .latitude = area->south, .longitude = west };
	*north_east = (ZfPlace){ .latitude = area->north, .longitude = west + 360 - widest };
}

static bool touches(const Edge *edge, double x, double y, double width)
{
	double east = edge->to.longitude - edge->from.longitude,
	       north = edge->to.latitude - edge->from.latitude;

	x -= edge->from.longitude;
	y -= edge->from.latitude;

	double along = fmin(fmax((x * east + y * north) / (east * east + north * north), 0), 1);

	x -= along * east;
	y -= along * north;
	return x * x + y * y <= width * width;
}

static bool passes_east(const Edge *edge, double x, double y)
{
	ZfPlace a = edge->from, b = edge->to;

	return (a.latitude > y) != (b.latitude > y) &&
	       x < a.longitude + (b.longitude - a.longitude) * (y - a.latitude) /
	                                 (b.latitude - a.latitude);
}

bool zf_area_holds(const ZfArea *area, ZfPlace place, double edge_width)
{
	if (isnan(place.latitude + place.longitude))
		return false;

	const GArray *band = area->bands->pdata[band_of(area, place.latitude)];
	const Edge *edges = (const Edge *)area->edges->data;
	const guint *at = (const guint *)band->data;
	guint holder = G_MAXUINT; /* the polygon that it is in so far */

	for (guint i = 0; i < band->len;) {
		guint number = edges[at[i]].ring;
		const Ring *ring = &g_array_index(area->rings, Ring, number);
		double x =
		        ring->west - edge_width + turned(place.longitude - ring->west + edge_width);
		bool is_inside = false;

		if (holder != G_MAXUINT && holder != ring->polygon)
			return true;
		for (; i < band->len && edges[at[i]].ring == number; i++) {
			if (x > ring->east + edge_width)
				continue;
			if (touches(&edges[at[i]], x, place.latitude, edge_width))
				return true;
			is_inside ^= passes_east(&edges[at[i]], x, place.latitude);
		}
		if (is_inside)
			holder = ring->is_hole ? G_MAXUINT : ring->polygon;
	}
	return holder != G_MAXUINT;
}
