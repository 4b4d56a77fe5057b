/*
 * JSON as Python writes it, on top of cJSON.
 *
 * Every number, bare NaN and Infinity included, becomes a cJSON_Raw node that holds its text. It is
 * converted once the target type is known, and printed again exactly as it was read.
 */
#pragma once

#include <cjson/cJSON.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cJSON, cJSON_Delete)

/* Stands for a NUL inside a key, at which cJSON would end the key. */
#define ZF_JSON_NUL "\u2400"

/* Parsed, a value takes up to sixty times the room of its text. */
#define ZF_MAX_JSON_VALUES 10000000

cJSON *zf_json_parse(const void *text, size_t size, GError **error);

typedef struct {
	size_t values;
	size_t longest_list; /* with the lists inside it, up to the next object */
	size_t footprint;    /* about the memory that it takes when parsed */
} ZfJsonSize;

/* Allocates nothing, and takes any text. */
ZfJsonSize zf_json_measure(const void *text, size_t size);

/* Whether the node's key, or any text in it, was not UTF-8 and has been made so. */
bool zf_json_is_repaired(const cJSON *node);

/* Compact text, to be freed with g_free(). */
char *zf_json_print(const cJSON *node);

/* An object's member; NULL if it is absent or null, or if `object` is no object. Linear time. */
const cJSON *zf_json_get(const cJSON *object, const char *key);
const char *zf_json_get_string(const cJSON *object, const char *key);

static inline bool zf_json_is_number(const cJSON *node)
{
	return cJSON_IsRaw(node);
}

/* A number written without a fraction or an exponent. */
bool zf_json_is_integer(const cJSON *node);

/* These take a number or a string that spells one. The integer forms succeed only when exact. */
bool zf_json_to_double(const cJSON *node, double *value);
bool zf_json_to_int(const cJSON *node, int64_t *value);
bool zf_json_to_uint(const cJSON *node, uint64_t *value);

/* 0 for a member that is absent, or is no count. */
static inline uint64_t zf_json_get_count(const cJSON *object, const char *key)
{
	uint64_t count;

	return zf_json_to_uint(zf_json_get(object, key), &count) ? count : 0;
}

/* A member that lists at most ZF_MAX_RANK sizes. */
bool zf_json_get_shape(const cJSON *object, const char *key, size_t *rank, uint64_t *shape,
                       GError **error);

cJSON *zf_json_new_int(int64_t value);
cJSON *zf_json_new_uint(uint64_t value);
cJSON *zf_json_new_double(double value); /* reads back as the same floating-point number */
cJSON *zf_json_new_uints(const uint64_t *values, size_t count);
cJSON *zf_json_new_doubles(const double *values, size_t count);

/* Takes `value`, which becomes the last member. NULL only removes the old one. */
void zf_json_set(cJSON *object, const char *key, cJSON *value);
