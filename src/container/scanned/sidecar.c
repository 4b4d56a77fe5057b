#include "zarrfs/container/scanned/sidecar.h"

#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/format/scanners.h"
#include "zarrfs/store/address.h"
#include "zarrfs/store/backend.h"

#define SUFFIX ".aux.xml"
#define CURE ", which zarrfs does not apply; gdal_translate makes a copy that holds it"
#define LARGEST (16 * ZF_MIB) /* histograms and tables of classes make up most */
#define ROUNDING 1e-6         /* a float's mark may be written with few digits or many */

static const struct {
	const char *element, *attribute;
	double otherwise;
} numbers[] = {
	{ "NoDataValue", "_FillValue", NAN },
	{ "Scale", "scale_factor", 1 },
	{ "Offset", "add_offset", 0 },
};

typedef struct {
	const cJSON *attributes;
	bool has_system;
} Comparison;

static bool agrees(const cJSON *attributes, size_t row, const char *text)
{
	double own = numbers[row].otherwise, stated = g_ascii_strtod(text, NULL);

	zf_json_to_double(zf_json_get(attributes, numbers[row].attribute), &own);
	return isnan(stated) ? isnan(own)
	                     : own == stated || fabs(own - stated) <= ROUNDING * fabs(stated);
}

static void compare(GMarkupParseContext *context, const char *text, gsize length, void *data,
                    GError **error)
{
	Comparison *comparison = data;
	const char *element = g_markup_parse_context_get_element(context);
	g_autofree char *own = g_strndup(text, length);
	bool differs = zf_is(element, "GeoTransform");

	for (size_t row = 0; row < G_N_ELEMENTS(numbers); row++)
		differs |= zf_is(element, numbers[row].element) &&
		           !agrees(comparison->attributes, row, own);
	differs |= zf_is(element, "UnitType") && zf_json_get(comparison->attributes, "units") &&
	           !zf_is(own, zf_json_get_string(comparison->attributes, "units"));
	comparison->has_system |= zf_is(element, "SRS");
	if (differs)
		zf_set_error(error, UNSUPPORTED,
		             "the " SUFFIX " beside it gives a %s of its own" CURE, element);
}

/* GDAL looks for the world files only if the TIFF has no place of its own. */
enum { METADATA, MASK, FIRST_WORLD_FILE, SIDECARS = FIRST_WORLD_FILE + 4 };

static const char *const suffixes[SIDECARS] = { SUFFIX, ".msk", ".tfw", ".TFW", ".tifw", ".wld" };

static bool check_answer(size_t sidecar, const ZfFetched *fetched, GError **error)
{
	/* Servers refuse what is absent in many ways, so only silence leaves a doubt. */
	if (fetched->has_timed_out)
		return zf_fail(error, FAILED, "the server does not say whether a %s lies beside it",
		               suffixes[sidecar]);
	if (!fetched->bytes || sidecar == METADATA)
		return true;
	if (sidecar == MASK)
		return !zf_format_of_head(fetched->bytes) ||
		       zf_fail(error, UNSUPPORTED, "the .msk beside it is a mask, " ZF_MASK_CURE);
	return zf_fail(error, UNSUPPORTED, "the %s beside it gives its place" CURE,
	               suffixes[sidecar]);
}

/* Asks for the first `count` at once. Only the metadata may be there. */
static bool fetch_sidecars(const ZfOrigin *origin, size_t count, GBytes **metadata, GError **error)
{
	ZfStore *stores[SIDECARS] = { 0 };
	ZfFetch fetches[SIDECARS] = { 0 };
	ZfFetched answers[SIDECARS];
	size_t asked[SIDECARS], opened = 0;
	bool ok = true;

	for (size_t i = 0; i < count; i++) {
		g_autofree char *address =
		        zf_address_beside(origin->address, suffixes[i], i >= FIRST_WORLD_FILE);

		asked[opened] = i;
		stores[opened] = zf_roots_open(origin->roots, address, NULL);
		fetches[opened] = (ZfFetch){ .key = ZF_OWN_KEY,
			                     .extent = i == METADATA ? ZF_WHOLE : ZF_HEAD,
			                     .length = i == METADATA ? LARGEST : ZF_KIB,
			                     .urgent = true };
		opened += stores[opened] != NULL;
	}
	zf_stores_fetch_all(stores, fetches, opened, answers);
	for (size_t i = 0; i < opened; i++) {
		ok = ok && check_answer(asked[i], &answers[i], error);
		if (asked[i] == METADATA)
			*metadata = g_steal_pointer(&answers[i].bytes);
		zf_fetched_clear(&answers[i]);
		zf_store_free(stores[i]);
	}
	return ok;
}

bool zf_check_sidecar(ZfContainer *container, const ZfOrigin *origin, const cJSON *header,
                      GError **error)
{
	Comparison comparison = { zf_json_get(zf_json_get(header, "metadata"), "data/.zattrs") };
	bool has_place = zf_json_get(comparison.attributes, "spatial:transform") != NULL;
	g_autoptr(GBytes) text = NULL;

	if (!fetch_sidecars(origin, has_place ? FIRST_WORLD_FILE : SIDECARS, &text, error))
		return false;
	if (!text)
		return true;

	g_autoptr(GMarkupParseContext) context = g_markup_parse_context_new(
	        &(GMarkupParser){ .text = compare }, 0, &comparison, NULL);
	g_autoptr(GError) cause = NULL;

	/* GDAL too passes over one that is no XML, as the page of an error is. */
	g_markup_parse_context_parse(context, g_bytes_get_data(text, NULL) ?: "",
	                             (gssize)g_bytes_get_size(text), &cause);
	if (zf_error_is(cause, UNSUPPORTED)) {
		g_propagate_error(error, g_steal_pointer(&cause));
		return false;
	}
	if (comparison.has_system && !container->warning)
		container->warning =
		        g_strdup("data: has the system of its file, and not that in the " SUFFIX
		                 " beside it");
	return true;
}
