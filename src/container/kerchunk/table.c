#include "zarrfs/container/kerchunk/table.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/quote.h"
#include "zarrfs/zarr/hierarchy.h"

#define MAX_ARENA (4 * ZF_GIB)
#define LONGEST_KEY (4 * ZF_KIB)
#define SLOT_SIZE 24 /* in a hash table that is half full */
#define COUNTED_AT_ONCE (16 * ZF_KIB)
#define INLINE UINT32_MAX

/* It comes before its key. An inline value follows the key's NUL. */
typedef struct __attribute__((packed)) {
	uint64_t offset, length;
	uint32_t url;
} Record;

/* With a seed of its own, so that no set can be written to make its keys collide. */
static guint hash_text(const void *text)
{
	static gsize seed;

	if (g_once_init_enter(&seed))
		g_once_init_leave(&seed, (gsize)g_random_int() << 32 | g_random_int() | 1);

	uint64_t hash = seed;

	for (const unsigned char *at = text; *at; at++)
		hash = (hash ^ hash >> 29 ^ *at) * UINT64_C(0x9E3779B97F4A7C15);
	return hash >> 32;
}

void zf_kerchunk_table_init(ZfKerchunkTable *table, unsigned most_keys, ZfCharge *charge)
{
	*table = (ZfKerchunkTable){ .most_keys = most_keys,
		                    .charge = charge,
		                    .arena = g_string_chunk_new(ZF_MIB),
		                    .keys = g_hash_table_new(hash_text, g_str_equal),
		                    .urls = g_ptr_array_new(),
		                    .url_numbers = g_hash_table_new(hash_text, g_str_equal),
		                    .documents = g_ptr_array_new() };
}

void zf_kerchunk_table_clear(ZfKerchunkTable *table)
{
	g_clear_pointer(&table->keys, g_hash_table_destroy);
	g_clear_pointer(&table->url_numbers, g_hash_table_destroy);
	g_clear_pointer(&table->urls, g_ptr_array_unref);
	g_clear_pointer(&table->documents, g_ptr_array_unref);
	g_clear_pointer(&table->arena, g_string_chunk_free);
}

static char *keep(ZfKerchunkTable *table, const char *bytes, size_t size)
{
	table->arena_bytes += size + 1;

	uint64_t footprint = table->arena_bytes + SLOT_SIZE * (g_hash_table_size(table->keys) +
	                                                       2 * (uint64_t)table->urls->len);

	if (footprint > table->counted + COUNTED_AT_ONCE) {
		zf_charge_hold(table->charge, footprint - table->counted);
		table->counted = footprint;
	}
	return g_string_chunk_insert_len(table->arena, bytes, (gssize)size);
}

static uint32_t number_of(ZfKerchunkTable *table, const char *url)
{
	void *number;

	if (g_hash_table_lookup_extended(table->url_numbers, url, NULL, &number))
		return GPOINTER_TO_UINT(number);

	char *kept = keep(table, url, strlen(url));

	g_hash_table_insert(table->url_numbers, kept, GUINT_TO_POINTER(table->urls->len));
	g_ptr_array_add(table->urls, kept);
	return table->urls->len - 1;
}

static bool check_limits(const ZfKerchunkTable *table, const char *key, GError **error)
{
	if (strlen(key) > LONGEST_KEY)
		return zf_fail(error, UNSUPPORTED, "a key is past the limit of 4 KiB");
	return (g_hash_table_size(table->keys) < table->most_keys &&
	        table->arena_bytes <= MAX_ARENA) ||
	       zf_fail(error, UNSUPPORTED,
	               "the set is past the limit of %u references or 4 GiB in memory; use Parquet",
	               table->most_keys);
}

bool zf_kerchunk_table_add(ZfKerchunkTable *table, const char *key, const ZfKerchunkValue *value,
                           GError **error)
{
	if (!check_limits(table, key, error))
		return false;
	key += strspn(key, "/");

	Record record = { .offset = value->offset,
		          .length = value->length,
		          .url = value->url ? number_of(table, value->url) : INLINE };
	size_t key_size = strlen(key) + 1;
	g_autofree char *whole =
	        g_malloc(sizeof record + key_size + (value->url ? 0 : value->length));
	char *end = mempcpy(mempcpy(whole, &record, sizeof record), key, key_size);

	end = value->url ? end - 1 : mempcpy(end, value->bytes, value->length);

	char *kept = keep(table, whole, end - whole) + sizeof record;

	table->has_whole_files |= value->url && value->length == ZF_WHOLE_FILE;
	if (g_hash_table_add(table->keys, kept) && zf_document_format(kept))
		g_ptr_array_add(table->documents, kept);
	return true;
}

bool zf_kerchunk_table_replace_url(ZfKerchunkTable *table, guint number, const char *url,
                                   GError **error)
{
	table->urls->pdata[number] = keep(table, url, strlen(url));
	return check_limits(table, "", error);
}

bool zf_kerchunk_table_find(const ZfKerchunkTable *table, const char *key, ZfKerchunkValue *value)
{
	const char *kept = g_hash_table_lookup(table->keys, key);
	Record record;

	if (!kept)
		return false;
	memcpy(&record, kept - sizeof record, sizeof record);
	*value = (ZfKerchunkValue){ .url = record.url == INLINE ? NULL
		                                                : table->urls->pdata[record.url],
		                    .bytes = kept + strlen(kept) + 1,
		                    .offset = record.offset,
		                    .length = record.length };
	return true;
}

void zf_kerchunk_prefix_key(GError **error, const char *key)
{
	g_autofree char *shown = zf_quotable(key);

	g_prefix_error(error, "%.200s: ", shown);
}

void zf_kerchunk_table_prefix_user(const ZfKerchunkTable *table, guint url, GError **error)
{
	const char *first = NULL;
	GHashTableIter each;
	void *key;
	Record record;

	for (g_hash_table_iter_init(&each, table->keys);
	     g_hash_table_iter_next(&each, &key, NULL);) {
		memcpy(&record, (char *)key - sizeof record, sizeof record);
		if (record.url == url && (!first || strcmp(key, first) < 0))
			first = key;
	}
	if (first)
		zf_kerchunk_prefix_key(error, first);
}
