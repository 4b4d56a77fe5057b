#include "zarrfs/format/grib/messages.h"

#include <inttypes.h>

#include "zarrfs/zarr/codecs/grib.h"

#define END "7777"
#define LONGEST_HEADING 512 /* bytes other than zeros before a message */
#define SEARCHED_AT_ONCE 4096
#define LONGEST_SECTION (16 * ZF_MIB) /* of those that describe a field */
#define LONGEST_LOCAL (64 * ZF_KIB)   /* a longer one holds data of its own, as NDFD's do */
#define FLOAT_BITS 24
#define IS_LARGE 0x800000 /* in edition 1, a length then counts so many bytes: */
#define LARGE_UNIT 120

enum { LOCAL = 2, GRID, PRODUCT, REPRESENTATION, BITMAP, DATA };
enum { HAS_BITMAP = 0x40, HAS_GRID = 0x80 };

typedef struct {
	ZfGribSource *source;
	uint64_t start, at, end;
	GArray *heads;
} Walk;

static uint64_t load_be(const char *bytes, size_t size)
{
	uint64_t swapped = zf_load_le(bytes, size);

	return GUINT64_SWAP_LE_BE(swapped) >> (64 - 8 * size);
}

static void store_be(guint8 *bytes, size_t size, uint64_t number)
{
	while (size-- > 0) {
		bytes[size] = (guint8)number;
		number >>= 8;
	}
}

static const char *find_indicator(const char *bytes, size_t size)
{
	for (const char *at = bytes; (at = memmem(at, bytes + size - at, "GRIB", 4)); at++)
		if (bytes + size - at >= 8 && (at[7] == 1 || at[7] == 2))
			return at;
	return NULL;
}

bool zf_is_grib(const char *start, size_t size)
{
	return size > 0 && find_indicator(start, MIN(size, LONGEST_HEADING));
}

uint64_t zf_grib_stated_length(const char *indicator)
{
	if (find_indicator(indicator, ZF_GRIB_INDICATOR_SIZE) != indicator)
		return 0;
	if (indicator[7] == 2)
		return load_be(indicator + 8, 8);
	return load_be(indicator + 4, 3) & IS_LARGE ? 0 : load_be(indicator + 4, 3);
}

static bool fail_damaged(uint64_t offset, const char *what, GError **error)
{
	return zf_fail(error, INVALID, "the file is truncated or damaged at byte %" PRIu64 ": %s",
	               offset, what);
}

/* ecCodes skips whatever lies between messages, and so loses one whose start is damaged. */
bool zf_grib_find(ZfGribSource *source, uint64_t *offset, GError **error)
{
	for (size_t others = 0; *offset < source->size;) {
		size_t size = MIN(source->size - *offset, SEARCHED_AT_ONCE);
		const char *bytes = source->get(source, *offset, size, error);
		const char *found = bytes ? find_indicator(bytes, size) : NULL;
		size_t skipped =
		        found ? (size_t)(found - bytes) : size - (size == SEARCHED_AT_ONCE) * 7;

		if (!bytes)
			return false;
		for (size_t i = 0; i < skipped; i++)
			others += bytes[i] != 0;
		if (others > LONGEST_HEADING || memmem(bytes, skipped, END, strlen(END)) ||
		    (!found && size < SEARCHED_AT_ONCE && memmem(bytes, size, "GRIB", 4)))
			return fail_damaged(*offset, "no message begins there", error);
		*offset += skipped;
		if (found)
			break;
	}
	return true;
}

static const char *get(const Walk *walk, uint64_t size, GError **error)
{
	if (walk->at <= walk->end && size <= walk->end - walk->at && size <= LONGEST_SECTION)
		return walk->source->get(walk->source, walk->at, size, error);
	fail_damaged(walk->start, "a message ends too soon", error);
	return NULL;
}

/* Takes the bytes, which lack only their end. */
static void add_head(const Walk *walk, GByteArray *head, size_t length_at, size_t length_size,
                     bool is_wide)
{
	g_byte_array_append(head, (const guint8 *)END, strlen(END));
	store_be(head->data + length_at, length_size, head->len);
	g_array_append_vals(walk->heads, &(ZfGribHead){ g_byte_array_free_to_bytes(head), is_wide },
	                    1);
}

/* One of edition 1. `head` may be NULL. */
static bool pass_section(Walk *walk, size_t least, GByteArray *head, GError **error)
{
	const char *bytes = get(walk, 3, error);
	uint64_t length = bytes ? load_be(bytes, 3) : 0;

	if (bytes && length < least)
		return fail_damaged(walk->at, "a section is too short", error);
	bytes = bytes && head ? get(walk, length, error) : bytes;
	if (bytes && head)
		g_byte_array_append(head, (const guint8 *)bytes, length);
	walk->at += length;
	return bytes != NULL;
}

static bool walk_edition_1(Walk *walk, const char *indicator, GError **error)
{
	static const guint8 no_data[12] = { 0, 0, sizeof no_data, 8 };
	g_autoptr(GByteArray) head =
	        g_byte_array_append(g_byte_array_new(), (const guint8 *)indicator, 8);
	uint64_t length = load_be(indicator + 4, 3);

	walk->at += 8;
	if (!pass_section(walk, 28, head, error))
		return false;

	guint8 flags = head->data[15];

	head->data[15] &= ~HAS_BITMAP;

	const char *data =
	        (!(flags & HAS_GRID) || pass_section(walk, 32, head, error)) &&
	                        (!(flags & HAS_BITMAP) || pass_section(walk, 6, NULL, error))
	                ? get(walk, 11, error)
	                : NULL;

	if (!data)
		return false;
	if (length & IS_LARGE && load_be(data, 3) < LARGE_UNIT)
		length = (length - IS_LARGE) * LARGE_UNIT - load_be(data, 3) + strlen(END);
	if (length > walk->end - walk->start || walk->start + length < walk->at + 11 + strlen(END))
		return fail_damaged(walk->start, "a message ends too soon", error);
	walk->end = walk->start + length;
	walk->at = walk->end - strlen(END);
	add_head(walk, g_byte_array_append(g_steal_pointer(&head), no_data, sizeof no_data), 4, 3,
	         (guint8)data[10] > FLOAT_BITS);
	return true;
}

/* The field becomes a constant one, which takes no bits. */
static bool finish_edition_2(const Walk *walk, GBytes *const *sections, const char *representation,
                             GError **error)
{
	guint8 rest[21 + 6 + 5] = {
		[3] = 21, [4] = REPRESENTATION, [24] = 6, [25] = BITMAP, [26] = 255,
		[30] = 5, [31] = DATA
	};
	bool is_ieee = load_be(representation + 9, 2) == 4;

	if (!sections[1] || !sections[GRID] || !sections[PRODUCT] ||
	    g_bytes_get_size(sections[GRID]) < 14)
		return fail_damaged(walk->start, "a message lacks a section", error);

	GByteArray *head = g_byte_array_new();

	for (size_t n = 0; n <= PRODUCT; n++)
		if (sections[n])
			g_byte_array_append(head, g_bytes_get_data(sections[n], NULL),
			                    g_bytes_get_size(sections[n]));
	memcpy(rest + 5, (const char *)g_bytes_get_data(sections[GRID], NULL) + 6, 4);
	add_head(walk, g_byte_array_append(head, rest, sizeof rest), 8, 8,
	         is_ieee ? representation[11] > 1 : (guint8)representation[19] > FLOAT_BITS);
	return true;
}

static bool take_section(Walk *walk, GBytes **sections, GError **error)
{
	const char *bytes = get(walk, 5, error);
	uint64_t length = bytes ? load_be(bytes, 4) : 0;
	size_t number = bytes ? (guint8)bytes[4] : 0;

	if (!bytes)
		return false;
	if (length < 5 || number < 1 || number > DATA || length > walk->end - walk->at)
		return fail_damaged(walk->at, "no section begins there", error);
	if (number == REPRESENTATION && walk->heads->len + 1 == ZF_GRIB_MOST_FIELDS)
		return zf_fail(error, UNSUPPORTED, "a message has more fields than the limit of %d",
		               ZF_GRIB_MOST_FIELDS - 1);
	if (number == REPRESENTATION) {
		bytes = get(walk, 20, error);
		bytes = bytes && finish_edition_2(walk, sections, bytes, error) ? bytes : NULL;
	} else if (number < REPRESENTATION) {
		bool is_kept = number != LOCAL || length <= LONGEST_LOCAL;

		bytes = is_kept ? get(walk, length, error) : bytes;
		g_bytes_unref(sections[number]);
		sections[number] = is_kept && bytes ? g_bytes_new(bytes, length) : NULL;
	}
	walk->at += length;
	return bytes != NULL;
}

/* Each field has the latest section of each kind. */
static bool walk_edition_2(Walk *walk, const char *indicator, size_t most, GError **error)
{
	uint64_t length = load_be(indicator + 8, 8);

	if (length > walk->end - walk->start || length < ZF_GRIB_INDICATOR_SIZE + strlen(END))
		return fail_damaged(walk->start, "a message ends too soon", error);

	GBytes *sections[REPRESENTATION] = { g_bytes_new(indicator, ZF_GRIB_INDICATOR_SIZE) };
	bool ok = true;

	walk->end = walk->start + length;
	walk->at += ZF_GRIB_INDICATOR_SIZE;
	while (ok && walk->heads->len < most && walk->end - walk->at > strlen(END))
		ok = take_section(walk, sections, error);
	for (size_t n = 0; n < G_N_ELEMENTS(sections); n++)
		g_bytes_unref(sections[n]);
	return ok;
}

static void clear_head(void *head)
{
	g_bytes_unref(((ZfGribHead *)head)->bytes);
}

GArray *zf_grib_heads(ZfGribSource *source, uint64_t offset, size_t most, uint64_t *length,
                      GError **error)
{
	g_autoptr(GArray) heads = g_array_new(false, false, sizeof(ZfGribHead));
	Walk walk = { source, offset, offset, source->size, heads };
	const char *bytes = get(&walk, ZF_GRIB_INDICATOR_SIZE, error);

	g_array_set_clear_func(heads, clear_head);
	if (bytes && find_indicator(bytes, ZF_GRIB_INDICATOR_SIZE) != bytes) {
		fail_damaged(offset, "no message begins there", error);
		return NULL;
	}
	if (!bytes || !(bytes[7] == 1 ? walk_edition_1(&walk, bytes, error)
	                              : walk_edition_2(&walk, bytes, most, error)))
		return NULL;
	*length = walk.end - walk.start;
	if (heads->len == most)
		return g_steal_pointer(&heads);
	bytes = get(&walk, strlen(END), error);
	return bytes && ((heads->len > 0 && memcmp(bytes, END, strlen(END)) == 0) ||
	                 fail_damaged(offset, "a message does not end where it should", error))
	               ? g_steal_pointer(&heads)
	               : NULL;
}
