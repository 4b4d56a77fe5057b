/* GeoTIFF's transform and keys. libgeotiff is loaded only for a system that has no EPSG code. */
#include "zarrfs/format/tiff/tags.h"

#include <dlfcn.h>
#include <geo_normalize.h>
#include <geo_simpletags.h>
#include <geo_tiffp.h>
#include <geovalues.h>
#include <math.h>

#include "zarrfs/cf/geo/proj.h"

#define LIBRARY "libgeotiff.so.5"
#define ESRI_WKT "ESRI PE String = "

enum { SCALE = 33550, TIE_POINTS = 33922, MATRIX = 34264, KEYS = 34735, DOUBLES, TEXTS };

typedef struct {
	const uint16_t *keys;
	const double *doubles;
	char *texts;
	uint32_t key_count, double_count; /* of numbers */
} Keys;

/* The four numbers of a key, or NULL. */
static const uint16_t *find_key(const Keys *keys, uint16_t id)
{
	for (uint32_t at = 4; keys->keys && at + 4 <= keys->key_count; at += 4)
		if (keys->keys[at] == id)
			return keys->keys + at;
	return NULL;
}

static unsigned code_of(const Keys *keys, uint16_t id)
{
	const uint16_t *key = find_key(keys, id);

	return key && key[1] == 0 && key[3] != KvUserDefined ? key[3] : 0;
}

/* As GDAL reads it. The transform of "pixel is point" is that of a cell's centre. */
static bool read_transform(TIFF *tiff, const Keys *keys, double t[6])
{
	uint32_t scales, ties, elements;
	const double *scale = zf_tiff_tag(tiff, SCALE, TIFF_DOUBLE, &scales),
	             *tie = zf_tiff_tag(tiff, TIE_POINTS, TIFF_DOUBLE, &ties),
	             *m = zf_tiff_tag(tiff, MATRIX, TIFF_DOUBLE, &elements);

	if (scale && tie && scales >= 2 && ties >= 6 && scale[0] != 0 && scale[1] != 0)
		memcpy(t,
		       (double[]){ scale[0], 0, tie[3] - tie[0] * scale[0], 0, -fabs(scale[1]),
		                   tie[4] + tie[1] * fabs(scale[1]) },
		       6 * sizeof *t);
	else if (m && elements == 16)
		memcpy(t, (double[]){ m[0], m[1], m[3], m[4], m[5], m[7] }, 6 * sizeof *t);
	else
		return false;
	if (code_of(keys, GTRasterTypeGeoKey) == RasterPixelIsPoint) {
		t[2] -= (t[0] + t[1]) / 2;
		t[5] -= (t[3] + t[4]) / 2;
	}
	return true;
}

static void *open_library(void *unused)
{
	return dlopen(LIBRARY, RTLD_LAZY);
}

#define CALL(name) ((typeof(name) *)dlsym(library, #name))

static void ignore(GTIF *unused, int level, const char *format, ...)
{
}

/* A PROJ string, or NULL. */
static char *ask_libgeotiff(void *library, const Keys *keys)
{
	ST_TIFF *tags = CALL(ST_Create)();
	GTIFDefn *definition = CALL(GTIFAllocDefn)();
	typeof(ST_SetKey) *set_key = CALL(ST_SetKey);
	TIFFMethod methods;

	set_key(tags, KEYS, (int)keys->key_count, STT_SHORT, (void *)keys->keys);
	if (keys->doubles)
		set_key(tags, DOUBLES, (int)keys->double_count, STT_DOUBLE, (void *)keys->doubles);
	if (keys->texts && *keys->texts)
		set_key(tags, TEXTS, 0, STT_ASCII, keys->texts);
	CALL(GTIFSetSimpleTagsMethods)(&methods);

	GTIF *handle = CALL(GTIFNewWithMethodsEx)((void *)tags, &methods, ignore, NULL);
	char *found = handle && CALL(GTIFGetDefn)(handle, definition)
	                      ? CALL(GTIFGetProj4Defn)(definition)
	                      : NULL;
	char *text =
	        found && strstr(found, "+proj=") ? g_strconcat(found, " +type=crs", NULL) : NULL;

	CALL(GTIFFreeMemory)(found);
	CALL(GTIFFreeDefn)(definition);
	CALL(GTIFFree)(handle);
	CALL(ST_Destroy)(tags);
	return text;
}

static double number_of(const Keys *keys, uint16_t id)
{
	const uint16_t *key = find_key(keys, id);

	return key && key[1] == DOUBLES && keys->doubles && key[3] < keys->double_count
	               ? keys->doubles[key[3]]
	               : 0;
}

/* As in GDAL, the keys of an ellipsoid outrank its code. NULL if they agree with it. */
static char *with_own_ellipsoid(const Keys *keys, const char *text, const char *wkt)
{
	double major = number_of(keys, GeogSemiMajorAxisGeoKey),
	       flattening = number_of(keys, GeogInvFlatteningGeoKey);
	const char *ellipsoid = strstr(wkt, "ELLIPSOID["),
	           *size = ellipsoid ? strstr(ellipsoid, "\",") : NULL;

	if (!(major > 0 && flattening > 0) || !size ||
	    fabs(g_ascii_strtod(size + 2, NULL) - major) < 0.01)
		return NULL;

	g_autoptr(GRegex) stated = g_regex_new("\\+(ellps|a|b)=\\S+", 0, 0, NULL);
	g_autofree char *rest = g_regex_replace_literal(stated, text, -1, 0, "", 0, NULL);

	return g_strdup_printf("%s +a=%.17g +rf=%.17g", rest, major, flattening);
}

/* GDAL writes what GeoTIFF has no keys for, such as a geostationary view, as text in a citation. */
static char *describe_own_system(const Keys *keys)
{
	static GOnce opening = G_ONCE_INIT;
	const char *esri = keys->texts ? strstr(keys->texts, ESRI_WKT) : NULL;

	if (esri)
		return g_strndup(esri + strlen(ESRI_WKT), strcspn(esri + strlen(ESRI_WKT), "|"));

	void *library = g_once(&opening, open_library, NULL);
	g_autofree char *text = library ? ask_libgeotiff(library, keys) : NULL;
	unsigned base = code_of(keys, GeographicTypeGeoKey);
	g_autofree char *geographic = base ? g_strdup_printf("EPSG:%u", base) : NULL;
	g_autoptr(ZfProj) proj = text ? zf_proj_new() : NULL;
	g_autofree char *wkt = proj ? zf_proj_with_datum(proj, text, geographic) : NULL;
	g_autofree char *own = wkt ? with_own_ellipsoid(keys, text, wkt) : NULL;

	return own ? zf_proj_with_datum(proj, own, NULL) : g_steal_pointer(&wkt);
}

static void add_system(const Keys *keys, ZfDraft *draft, cJSON *attributes)
{
	bool is_geographic = code_of(keys, GTModelTypeGeoKey) == ModelTypeGeographic;
	unsigned code = code_of(keys, is_geographic ? GeographicTypeGeoKey : ProjectedCSTypeGeoKey);
	bool is_coded = code && (is_geographic || !find_key(keys, ProjCoordTransGeoKey));
	g_autofree char *text =
	        is_coded ? g_strdup_printf("EPSG:%u", code) : describe_own_system(keys);

	if (text)
		cJSON_AddStringToObject(attributes, is_coded ? "proj:code" : "crs_wkt", text);
	else
		zf_draft_warn(
		        draft,
		        "data: has a coordinate system without an EPSG code, which libgeotiff and PROJ do not know or are not installed for");
}

void zf_tiff_add_place(TIFF *tiff, ZfDraft *draft, cJSON *attributes)
{
	uint32_t length;
	const char *stored = zf_tiff_tag(tiff, TEXTS, TIFF_ASCII, &length);
	g_autofree char *texts = stored ? g_strndup(stored, length) : NULL;
	Keys keys = { .texts = texts };
	double transform[6];

	keys.keys = zf_tiff_tag(tiff, KEYS, TIFF_SHORT, &keys.key_count);
	keys.doubles = zf_tiff_tag(tiff, DOUBLES, TIFF_DOUBLE, &keys.double_count);
	if (!read_transform(tiff, &keys, transform)) {
		zf_draft_note(draft,
		              "data: has no transform in its file, so its cells have no places");
		return;
	}
	zf_json_set(attributes, "spatial:transform",
	            zf_json_new_doubles(transform, G_N_ELEMENTS(transform)));
	if (keys.keys && keys.key_count >= 4 && keys.keys[3] <= keys.key_count / 4 - 1 &&
	    zf_image_misses(draft->image) == 0 &&
	    (find_key(&keys, GTModelTypeGeoKey) || find_key(&keys, ProjectedCSTypeGeoKey)))
		add_system(&keys, draft, attributes);
}
