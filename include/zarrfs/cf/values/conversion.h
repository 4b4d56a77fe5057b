/*
 * Arrays that are joined may write one value in different ways: by type, packing, marks for gaps or
 * units of time. A conversion says how one of them does, and how the joined array does.
 */
#pragma once

#include "zarrfs/cf/time/time_units.h"
#include "zarrfs/cf/values/fill_value.h"

typedef struct ZfConversion {
	ZfEncoding source;  /* only its `from`, its marks and its range */
	ZfMarks in_xarray;  /* the marks that a reader of the Zarr views takes it to have */
	ZfEncoding counted; /* of NumPy's times, as integers in the unit of `time` */
	double scale, offset;
	ZfTimeUnits time;

	ZfType to;
	ZfTimeUnits to_time;
	bool to_has_mark; /* it is an integer that has zf_conversion_gap() as its `_FillValue` */
} ZfConversion;

/* Sets all but the last three. False if the array has more marks than that can hold. */
bool zf_conversion_init(ZfConversion *conversion, const ZfArray *array, const ZfRole *role,
                        ZfFillChoice fill);

/* Whether the same bytes mean the same in both. */
bool zf_conversions_agree(const ZfConversion *one, const ZfConversion *other);

/* Sets the last three of each, to a form that holds the values of all, and gaps if `has_gaps`. */
void zf_conversions_unify(GPtrArray *conversions, bool has_gaps);

/* What the joined array has for a gap, if it has a type that can have one. */
ZfNumber zf_conversion_gap(const ZfConversion *conversion);

bool zf_conversion_is_packed(const ZfConversion *conversion);

/* Whether it would only copy. */
bool zf_conversion_is_idle(const ZfConversion *conversion);

/* Makes the attributes of a member those of the converted array. */
void zf_convert_attributes(const ZfConversion *conversion, cJSON *attributes);

/* What an element means: NaN for a gap, and nanoseconds for a time. Dates count from 2000. */
ZfNumber zf_conversion_read(const ZfConversion *conversion, const char *element);

/* The date that such a number is. */
char *zf_conversion_format_date(const ZfConversion *conversion, ZfNumber number);

/* Fails for a value that the new type cannot hold. */
bool zf_convert(const ZfConversion *conversion, char *out, const char *in, size_t count,
                GError **error);
