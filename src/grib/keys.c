#include "zarrfs/grib/keys.h"

#include <float.h>
#include <math.h>

#define MISSING FLT_MAX /* in place of ecCodes' 9999, which is a height like any other */

bool zf_key_is_given(const codes_handle *message, const char *key)
{
	return codes_is_defined(message, key) && !codes_is_missing(message, key, &(int){ 0 });
}

double zf_key_number(const codes_handle *message, const char *key)
{
	double value;

	return codes_get_double(message, key, &value) == 0 ? value : 0;
}

char *zf_key_text(const codes_handle *message, const char *key)
{
	char text[512] = "";

	return g_utf8_make_valid(
	        codes_get_string(message, key, text, &(size_t){ sizeof text - 1 }) == 0 ? text : "",
	        -1);
}

bool zf_key_is(const codes_handle *message, const char *key, const char *text)
{
	g_autofree char *own = zf_key_text(message, key);

	return g_ascii_strcasecmp(own, text) == 0;
}

double *zf_key_points(codes_handle *message, const char *key, size_t count, GError **error)
{
	g_autofree double *values = g_new(double, count + 1);
	size_t given = count;
	int status = codes_set_double(message, "missingValue", MISSING);

	status = status ? status : codes_get_double_array(message, key, values, &given);
	if (status != 0 || given != count)
		return zf_fail_null(error, INVALID, "ecCodes: %s",
		                    status ? codes_get_error_message(status) : "too few values");
	for (size_t i = 0; i < count; i++)
		values[i] = values[i] == MISSING ? NAN : values[i];
	return g_steal_pointer(&values);
}

void zf_reverse_doubles(double *values, size_t count)
{
	for (size_t i = 0; i < count / 2; i++) {
		double first = values[i];

		values[i] = values[count - 1 - i];
		values[count - 1 - i] = first;
	}
}
