/* zarrfs-grib decodes GRIB messages for zarrfs, with ecCodes. It ends with its standard input. */
#include <eccodes.h>
#include <float.h>
#include <math.h>
#include <unistd.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/zarr/codecs/grib.h"

#define PATIENCE 120 /* seconds for one message */
#define MOST_POINTS (256 * ZF_MIB)
#define INDICATOR_SIZE 16
#define BITMAP_SECTION 6
#define DATA_SECTION 7
#define EARLIER_BITMAP 254
#define MOST_FIELDS 64
#define MISSING FLT_MAX /* in place of ecCodes' 9999, which is a height like any other */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(codes_handle, codes_handle_delete)

typedef struct {
	double *values;
	size_t count, columns, rows; /* no rows if the points are not a whole grid of those */
} Field;

static double number_of(const codes_handle *message, const char *key)
{
	double value;

	return codes_get_double(message, key, &value) == 0 ? value : 0;
}

static bool is_called(const codes_handle *message, const char *key, const char *name)
{
	char text[64] = "";

	codes_get_string(message, key, text, &(size_t){ sizeof text });
	return g_ascii_strcasecmp(text, name) == 0;
}

static bool has_regular_longitudes(const codes_handle *message)
{
	return is_called(message, "gridType", "regular_ll") ||
	       is_called(message, "gridType", "regular_gg");
}

static bool read_field(codes_handle *message, const ZfGribRequest *request, Field *field,
                       GError **error)
{
	static const char *const keys[] = { [ZF_GRIB_VALUES] = "values",
		                            [ZF_GRIB_LATITUDES] = "latitudes",
		                            [ZF_GRIB_LONGITUDES] = "longitudes" };
	double points = number_of(message, "numberOfDataPoints");
	double columns = number_of(message, "Ni"), rows = number_of(message, "Nj");
	bool is_grid = columns * rows == points && number_of(message, "jPointsAreConsecutive") == 0;
	double axis = !is_grid || request->field == ZF_GRIB_VALUES ? points
	              : request->field == ZF_GRIB_LATITUDES        ? rows
	                                                           : columns;

	if (points > MOST_POINTS ||
	    ((double)request->count != points && (double)request->count != axis))
		return zf_fail(error, INVALID, "the message has %.0f points, and the chunk %zu",
		               points, (size_t)request->count);
	*field = (Field){ .values = g_new(double, (size_t)points),
		          .count = (size_t)points,
		          .columns = is_grid ? (size_t)columns : 0,
		          .rows = is_grid ? (size_t)rows : 0 };

	size_t given = field->count;
	int status = codes_set_double(message, "missingValue", MISSING);

	status = status ? status
	                : codes_get_double_array(message, keys[request->field], field->values,
	                                         &given);
	for (size_t i = 0; i < given && status == 0; i++)
		field->values[i] = field->values[i] == MISSING ? NAN : field->values[i];
	return (status == 0 && given == field->count) ||
	       zf_fail(error, INVALID, "ecCodes: %s",
	               status ? codes_get_error_message(status) : "too few values");
}

static void reverse(double *values, size_t count)
{
	for (size_t i = 0; i < count / 2; i++) {
		double first = values[i];

		values[i] = values[count - 1 - i];
		values[count - 1 - i] = first;
	}
}

static void reverse_rows(Field *field, size_t first, size_t step)
{
	for (size_t row = first; row < field->rows; row += step)
		reverse(field->values + row * field->columns, field->columns);
}

static double from_date_line(double longitude)
{
	return longitude - 360 * floor((longitude + 180) / 360);
}

/* Only a grid that ascends once round the globe, to a quarter of a cell, is turned. */
static void start_at_date_line(const codes_handle *message, Field *field, bool are_longitudes)
{
	double first = number_of(message, "longitudeOfFirstGridPointInDegrees");
	double step = number_of(message, "iDirectionIncrementInDegrees");
	size_t columns = field->columns, turn = 0;

	if (!has_regular_longitudes(message) || number_of(message, "iScansNegatively") != 0 ||
	    !(fabs(step * (double)columns - 360) < step / 4))
		return;
	for (size_t i = 1; i < columns; i++)
		if (from_date_line(first + step * (double)i) <
		    from_date_line(first + step * (double)turn))
			turn = i;
	for (size_t row = 0; row < field->rows; row++) {
		reverse(field->values + row * columns, turn);
		reverse(field->values + row * columns + turn, columns - turn);
	}
	reverse_rows(field, 0, 1);
	for (size_t i = 0; i < field->count && are_longitudes; i++)
		field->values[i] = from_date_line(field->values[i]);
}

/* Where every other row is stored backwards, ecCodes' coordinates still all run one way. */
static bool arrange(const codes_handle *message, const ZfGribRequest *request, Field *field,
                    GError **error)
{
	bool alternates = request->field == ZF_GRIB_VALUES &&
	                  number_of(message, "alternativeRowScanning") != 0;

	if (field->rows == 0 &&
	    (alternates || request->puts_north_first || request->starts_at_date_line))
		return zf_fail(error, UNSUPPORTED,
		               "the points would have to be reordered, and are not in rows");
	if (alternates)
		reverse_rows(field, 1, 2);
	if (request->starts_at_date_line)
		start_at_date_line(message, field, request->field == ZF_GRIB_LONGITUDES);
	if (request->puts_north_first && number_of(message, "jScansPositively") != 0) {
		reverse(field->values, field->count);
		reverse_rows(field, 0, 1);
	}
	if (request->count == field->count)
		return true;
	for (size_t row = 0; row < field->rows && request->field == ZF_GRIB_LATITUDES; row++)
		field->values[row] = field->values[row * field->columns];
	return has_regular_longitudes(message) ||
	       zf_fail(error, INVALID, "the chunk is an axis, and the message's grid has none");
}

static bool is_whole(const char *bytes, size_t size)
{
	if (size <= INDICATOR_SIZE || memcmp(bytes, "GRIB", 4) != 0)
		return false;

	uint64_t first = GUINT32_FROM_BE(zf_load_le(bytes + 4, 4)) >> 8;

	/* In edition 1, the highest bit of the length changes its unit. */
	return bytes[7] == 2 ? GUINT64_FROM_BE(zf_load_le(bytes + 8, 8)) <= size
	                     : first <= size || first >> 23;
}

static uint64_t length_of(const char *section)
{
	return GUINT32_FROM_BE(zf_load_le(section, 4));
}

static GByteArray *assemble(const char *const *sections)
{
	GByteArray *message = g_byte_array_append(g_byte_array_new(), (const guint8 *)sections[0],
	                                          INDICATOR_SIZE);

	for (size_t n = 1; n <= DATA_SECTION; n++)
		if (sections[n])
			g_byte_array_append(message, (const guint8 *)sections[n],
			                    length_of(sections[n]));
	g_byte_array_append(message, (const guint8 *)"7777", 4);
	memcpy(message->data + 8, &(uint64_t){ GUINT64_TO_BE(message->len) }, 8);
	return message;
}

/* In edition 2, each field has the latest section of each kind. Gives a message for each. */
static GPtrArray *split_fields(const char *bytes, size_t size)
{
	GPtrArray *fields = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
	const char *sections[DATA_SECTION + 1] = { bytes }, *bitmap = NULL;

	for (const char *at = bytes + INDICATOR_SIZE;
	     bytes[7] == 2 && fields->len < MOST_FIELDS && bytes + size - at > 5 &&
	     length_of(at) >= 5 && length_of(at) <= (size_t)(bytes + size - at) && at[4] >= 1 &&
	     at[4] <= DATA_SECTION;
	     at += length_of(at)) {
		bool is_bitmap = at[4] == BITMAP_SECTION;

		bitmap = is_bitmap && at[5] == 0 ? at : bitmap;
		sections[(int)at[4]] = is_bitmap && (guint8)at[5] == EARLIER_BITMAP ? bitmap : at;
		if (at[4] == DATA_SECTION)
			g_ptr_array_add(fields, assemble(sections));
	}
	return fields;
}

/* NCEP puts u and v in one message, so that the references to both are the same. */
static codes_handle *choose_field(const GPtrArray *fields, const char *name, GError **error)
{
	g_autoptr(codes_handle) chosen = NULL;
	unsigned matches = 0;

	ZF_EACH (GByteArray, bytes, fields) {
		g_autoptr(codes_handle) field =
		        codes_handle_new_from_message_copy(NULL, bytes->data, bytes->len);

		if (field &&
		    (is_called(field, "cfVarName", name) || is_called(field, "shortName", name)) &&
		    matches++ == 0)
			chosen = g_steal_pointer(&field);
	}
	return matches == 1 && fields->len < MOST_FIELDS
	               ? g_steal_pointer(&chosen)
	               : zf_fail_null(error, UNSUPPORTED,
	                              "the message has %u fields, of which %u are called \"%s\"",
	                              fields->len, matches, name);
}

static codes_handle *open_field(const ZfGribRequest *request, const char *bytes, GError **error)
{
	size_t size = request->message_size;
	g_autoptr(GPtrArray) fields = is_whole(bytes, size) ? split_fields(bytes, size) : NULL;

	if (fields && fields->len > 1 && request->field == ZF_GRIB_VALUES)
		return choose_field(fields, request->variable, error);

	codes_handle *message = fields ? codes_handle_new_from_message(NULL, bytes, size) : NULL;

	return message ? message
	               : zf_fail_null(error, INVALID, "the data is no whole GRIB message");
}

static bool decode(const ZfGribRequest *request, const char *bytes, Field *field, GError **error)
{
	g_autoptr(codes_handle) message = open_field(request, bytes, error);

	return message && read_field(message, request, field, error) &&
	       arrange(message, request, field, error);
}

static bool answer(const ZfGribRequest *request, const char *bytes)
{
	g_autoptr(GError) error = NULL;
	ZfGribReply reply = { 0 };
	Field field = { 0 };
	size_t count = decode(request, bytes, &field, &error) ? request->count : 0;
	g_autofree char *elements = (char *)field.values;

	if (error)
		g_strlcpy(reply.failure, error->message, sizeof reply.failure);
	for (size_t i = 0; i < count && request->element_size == sizeof(float); i++)
		memcpy(elements + i * sizeof(float), &(float){ (float)field.values[i] },
		       sizeof(float));
	return fwrite(&reply, sizeof reply, 1, stdout) == 1 &&
	       (count == 0 || fwrite(elements, request->element_size, count, stdout) == count) &&
	       fflush(stdout) == 0;
}

int main(int argc, char **argv)
{
	ZfGribRequest request;

	if (argc > 1 || isatty(STDIN_FILENO)) {
		fputs(ZF_GRIB_PROGRAM " is run by zarrfs, and is of no use by itself.\n", stderr);
		return 2;
	}
	while (fread(&request, sizeof request, 1, stdin) == 1) {
		g_autofree char *bytes = g_malloc(request.message_size);

		if (fread(bytes, request.message_size, 1, stdin) != 1)
			return 1;
		alarm(PATIENCE);
		if (!answer(&request, bytes))
			return 1;
		alarm(0);
	}
	return 0;
}
