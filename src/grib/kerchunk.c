#include "zarrfs/grib/kerchunk.h"

#include <math.h>

typedef struct {
	double *values;
	size_t count, columns, rows; /* no rows if the points are not a whole grid of those */
} Field;

static bool has_regular_longitudes(const codes_handle *message)
{
	return zf_key_is(message, "gridType", "regular_ll") ||
	       zf_key_is(message, "gridType", "regular_gg");
}

static bool read_field(codes_handle *message, const ZfGribRequest *request, Field *field,
                       GError **error)
{
	static const char *const keys[] = { [ZF_GRIB_VALUES] = "values",
		                            [ZF_GRIB_LATITUDES] = "latitudes",
		                            [ZF_GRIB_LONGITUDES] = "longitudes" };
	double points = zf_key_number(message, "numberOfDataPoints");
	double columns = zf_key_number(message, "Ni"), rows = zf_key_number(message, "Nj");
	bool is_grid =
	        columns * rows == points && zf_key_number(message, "jPointsAreConsecutive") == 0;
	double axis = !is_grid || request->question == ZF_GRIB_VALUES ? points
	              : request->question == ZF_GRIB_LATITUDES        ? rows
	                                                              : columns;

	if (points > ZF_GRIB_MOST_POINTS ||
	    ((double)request->count != points && (double)request->count != axis))
		return zf_fail(error, INVALID, "the message has %.0f points, and the chunk %zu",
		               points, (size_t)request->count);
	*field = (Field){ .values = zf_key_points(message, keys[request->question], (size_t)points,
		                                  error),
		          .count = (size_t)points,
		          .columns = is_grid ? (size_t)columns : 0,
		          .rows = is_grid ? (size_t)rows : 0 };
	return field->values != NULL;
}

static void reverse_rows(Field *field, size_t first, size_t step)
{
	for (size_t row = first; row < field->rows; row += step)
		zf_reverse_doubles(field->values + row * field->columns, field->columns);
}

static double from_date_line(double longitude)
{
	return longitude - 360 * floor((longitude + 180) / 360);
}

/* Only a grid that ascends once round the globe, to a quarter of a cell, is turned. */
static void start_at_date_line(const codes_handle *message, Field *field, bool are_longitudes)
{
	double first = zf_key_number(message, "longitudeOfFirstGridPointInDegrees");
	double step = zf_key_number(message, "iDirectionIncrementInDegrees");
	size_t columns = field->columns, turn = 0;

	if (!has_regular_longitudes(message) || zf_key_number(message, "iScansNegatively") != 0 ||
	    !(fabs(step * (double)columns - 360) < step / 4))
		return;
	for (size_t i = 1; i < columns; i++)
		if (from_date_line(first + step * (double)i) <
		    from_date_line(first + step * (double)turn))
			turn = i;
	for (size_t row = 0; row < field->rows; row++) {
		zf_reverse_doubles(field->values + row * columns, turn);
		zf_reverse_doubles(field->values + row * columns + turn, columns - turn);
	}
	reverse_rows(field, 0, 1);
	for (size_t i = 0; i < field->count && are_longitudes; i++)
		field->values[i] = from_date_line(field->values[i]);
}

/* Where every other row is stored backwards, ecCodes' coordinates still all run one way. */
static bool arrange(const codes_handle *message, const ZfGribRequest *request, Field *field,
                    GError **error)
{
	bool alternates = request->question == ZF_GRIB_VALUES &&
	                  zf_key_number(message, "alternativeRowScanning") != 0;

	if (field->rows == 0 &&
	    (alternates || request->puts_north_first || request->starts_at_date_line))
		return zf_fail(error, UNSUPPORTED,
		               "the points would have to be reordered, and are not in rows");
	if (alternates)
		reverse_rows(field, 1, 2);
	if (request->starts_at_date_line)
		start_at_date_line(message, field, request->question == ZF_GRIB_LONGITUDES);
	if (request->puts_north_first && zf_key_number(message, "jScansPositively") != 0) {
		zf_reverse_doubles(field->values, field->count);
		reverse_rows(field, 0, 1);
	}
	if (request->count == field->count)
		return true;
	for (size_t row = 0; row < field->rows && request->question == ZF_GRIB_LATITUDES; row++)
		field->values[row] = field->values[row * field->columns];
	return has_regular_longitudes(message) ||
	       zf_fail(error, INVALID, "the chunk is an axis, and the message's grid has none");
}

double *zf_decode_for_kerchunk(codes_handle *message, const ZfGribRequest *request, GError **error)
{
	Field field = { 0 };

	if (!read_field(message, request, &field, error) ||
	    !arrange(message, request, &field, error))
		g_clear_pointer(&field.values, g_free);
	return field.values;
}
