/* A HEALPix surface. chealpix is loaded on first use, since it brings CFITSIO with it. */
#include "zarrfs/select/places/surface.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define MOST_LEVEL 29
#define MOST_SEARCHED (UINT64_C(1) << 28) /* cells, for a box */

/* For the ring order, and then the nested one. */
static struct {
	void (*to_angles)(int64_t nside, int64_t pixel, double *colatitude, double *longitude);
	void (*to_pixel)(int64_t nside, double colatitude, double longitude, int64_t *pixel);
} orders[2];

static void *open_library(void *unused)
{
	void *library = dlopen("libchealpix.so.0", RTLD_LAZY);

	for (size_t i = 0; library && i < G_N_ELEMENTS(orders); i++) {
		orders[i].to_angles = (typeof(orders[i].to_angles))dlsym(
		        library, i ? "pix2ang_nest64" : "pix2ang_ring64");
		orders[i].to_pixel = (typeof(orders[i].to_pixel))dlsym(
		        library, i ? "ang2pix_nest64" : "ang2pix_ring64");
	}
	return library;
}

/* As CF 1.13 writes them, or as CDO did before. */
static bool read_mapping(ZfSurface *surface)
{
	const cJSON *mapping = surface->mapping;
	const char *order = zf_json_get_string(mapping, "indexing_scheme")
	                            ?: zf_json_get_string(mapping, "healpix_order");
	uint64_t level, nside = zf_json_get_count(mapping, "healpix_nside");

	if (zf_json_to_uint(zf_json_get(mapping, "refinement_level"), &level) &&
	    level <= MOST_LEVEL) {
		if (nside && nside != UINT64_C(1) << level)
			return false;
		nside = UINT64_C(1) << level;
	}
	surface->nside = (int64_t)nside;
	surface->is_nested = zf_matches("^nest(ed)?$", order);
	return nside > 0 && nside <= UINT64_C(1) << MOST_LEVEL &&
	       (surface->is_nested ? (nside & (nside - 1)) == 0 : zf_matches("^ring$", order));
}

static uint64_t count_pixels(const ZfSurface *surface)
{
	return 12 * surface->nside * surface->nside;
}

static const ZfIndices *indices_of(const ZfSurface *surface)
{
	const ZfArray *array = surface->sides[0].array;

	return array->indices[array->axes[surface->sides[0].d]];
}

static bool check_numbers(const ZfSurface *surface, GError **error)
{
	for (uint64_t cell = 0; cell < surface->ys->length; cell++) {
		ZfLabel label = zf_coordinate_at(surface->ys, cell);

		if (label.text || !(label.number >= 0 && label.number < count_pixels(surface) &&
		                    label.number == (int64_t)label.number))
			return zf_fail(error, USAGE,
			               "%s does not hold the numbers of HEALPix cells",
			               surface->y->name);
	}
	return true;
}

static bool load(ZfSurface *surface, const ZfSearch *search, GError **error)
{
	static GOnce opening = G_ONCE_INIT;
	const ZfArray *array = surface->sides[0].array;

	if (!g_once(&opening, open_library, NULL))
		return zf_fail(
		        error, UNSUPPORTED,
		        "places on HEALPix take the library chealpix, which is not installed");
	if (!read_mapping(surface))
		return zf_fail(
		        error, UNSUPPORTED,
		        "the HEALPix mapping needs one resolution, and the order ring or nested");
	if (!surface->y)
		return array->stored->shape[array->axes[surface->sides[0].d]] ==
		               count_pixels(surface) ||
		       zf_fail(error, USAGE,
		               "%s has not all %" PRIu64
		               " HEALPix cells, and no coordinate says which it has",
		               array->name, count_pixels(surface));
	surface->ys = zf_search_load(search, surface->y, error);
	return surface->ys && check_numbers(surface, error);
}

static ZfPlace place_of(const ZfSurface *surface, uint64_t cell)
{
	int64_t pixel = surface->ys ? (int64_t)zf_coordinate_at(surface->ys, cell).number
	                            : (int64_t)zf_indices_at(indices_of(surface), cell);
	double colatitude, longitude;

	orders[surface->is_nested].to_angles(surface->nside, pixel, &colatitude, &longitude);
	return (ZfPlace){ .latitude = 90 - zf_degrees(colatitude),
		          .longitude = zf_degrees(longitude) };
}

static bool find_pixel(const ZfSurface *surface, uint64_t pixel, uint64_t *cell)
{
	const ZfIndices *indices = indices_of(surface);

	if (surface->ys) {
		uint64_t rank = zf_coordinate_count_below(surface->ys,
		                                          &(ZfLabel){ .number = pixel }, false);

		*cell = zf_coordinate_index_of_rank(surface->ys,
		                                    MIN(rank, surface->ys->length - 1));
		return zf_coordinate_at(surface->ys, *cell).number == pixel;
	}
	for (const ZfSegment *own = indices->segments; own < indices->segments + indices->count;
	     own++) {
		*cell = own->position + (pixel - own->start) / own->step;
		if (pixel >= own->start && (pixel - own->start) % own->step == 0 &&
		    *cell - own->position < own->count)
			return true;
	}
	return false;
}

/* It is the cell that holds the place, as in healpy. */
static bool find_nearest(const ZfSurface *surface, const ZfPlace *places, size_t count,
                         uint64_t *cells, size_t *failed, GError **error)
{
	for (*failed = 0; *failed < count; ++*failed) {
		ZfPlace place = places[*failed];
		int64_t pixel;

		orders[surface->is_nested].to_pixel(surface->nside,
		                                    CLAMP(zf_radians(90 - place.latitude), 0, G_PI),
		                                    zf_radians(fmod(place.longitude, 360)), &pixel);
		if (!find_pixel(surface, pixel, &cells[*failed]))
			return zf_fail(error, USAGE,
			               "this is outside the data, in the HEALPix cell %" PRId64,
			               pixel);
	}
	return true;
}

static bool find_box(const ZfSurface *surface, const ZfPlaceBox *box, ZfIndices **positions,
                     GError **error)
{
	g_autoptr(GArray) segments = zf_segments_new();
	uint64_t length = zf_surface_length(surface, 0);

	if (length > MOST_SEARCHED)
		return zf_fail(
		        error, UNSUPPORTED,
		        "a box is searched among at most 2^28 HEALPix cells; select by index first");
	for (uint64_t cell = 0; cell < length; cell++)
		if (zf_place_box_holds(box, place_of(surface, cell)))
			zf_segments_add(segments, cell, 1, 1);
	if (segments->len == 0)
		return zf_fail(error, USAGE, ZF_EMPTY_BOX);
	positions[0] = zf_indices_new(segments);
	return true;
}

const ZfSurfaceKind zf_healpix_surface = { .load = load,
	                                   .place = place_of,
	                                   .find_nearest = find_nearest,
	                                   .find_box = find_box,
	                                   .is_mapped = true };
