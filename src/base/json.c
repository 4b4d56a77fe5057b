#include "zarrfs/base/json.h"

#include <inttypes.h>
#include <math.h>

#include "zarrfs/base/box.h"
#include "zarrfs/base/error.h"

#define NODE_SIZE 80     /* in the heap */
#define SHORTEST_TEXT 28 /* what the heap adds to a key or a value, on average */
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

/*
 * Python keeps a byte that it cannot decode as a lone surrogate from \udc80 to \udcff, which cJSON
 * refuses. So before parsing, each becomes the three bytes that UTF-8 would give it, in place.
 */
static char *unescape_lone_surrogates(char *json)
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

/*
 * After parsing, those become the bytes that they stand for, which are often UTF-8 that was taken
 * for ASCII. What is then no UTF-8 becomes U+FFFD. Returns whether it has replaced the text.
 */
static bool repair_text(char **text)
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

/* The length of the number that starts at `text`, or 0. */
static size_t number_length(const char *text)
{
	const char *at = text + (*text == '-');

	if (*at == 'N' && strncmp(at, "NaN", strlen("NaN")) == 0)
		return at - text + strlen("NaN");
	if (*at == 'I' && strncmp(at, "Infinity", strlen("Infinity")) == 0)
		return at - text + strlen("Infinity");
	if (!g_ascii_isdigit(*at))
		return 0;
	at += strspn(at, G_CSET_DIGITS);
	if (*at == '.' && g_ascii_isdigit(at[1]))
		at += 1 + strspn(at + 1, G_CSET_DIGITS);
	if (*at == 'e' || *at == 'E') {
		const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');

		if (g_ascii_isdigit(*exponent))
			at = exponent + strspn(exponent, G_CSET_DIGITS);
	}
	return at - text;
}

static char *skip_string(char *at)
{
	for (at++; *at && *at != '"'; at++)
		if (*at == '\\' && at[1])
			at++;
	return *at ? at + 1 : at;
}

/* Returns the end of the string. Those NULs that only pad a key still end it. */
static char *keep_nuls_of_key(char *start)
{
	static const char escape[] = "\\u0000";
	char *end = skip_string(start), *last = end - 1;
	size_t size = strlen(escape);

	if (end[strspn(end, " \t\r\n")] != ':')
		return end;
	while (last - start > (ptrdiff_t)size && memcmp(last - size, escape, size) == 0)
		last -= size;
	for (char *at = start; at < last; at += 1 + (*at == '\\'))
		if (strncmp(at, escape, size) == 0)
			memcpy(at, "\\u2400", size);
	return end;
}

/* Overwrites each number with a padded 0, and returns their texts, each ended by a NUL. */
static GString *lift_numbers(char *at)
{
	GString *numbers = g_string_new(NULL);

	while (*at) {
		size_t length = number_length(at);

		if (length > 0) {
			g_string_append_len(numbers, at, (gssize)length);
			g_string_append_c(numbers, '\0');
			memset(at, ' ', length);
			*at = '0';
			at += length;
			/* What runs on, as in "1." or "1-2", must not pass for part of the 0. */
			if (*at && strchr(".eE+-0123456789NI", *at))
				*at = '?';
		} else {
			at = *at == '"' ? keep_nuls_of_key(at) : at + 1;
		}
	}
	return numbers;
}

/* Gives the numbers their texts back. cJSON keeps document order, and bounds the depth. */
static bool restore_numbers(cJSON *node, const char **next, const char *end)
{
	if (cJSON_IsNumber(node)) {
		if (*next == end)
			return false;
		node->type = cJSON_Raw;
		node->valuestring = g_strdup(*next);
		*next += strlen(*next) + 1;
	}
	for (cJSON *child = node->child; child; child = child->next)
		if (!restore_numbers(child, next, end))
			return false;
	return true;
}

/* cJSON has no use for `valuedouble` in the nodes that are left, and copies it with them. */
static bool repair_texts(cJSON *node)
{
	bool is_repaired = repair_text(&node->string);

	is_repaired |= repair_text(&node->valuestring);
	for (cJSON *child = node->child; child; child = child->next)
		is_repaired |= repair_texts(child);
	node->valuedouble = is_repaired;
	return is_repaired;
}

bool zf_json_is_repaired(const cJSON *node)
{
	return node->valuedouble != 0;
}

static size_t line_of(const char *text, const char *position)
{
	size_t line = 1;

	for (; text < position; text++)
		line += *text == '\n';
	return line;
}

static int depth_at(char *text, const char *position)
{
	int depth = 0;

	for (char *at = text; at < position; at = *at == '"' ? skip_string(at) : at + 1)
		depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
	return depth;
}

/* Every value but the first follows a comma or a bracket. */
ZfJsonSize zf_json_measure(const void *text, size_t size)
{
	ZfJsonSize found = { .values = 1 };
	size_t keys = 0, letters = 0, listed = 0;
	bool is_quoted = false;

	for (size_t i = 0; i < size; i++) {
		char c = ((const char *)text)[i];

		is_quoted ^= c == '"';
		if (is_quoted) {
			letters++;
			i += c == '\\';
		} else if (c == ',' || c == '[' || c == '{') {
			found.values++;
			found.longest_list = MAX(found.longest_list, listed);
			listed++;
		} else if (c == ':') {
			keys++;
			listed = 0;
		} else {
			letters += g_ascii_isdigit(c);
		}
	}
	found.footprint =
	        found.values * (NODE_SIZE + SHORTEST_TEXT) + keys * SHORTEST_TEXT + letters;
	return found;
}

cJSON *zf_json_parse(const void *text, size_t size, GError **error)
{
	if (size == 0)
		return zf_fail_null(error, INVALID, "empty, where JSON was expected");
	if (memchr(text, '\0', size))
		return zf_fail_null(error, INVALID, "not JSON: the text is not UTF-8");
	if (size > ZF_MAX_JSON_VALUES && zf_json_measure(text, size).values > ZF_MAX_JSON_VALUES)
		return zf_fail_null(error, UNSUPPORTED, "more JSON values than the limit of %d",
		                    ZF_MAX_JSON_VALUES);

	g_autofree char *copy = unescape_lone_surrogates(g_strndup(text, size));
	g_autoptr(GString) numbers = lift_numbers(copy);
	const char *stop = copy;
	const char *next = numbers->str;
	g_autoptr(cJSON) root = cJSON_ParseWithOpts(copy, &stop, true);

	if (!root && depth_at(copy, stop) >= CJSON_NESTING_LIMIT)
		return zf_fail_null(error, UNSUPPORTED, "JSON nests deeper than the limit of %d",
		                    CJSON_NESTING_LIMIT);
	if (!root || !restore_numbers(root, &next, numbers->str + numbers->len))
		return zf_fail_null(error, INVALID, "not valid JSON at line %zu",
		                    line_of(copy, stop));
	repair_texts(root);
	return g_steal_pointer(&root);
}

char *zf_json_print(const cJSON *node)
{
	return cJSON_PrintUnformatted(node);
}

const cJSON *zf_json_get(const cJSON *object, const char *key)
{
	const cJSON *member =
	        cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;

	return cJSON_IsNull(member) ? NULL : member;
}

const char *zf_json_get_string(const cJSON *object, const char *key)
{
	const cJSON *member = zf_json_get(object, key);

	return cJSON_IsString(member) ? member->valuestring : NULL;
}

static const char *number_text(const cJSON *node)
{
	if (!zf_json_is_number(node) && !cJSON_IsString(node))
		return NULL;

	size_t length = number_length(node->valuestring);

	return length > 0 && !node->valuestring[length] ? node->valuestring : NULL;
}

static bool spells_integer(const char *text)
{
	return text && !strpbrk(text, ".eENI");
}

bool zf_json_is_integer(const cJSON *node)
{
	return zf_json_is_number(node) && spells_integer(node->valuestring);
}

bool zf_json_to_double(const cJSON *node, double *value)
{
	const char *text = number_text(node);

	if (text)
		*value = g_ascii_strtod(text, NULL);
	return text != NULL;
}

static bool to_whole_double(const cJSON *node, double low, double high, double *value)
{
	return zf_json_to_double(node, value) && *value == trunc(*value) && *value >= low &&
	       *value < high;
}

bool zf_json_to_int(const cJSON *node, int64_t *value)
{
	const char *text = number_text(node);
	double real;

	if (spells_integer(text))
		return g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, value, NULL);
	if (!to_whole_double(node, -0x1p63, 0x1p63, &real))
		return false;
	*value = (int64_t)real;
	return true;
}

bool zf_json_to_uint(const cJSON *node, uint64_t *value)
{
	const char *text = number_text(node);
	double real;

	if (spells_integer(text))
		return g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, value, NULL);
	if (!to_whole_double(node, 0, 0x1p64, &real))
		return false;
	*value = (uint64_t)real;
	return true;
}

cJSON *zf_json_new_int(int64_t value)
{
	g_autofree char *text = g_strdup_printf("%" PRId64, value);

	return cJSON_CreateRaw(text);
}

cJSON *zf_json_new_uint(uint64_t value)
{
	g_autofree char *text = g_strdup_printf("%" PRIu64, value);

	return cJSON_CreateRaw(text);
}

cJSON *zf_json_new_double(double value)
{
	char digits[G_ASCII_DTOSTR_BUF_SIZE];

	if (!isfinite(value))
		return cJSON_CreateRaw(isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
	g_ascii_dtostr(digits, sizeof digits, value);

	g_autofree char *text = g_strconcat(digits, spells_integer(digits) ? ".0" : "", NULL);

	return cJSON_CreateRaw(text);
}

cJSON *zf_json_new_uints(const uint64_t *values, size_t count)
{
	cJSON *list = cJSON_CreateArray();

	for (size_t i = 0; i < count; i++)
		cJSON_AddItemToArray(list, zf_json_new_uint(values[i]));
	return list;
}

cJSON *zf_json_new_doubles(const double *values, size_t count)
{
	cJSON *list = cJSON_CreateArray();

	for (size_t i = 0; i < count; i++)
		cJSON_AddItemToArray(list, zf_json_new_double(values[i]));
	return list;
}

void zf_json_set(cJSON *object, const char *key, cJSON *value)
{
	cJSON_DeleteItemFromObjectCaseSensitive(object, key);
	if (value)
		cJSON_AddItemToObject(object, key, value);
}

bool zf_json_get_shape(const cJSON *object, const char *key, size_t *rank, uint64_t *shape,
                       GError **error)
{
	const cJSON *list = zf_json_get(object, key), *item;

	*rank = 0;
	if (!cJSON_IsArray(list))
		return zf_fail(error, INVALID, "\"%s\" is not a list", key);
	cJSON_ArrayForEach (item, list) {
		if (*rank == ZF_MAX_RANK)
			return zf_fail(error, UNSUPPORTED, "more dimensions than the limit of %d",
			               ZF_MAX_RANK);
		if (!zf_json_to_uint(item, &shape[*rank]) || shape[(*rank)++] > INT64_MAX)
			return zf_fail(error, INVALID, "\"%s\" holds something other than sizes",
			               key);
	}
	return true;
}
