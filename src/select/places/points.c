#include "zarrfs/select/places/points.h"

#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/text_file.h"
#include "zarrfs/base/util.h"

#define MOST_TITLE_ROWS 30 /* above the headings */
#define SITE "(station|stn|site|gauge)"
#define NO_COLUMN G_MAXUINT

enum { LATITUDE = ZF_LABEL_COLUMNS, LONGITUDE, COLUMNS };

static const struct {
	const char *title, *headings, *otherwise;
} columns[COLUMNS] = {
	[ZF_NAMES] = { "name", "^name$", "^" SITE "([ _.-]?name)?$" },
	[ZF_IDS] = { "id", "^id$", "^" SITE "[ _.-]?(id|no|number|code)$" },
	[LATITUDE] = { "latitude", "^lat(itude)?$" },
	[LONGITUDE] = { "longitude", "^(lon|long|lng|longitude)$" },
};

static ZfPoints *new_points(void)
{
	ZfPoints *points = g_new0(ZfPoints, 1);

	points->places = g_array_new(false, false, sizeof(ZfPlace));
	return points;
}

void zf_points_free(ZfPoints *points)
{
	g_array_unref(points->places);
	for (size_t i = 0; i < ZF_LABEL_COLUMNS; i++)
		g_clear_pointer(&points->labels[i], g_ptr_array_unref);
	g_free(points);
}

/* No degrees reach a thousand, so a comma can only be the decimal one. */
static bool parse_degrees(const char *text, double *degrees, GError **error)
{
	g_autofree char *plain = g_strdelimit(g_strdup(text), ",", '.');
	char *end;

	*degrees = g_ascii_strtod(plain, &end);
	return (!*end && zf_consists_of(plain, G_CSET_DIGITS "+-.eE")) ||
	       zf_fail(error, USAGE, "\"%.40s\" is not a number of degrees, such as -33.87", text);
}

static bool add_place(ZfPoints *points, const char *latitude, const char *longitude,
                      double most_east, GError **error)
{
	ZfPlace place;

	if (!parse_degrees(latitude, &place.latitude, error) ||
	    !parse_degrees(longitude, &place.longitude, error))
		return false;
	if (fabs(place.latitude) > 90)
		return zf_fail(error, USAGE,
		               "there is no such place; a latitude is from -90 to 90");
	if (fabs(place.longitude) > most_east)
		return zf_fail(error, USAGE,
		               "there is no such place; a longitude is from -%g to %g", most_east,
		               most_east);
	g_array_append_val(points->places, place);
	return true;
}

/* Ocean models count longitudes up to three times round. */
ZfPoints *zf_points_from_terms(const ZfTerm *latitude, const ZfTerm *longitude, GError **error)
{
	g_autoptr(ZfPoints) points = new_points();

	if (!latitude || !longitude || latitude->items->len != longitude->items->len)
		return zf_fail_null(
		        error, USAGE,
		        "here, near takes one latitude and one longitude for each point");
	for (guint i = 0; i < latitude->items->len; i++)
		if (!add_place(points, ((const ZfItem *)latitude->items->pdata[i])->from,
		               ((const ZfItem *)longitude->items->pdata[i])->from, 1080, error))
			return NULL;
	return g_steal_pointer(&points);
}

/* Without the empty cells at its end. */
static guint width_of(const GPtrArray *cells)
{
	guint width = cells->len;

	while (width > 0 && !*(const char *)cells->pdata[width - 1])
		width--;
	return width;
}

static GPtrArray *next_row(ZfCsv *csv, GError **error)
{
	GPtrArray *cells;

	while ((cells = zf_csv_next(csv, error)) && width_of(cells) == 0)
		g_ptr_array_unref(cells);
	return cells;
}

static bool find_columns(const GPtrArray *headings, guint *found, GError **error)
{
	for (size_t column = 0; column < COLUMNS; column++) {
		found[column] = NO_COLUMN;
		for (guint i = 0; i < headings->len; i++) {
			if (!zf_matches(columns[column].headings, headings->pdata[i]))
				continue;
			if (found[column] != NO_COLUMN)
				return zf_fail(error, USAGE, "two columns give the %s",
				               columns[column].title);
			found[column] = i;
		}
		for (guint i = 0; i < headings->len && columns[column].otherwise; i++)
			if (found[column] == NO_COLUMN &&
			    zf_matches(columns[column].otherwise, headings->pdata[i]))
				found[column] = i;
	}
	return true;
}

/* The separator is the one that parts the headings. Returns how many of those there are, or 0. */
static guint read_headings(ZfCsv *csv, const char *text, guint *found, GError **error)
{
	for (const char *separator = ",;\t|"; *separator; separator++) {
		*csv = (ZfCsv){ .rest = text, .separator = *separator };
		for (size_t row = 0; row <= MOST_TITLE_ROWS; row++) {
			g_autoptr(GPtrArray) headings = next_row(csv, NULL);

			if (!headings)
				break;
			if (!find_columns(headings, found, error))
				return 0;
			if (found[LATITUDE] != NO_COLUMN && found[LONGITUDE] != NO_COLUMN)
				return width_of(headings);
		}
	}
	return zf_fail(
	        error, USAGE,
	        "no row of headings names the columns lat and lon, or latitude and longitude");
}

static bool add_row(ZfPoints *points, const GPtrArray *cells, const guint *found, guint width,
                    GError **error)
{
	if (width_of(cells) > width || cells->len < width)
		return zf_fail(error, USAGE, "there are %u cells under %u headings", cells->len,
		               width);
	if (points->places->len == ZF_MOST_IN_FILE)
		return zf_fail(error, USAGE, "there are more points than the limit of %d",
		               ZF_MOST_IN_FILE);
	for (size_t i = 0; i < ZF_LABEL_COLUMNS; i++)
		if (points->labels[i])
			g_ptr_array_add(points->labels[i], g_strdup(cells->pdata[found[i]]));
	return add_place(points, cells->pdata[found[LATITUDE]], cells->pdata[found[LONGITUDE]], 360,
	                 error);
}

ZfPoints *zf_points_from_csv(const char *text, GError **error)
{
	g_autoptr(ZfPoints) points = new_points();
	g_autoptr(GError) cause = NULL;
	guint found[COLUMNS];
	ZfCsv csv;
	guint width = read_headings(&csv, text, found, error);

	if (width == 0)
		return NULL;
	for (size_t i = 0; i < ZF_LABEL_COLUMNS; i++)
		points->labels[i] =
		        found[i] == NO_COLUMN ? NULL : g_ptr_array_new_with_free_func(g_free);
	for (GPtrArray *cells; !cause && (cells = next_row(&csv, &cause)); g_ptr_array_unref(cells))
		if (!add_row(points, cells, found, width, &cause))
			g_prefix_error(&cause, "line %zu: ", csv.lines_read);
	if (cause) {
		g_propagate_error(error, g_steal_pointer(&cause));
		return NULL;
	}
	return points->places->len > 0 ? g_steal_pointer(&points)
	                               : zf_fail_null(error, USAGE, "there are only headings");
}

char *zf_describe_point(const ZfPoints *points, size_t index)
{
	const GPtrArray *labels = points->labels[ZF_NAMES] ?: points->labels[ZF_IDS];
	ZfPlace place = g_array_index(points->places, ZfPlace, index);

	return g_strdup_printf("point %zu%s%s, at lat=%g,lon=%g", index + 1, labels ? ", " : "",
	                       labels ? (const char *)labels->pdata[index] : "", place.latitude,
	                       place.longitude);
}
