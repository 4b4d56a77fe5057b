#include "zarrfs/container/kerchunk/gen.h"

#include "zarrfs/base/error.h"
#include "zarrfs/container/kerchunk/template.h"

/* A key that leaves out a dimension is made again and again, and the count of keys stays low. */
#define MOST_REPEATS 100000

typedef struct {
	ZfKerchunkTable *table;
	GHashTable *templates;
	const cJSON *item;
	uint64_t made; /* keys, with those that the table had before */
} Generator;

typedef struct {
	int64_t start, step;
	uint64_t count;
} Range;

static bool get_int(const cJSON *range, const char *key, int64_t *value)
{
	return !zf_json_get(range, key) || (zf_json_to_int(zf_json_get(range, key), value) &&
	                                    *value > INT64_MIN / 4 && *value < INT64_MAX / 4);
}

/* Of a list, only the count. */
static bool parse_range(const cJSON *dimension, Range *range, GError **error)
{
	int64_t stop = 0;

	*range = (Range){ .step = 1, .count = cJSON_GetArraySize(dimension) };
	if (cJSON_IsArray(dimension))
		return true;
	if (!zf_json_get(dimension, "stop") || !get_int(dimension, "stop", &stop) ||
	    !get_int(dimension, "start", &range->start) ||
	    !get_int(dimension, "step", &range->step) || range->step == 0)
		return zf_fail(error, INVALID, "the dimension \"%s\" is no list and no range",
		               dimension->string);

	int64_t distance = range->step > 0 ? stop - range->start : range->start - stop;

	range->count = zf_div_up(MAX(distance, 0), llabs(range->step));
	return true;
}

static char *render_field(const Generator *generator, const char *key, const ZfBinding *bindings,
                          GError **error)
{
	const cJSON *field = zf_json_get(generator->item, key);

	if (!field || !field->valuestring)
		return zf_fail_null(error, INVALID, "an item has no \"%s\"", key);

	char *text = zf_template_render(field->valuestring, generator->templates, bindings, error);

	g_prefix_error(error, "the %s: ", key);
	return text;
}

static bool render_size(const Generator *generator, const char *key, const ZfBinding *bindings,
                        uint64_t *size, GError **error)
{
	g_autofree char *text = render_field(generator, key, bindings, error);

	return text &&
	       (g_ascii_string_to_unsigned(g_strstrip(text), 10, 0, INT64_MAX, size, NULL) ||
	        zf_fail(error, INVALID, "the %s is no size", key));
}

static bool add_reference(Generator *generator, const ZfBinding *bindings, GError **error)
{
	g_autofree char *key = render_field(generator, "key", bindings, error);
	g_autofree char *url = key ? render_field(generator, "url", bindings, error) : NULL;
	ZfKerchunkValue value = { .url = url, .length = ZF_WHOLE_FILE };
	bool is_range =
	        zf_json_get(generator->item, "offset") || zf_json_get(generator->item, "length");

	if (generator->made++ - g_hash_table_size(generator->table->keys) > MOST_REPEATS && url)
		return zf_fail(
		        error, UNSUPPORTED,
		        "it makes keys again, past the limit of %d times; does its key lack a dimension?",
		        MOST_REPEATS);
	return url &&
	       (!is_range || (render_size(generator, "offset", bindings, &value.offset, error) &&
	                      render_size(generator, "length", bindings, &value.length, error))) &&
	       zf_kerchunk_table_add(generator->table, key, &value, error);
}

/* A number that is not whole stays text, on which there is no arithmetic. */
static bool bind_item(ZfBinding *binding, const cJSON *item, GError **error)
{
	bool is_whole = zf_json_is_integer(item) && zf_json_to_int(item, &binding->number);

	binding->text = is_whole ? NULL : item->valuestring;
	return item->valuestring ||
	       zf_fail(error, INVALID, "the dimension \"%s\" lists neither text nor numbers",
	               binding->name);
}

static bool run_loops(Generator *generator, const cJSON *dimension, const ZfBinding *outer,
                      GError **error)
{
	if (!dimension)
		return add_reference(generator, outer, error);

	const cJSON *item = cJSON_IsArray(dimension) ? dimension->child : NULL;
	ZfBinding binding = { .name = dimension->string, .outer = outer };
	Range range;

	parse_range(dimension, &range, NULL);
	for (uint64_t i = 0; i < range.count; i++, item = item ? item->next : NULL) {
		binding.number = range.start + (int64_t)i * range.step;
		if ((item && !bind_item(&binding, item, error)) ||
		    !run_loops(generator, dimension->next, &binding, error))
			return false;
	}
	return true;
}

static bool count_references(const cJSON *item, double *count, GError **error)
{
	const cJSON *dimensions = zf_json_get(item, "dimensions"), *dimension;
	Range range;

	if (!cJSON_IsObject(dimensions) || cJSON_GetArraySize(dimensions) > ZF_MAX_RANK)
		return zf_fail(error, INVALID, "an item does not have up to %d \"dimensions\"",
		               ZF_MAX_RANK);
	*count = 1;
	cJSON_ArrayForEach (dimension, dimensions) {
		if (!parse_range(dimension, &range, error))
			return false;
		*count *= (double)MAX(range.count, 1);
	}
	return true;
}

bool zf_kerchunk_generate(ZfKerchunkTable *table, const cJSON *list, GHashTable *templates,
                          GError **error)
{
	Generator generator = { .table = table,
		                .templates = templates,
		                .made = g_hash_table_size(table->keys) };
	double total = 0, count;
	unsigned number = 0;

	cJSON_ArrayForEach (generator.item, list) {
		if (!count_references(generator.item, &count, error))
			return false;
		total += count;
	}
	if (total > table->most_keys)
		return zf_fail(error, UNSUPPORTED, "more references than the limit of %u",
		               table->most_keys);
	cJSON_ArrayForEach (generator.item, list) {
		number++;
		if (!run_loops(&generator, zf_json_get(generator.item, "dimensions")->child, NULL,
		               error)) {
			g_prefix_error(error, "item %u: ", number);
			return false;
		}
	}
	return true;
}
