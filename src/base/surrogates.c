#include "zarrfs/base/surrogates.h"

#include <glib.h>
#include <string.h>

#define ESCAPE_LENGTH 6
#define FIRST_HIGH 0xD800
#define FIRST_LOW 0xDC00
#define LAST_LOW 0xDFFF

/* The code of an escape such as \u00e9, or 0. */
static gunichar escaped_at(const char *at)
{
	gunichar code = 0;

	if (at[0] != '\\' || at[1] != 'u')
		return 0;
	for (size_t i = 2; i < ESCAPE_LENGTH; i++) {
		if (!g_ascii_isxdigit(at[i]))
			return 0;
		code = 16 * code + g_ascii_xdigit_value(at[i]);
	}
	return code;
}

static bool is_low(gunichar code)
{
	return code >= FIRST_LOW && code <= LAST_LOW;
}

char *zf_unescape_lone_surrogates(char *json)
{
	char *out = json;

	for (const char *in = json; *in;) {
		gunichar code = escaped_at(in);
		bool is_high = code >= FIRST_HIGH && code < FIRST_LOW;
		size_t kept = *in == '\\' && in[1] ? 2 : 1;

		if (is_high && is_low(escaped_at(in + ESCAPE_LENGTH))) {
			kept = ESCAPE_LENGTH + 2; /* past the backslash of its other half */
		} else if (is_high || is_low(code)) {
			out += g_unichar_to_utf8(code, out);
			in += ESCAPE_LENGTH;
			continue;
		}
		while (kept-- > 0)
			*out++ = *in++;
	}
	*out = '\0';
	return json;
}

bool zf_repair_text(char **text)
{
	if (!*text || g_utf8_validate(*text, -1, NULL))
		return false;

	g_autofree char *bytes = *text;
	guchar *out = (guchar *)bytes;

	for (const guchar *in = out; *in; out++) {
		bool is_surrogate =
		        in[0] == 0xED && (in[1] & 0xE0) == 0xA0 && (in[2] & 0xC0) == 0x80;
		bool is_byte = is_surrogate && (in[1] & 0xFE) == 0xB2;

		*out = is_byte ? (in[1] << 6 | (in[2] & 0x3F)) & 0xFF : is_surrogate ? 0xFF : *in;
		in += is_surrogate ? 3 : 1;
	}
	*out = '\0';
	*text = g_utf8_make_valid(bytes, -1);
	return true;
}
