#include "zarrfs/container/scanned/sidecar.h"

#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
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

/* Servers refuse what is absent in many ways, so only one that does not answer leaves a doubt. */
static bool fetch(const ZfOrigin *origin, const char *suffix, bool replaces, GBytes **text,
                  GError **error)
{
	g_autofree char *address = zf_address_beside(origin->address, suffix, replaces);
	g_autoptr(ZfStore) store = zf_roots_open(origin->roots, address, NULL);
	g_auto(ZfFetched) fetched = store ? zf_store_fetch_now(store, &(ZfFetch){ .key = ZF_OWN_KEY,
	                                                                          .length = LARGEST,
	                                                                          .urgent = true })
	                                  : (ZfFetched){ 0 };

	*text = g_steal_pointer(&fetched.bytes);
	return !fetched.has_timed_out ||
	       zf_fail(error, FAILED, "the server does not say whether a %s lies beside it",
	               suffix);
}

static bool check_no_world_file(const ZfOrigin *origin, GError **error)
{
	static const char *const suffixes[] = { ".tfw", ".TFW", ".tifw", ".wld" };

	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
		g_autoptr(GBytes) text = NULL;

		if (!fetch(origin, suffixes[i], true, &text, error))
			return false;
		if (text)
			return zf_fail(error, UNSUPPORTED, "the %s beside it gives its place" CURE,
			               suffixes[i]);
	}
	return true;
}

bool zf_check_sidecar(ZfContainer *container, const ZfOrigin *origin, const cJSON *header,
                      GError **error)
{
	Comparison comparison = { zf_json_get(zf_json_get(header, "metadata"), "data/.zattrs") };
	g_autoptr(GBytes) text = NULL;

	if (!fetch(origin, SUFFIX, false, &text, error) ||
	    (!zf_json_get(comparison.attributes, "spatial:transform") &&
	     !check_no_world_file(origin, error)))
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
