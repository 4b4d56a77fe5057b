#include "zarrfs/grib/message.h"

#define INDICATOR_SIZE 16
#define BITMAP_SECTION 6
#define DATA_SECTION 7
#define EARLIER_BITMAP 254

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
	     bytes[7] == 2 && fields->len < ZF_GRIB_MOST_FIELDS && bytes + size - at > 5 &&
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
		    (zf_key_is(field, "cfVarName", name) || zf_key_is(field, "shortName", name)) &&
		    matches++ == 0)
			chosen = g_steal_pointer(&field);
	}
	return matches == 1 && fields->len < ZF_GRIB_MOST_FIELDS
	               ? g_steal_pointer(&chosen)
	               : zf_fail_null(error, UNSUPPORTED,
	                              "the message has %u fields, of which %u are called \"%s\"",
	                              fields->len, matches, name);
}

codes_handle *zf_open_grib_field(const ZfGribRequest *request, const char *bytes, GError **error)
{
	size_t size = request->message_size;
	g_autoptr(GPtrArray) fields = is_whole(bytes, size) ? split_fields(bytes, size) : NULL;
	codes_handle *message = NULL;

	if (fields && fields->len > 1 && request->question == ZF_GRIB_VALUES)
		return choose_field(fields, request->variable, error);
	if (fields && fields->len > MAX(request->number, 1)) {
		const GByteArray *own = fields->pdata[request->number];

		message = codes_handle_new_from_message_copy(NULL, own->data, own->len);
	} else if (fields && request->number == 0) {
		message = codes_handle_new_from_message(NULL, bytes, size);
	}
	if (message && !zf_key_is(message, "7777", "7777"))
		g_clear_pointer(&message, codes_handle_delete);
	return message ?: zf_fail_null(error, INVALID, "the data is no whole GRIB message");
}
