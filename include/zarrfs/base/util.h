/* Integer arithmetic and iteration that every layer uses. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define ZF_KIB UINT64_C(1024)
#define ZF_MIB (1024 * ZF_KIB)
#define ZF_GIB (1024 * ZF_MIB)

/* Visits the elements of a GPtrArray in order. None may be NULL, and the array must not grow. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares with them */
#define ZF_EACH(Type, item, array)                                              \
	for (Type * item, **item##_at = (Type **)(array)->pdata;                \
	     item##_at && item##_at < (Type **)(array)->pdata + (array)->len && \
	     ((item) = *item##_at);                                             \
	     item##_at++)

/* Visits the keys of a GHashTable, which must not change meanwhile. */
#define ZF_EACH_KEY(Type, key, table)                                             \
	for (GHashTableIter key##_at,                                             \
	     *key##_once = (g_hash_table_iter_init(&key##_at, table), &key##_at); \
	     key##_once; key##_once = NULL)                                       \
		for (Type * key; g_hash_table_iter_next(&key##_at, (void **)&key, NULL);)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Holds a GMutex until the end of the scope. */
#define ZF_LOCK_SCOPE(mutex) \
	G_GNUC_UNUSED g_autoptr(GMutexLocker) G_PASTE(locker, __LINE__) = g_mutex_locker_new(mutex)

static inline uint64_t zf_div_up(uint64_t value, uint64_t divisor)
{
	return value / divisor + (value % divisor != 0);
}

/* Spreads addresses and neighbouring numbers over all bits. */
static inline uint32_t zf_hash_mix(uint64_t key)
{
	return key * UINT64_C(0x9E3779B97F4A7C15) >> 32;
}

static inline uint64_t zf_round_up(uint64_t value, uint64_t multiple)
{
	return zf_div_up(value, multiple) * multiple;
}

/* Multiplies `count` factors and `scale`. False if the result passes INT64_MAX. */
static inline bool zf_product(const uint64_t *factors, size_t count, uint64_t scale,
                              uint64_t *product)
{
	*product = scale;
	for (size_t i = 0; i < count; i++)
		if (!g_uint64_checked_mul(product, *product, factors[i]))
			return false;
	return *product <= INT64_MAX;
}

/* Reads a little-endian integer of up to eight bytes, at any alignment. */
static inline uint64_t zf_load_le(const void *bytes, size_t size)
{
	uint64_t value = 0;

	memcpy(&value, bytes, size);
	return value;
}

static inline bool zf_is(const char *text, const char *expected)
{
	return text && strcmp(text, expected) == 0;
}

static inline bool zf_consists_of(const char *text, const char *characters)
{
	return *text && !text[strspn(text, characters)];
}

/* A regular expression, on bytes and in any letter case. NULL matches none. */
static inline bool zf_matches(const char *pattern, const char *text)
{
	return text && g_regex_match_simple(pattern, text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* Whether a real path is that of a folder, or of something below it. */
static inline bool zf_lies_in(const char *path, const char *folder)
{
	size_t length = zf_is(folder, "/") ? 0 : strlen(folder);

	return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
}

/* What a function that sorts returns for two numbers. */
#define ZF_ORDER(one, other) (((one) > (other)) - ((one) < (other)))

static inline int zf_compare_uint64s(const void *a, const void *b)
{
	return ZF_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static inline int zf_compare_doubles(const void *a, const void *b)
{
	return ZF_ORDER(*(const double *)a, *(const double *)b);
}

/* Of items that ascend by a field: the index of the last where that is at most `value`, or 0. */
static inline size_t zf_last_up_to(const uint64_t *first_field, size_t item_size, size_t count,
                                   uint64_t value)
{
	size_t low = 0, high = count;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		if (zf_load_le((const char *)first_field + middle * item_size, sizeof value) <=
		    value)
			low = middle;
		else
			high = middle;
	}
	return low;
}

/* Sorts an array, keeps the first of each run of equal elements, and returns it. */
static inline GArray *zf_sort_distinct(GArray *array, GCompareFunc compare)
{
	size_t size = g_array_get_element_size(array);
	guint kept = 0;

	g_array_sort(array, compare);
	for (guint i = 0; i < array->len; i++)
		if (kept == 0 || compare(array->data + i * size, array->data + (kept - 1) * size))
			memmove(array->data + kept++ * size, array->data + i * size, size);
	return g_array_set_size(array, kept);
}

/* Orders a GPtrArray of strings by their bytes. */
static inline int zf_compare_strings(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Orders a GPtrArray of structs that begin with their names. */
static inline int zf_compare_named(const void *a, const void *b)
{
	return zf_compare_strings(*(void *const *)a, *(void *const *)b);
}

/* The struct of this name in an array of that order, or NULL. */
static inline void *zf_find_named(const GPtrArray *sorted, const char *name)
{
	const void *key = &name;
	void **found = sorted->len ? bsearch(&key, sorted->pdata, sorted->len, sizeof key,
	                                     zf_compare_named)
	                           : NULL;

	return found ? *found : NULL;
}

/* Orders a GTree whose keys are strings. */
static inline int zf_compare_keys(const void *a, const void *b, void *unused)
{
	return strcmp(a, b);
}

/* Of names in the order of zf_compare_strings(). */
static inline bool zf_has_name(const GPtrArray *names, const char *name)
{
	return names->len > 0 &&
	       bsearch(&name, names->pdata, names->len, sizeof name, zf_compare_strings);
}

/* Appends to a GPtrArray that owns its strings. */
#define zf_add_printf(strings, ...) g_ptr_array_add(strings, g_strdup_printf(__VA_ARGS__))

/* The trimmed items of a list with commas, without the empty ones. */
static inline GPtrArray *zf_split_list(const char *text)
{
	g_auto(GStrv) items = g_strsplit(text, ",", -1);
	GPtrArray *kept = g_ptr_array_new_with_free_func(g_free);

	for (char **item = items; *item; item++)
		if (*g_strstrip(*item))
			g_ptr_array_add(kept, g_strdup(*item));
	return kept;
}

/* A copy without the white space that pasting leaves, or NULL if nothing else is there. */
static inline char *zf_trimmed(const char *text)
{
	g_autofree char *copy = text ? g_strstrip(g_strdup(text)) : NULL;

	return copy && *copy ? g_steal_pointer(&copy) : NULL;
}

static inline char *zf_first_of(const char *const *choices, size_t count)
{
	char *value = NULL;

	for (size_t i = 0; i < count && !value; i++)
		value = zf_trimmed(choices[i]);
	return value;
}

/* A trimmed copy of the first of its arguments that is neither NULL nor blank. */
#define ZF_FIRST_OF(...)                             \
	zf_first_of((const char *[]){ __VA_ARGS__ }, \
	            G_N_ELEMENTS(((const char *[]){ __VA_ARGS__ })))
