#include "zarrfs/container/kerchunk/json.h"

#include <stdio.h>

#include "zarrfs/base/error.h"
#include "zarrfs/container/kerchunk/scanner.h"
#include "zarrfs/container/kerchunk/template.h"

/* A key that leaves out a dimension is made again and again, and the count of keys stays low. */
#define MOST_REPEATS 100000

typedef struct {
	ZfScanner scanner;
	ZfKerchunkTable *table;
	GString *key, *text, *number;
	GHashTable *templates;
	cJSON *gen;
} Parser;

static cJSON *scan_document(Parser *parser, GString *text)
{
	ZfScanner *scanner = &parser->scanner;

	return zf_scan_text(scanner, text) ? zf_json_parse(text->str, text->len, &scanner->error)
	                                   : NULL;
}

/* Plain digits are by far the most common, but "1e3" and "12.0" are written too. */
static bool scan_size(Parser *parser, uint64_t *size)
{
	const GString *text = parser->number;

	if (!zf_scan_skip(&parser->scanner, ',') || !zf_scan_text(&parser->scanner, parser->number))
		return zf_scan_expected(&parser->scanner, "[URL] or [URL, OFFSET, LENGTH]");
	if (g_ascii_string_to_unsigned(text->str, 10, 0, INT64_MAX, size, NULL))
		return true;

	g_autoptr(cJSON) number = zf_json_parse(text->str, text->len, NULL);

	return (zf_json_to_uint(number, size) && *size <= INT64_MAX) ||
	       zf_scan_expected(&parser->scanner, "an offset or a length");
}

static bool scan_reference(Parser *parser, ZfKerchunkValue *value)
{
	ZfScanner *scanner = &parser->scanner;

	if (!zf_scan_string(scanner, parser->text))
		return false;
	*value = (ZfKerchunkValue){ .url = parser->text->str, .length = ZF_WHOLE_FILE };
	if (strlen(value->url) != parser->text->len)
		return zf_scan_expected(scanner, "a URL without a NUL");
	return zf_scan_skip(scanner, ']') ||
	       (scan_size(parser, &value->offset) && scan_size(parser, &value->length) &&
	        (zf_scan_skip(scanner, ']') ||
	         zf_scan_expected(scanner, "the end of the reference")));
}

static bool scan_value(Parser *parser, ZfKerchunkValue *value)
{
	ZfScanner *scanner = &parser->scanner;
	int first = zf_scan_peek(scanner);

	if (zf_scan_skip(scanner, '['))
		return scan_reference(parser, value);
	if (first != '"' && first != '{')
		return zf_scan_expected(scanner, "a string, an object or a reference");
	if (!(first == '"' ? zf_scan_string : zf_scan_text)(scanner, parser->text))
		return false;
	*value = (ZfKerchunkValue){ .bytes = parser->text->str, .length = parser->text->len };
	return true;
}

static void scan_entry(Parser *parser)
{
	GError **error = &parser->scanner.error;
	ZfKerchunkValue value;

	if (!scan_value(parser, &value) ||
	    !zf_kerchunk_table_add(parser->table, parser->key->str, &value, error))
		zf_kerchunk_prefix_key(error, parser->key->str);
}

static void scan_templates(Parser *parser)
{
	g_autoptr(cJSON) templates = scan_document(parser, parser->text);
	const cJSON *template;

	cJSON_ArrayForEach (template, templates)
		if (template->string && template->valuestring)
			g_hash_table_insert(parser->templates, g_strdup(template->string),
			                    g_strdup(template->valuestring));
}

static void scan_version(Parser *parser)
{
	g_autoptr(cJSON) version = scan_document(parser, parser->text);
	uint64_t number;

	if (version && !cJSON_IsNull(version) &&
	    !(zf_json_to_uint(version, &number) && number <= 1))
		zf_set_error(&parser->scanner.error, UNSUPPORTED,
		             "version %.20s is not supported, only 0 and 1",
		             zf_json_is_number(version) ? parser->text->str : "?");
}

/* In version 0, the keys stand at the top. Writers also put notes of their own there. */
static void scan_top_member(Parser *parser)
{
	const char *key = parser->key->str;

	if (zf_is(key, "refs")) {
		for (bool is_first = true; zf_scan_member(&parser->scanner, is_first, parser->key);
		     is_first = false)
			scan_entry(parser);
	} else if (zf_is(key, "templates")) {
		scan_templates(parser);
	} else if (zf_is(key, "gen")) {
		cJSON_Delete(parser->gen);
		parser->gen = scan_document(parser, parser->text);
	} else if (zf_is(key, "version")) {
		scan_version(parser);
	} else if (strpbrk(key, "/.") || g_ascii_isdigit(*key) || zf_is(key, "c")) {
		scan_entry(parser);
	} else {
		zf_scan_text(&parser->scanner, parser->text);
	}
}

/* For a file that was given in place of a set, by its first byte. */
static const char *advice_for(int first)
{
	if (first == '[')
		return "a catalogue needs --catalog, and a list of sets has to be combined first";
	if (first == '#' || first == ';')
		return "a catalogue needs --catalog";
	if (first == '<')
		return "a bucket or a folder of stores needs --browse";
	if (first == 0x89 || first == 'C' || first == 'G')
		return "a netCDF or GRIB file needs references, which Kerchunk or VirtualiZarr makes";
	return "a Zarr store is a folder";
}

static bool scan_set(Parser *parser, GError **error)
{
	ZfScanner *scanner = &parser->scanner;

	for (const char *mark = "\xEF\xBB\xBF"; *mark && zf_scan_skip(scanner, *mark);)
		mark++;
	if (zf_scan_peek(scanner) != '{' && !scanner->error)
		return zf_fail(error, INVALID, "this is no Zarr store, zip or Kerchunk set; %s",
		               advice_for(zf_scan_peek(scanner)));
	for (bool is_first = true; zf_scan_member(scanner, is_first, parser->key); is_first = false)
		scan_top_member(parser);
	if (zf_scan_peek(scanner) != EOF)
		zf_scan_expected(scanner, "the end of the text");
	if (scanner->error)
		g_propagate_prefixed_error(error, scanner->error, "as a Kerchunk set: ");
	return !scanner->error;
}

static bool render_urls(ZfKerchunkTable *table, GHashTable *templates, GError **error)
{
	for (guint i = 0; i < table->urls->len; i++) {
		if (!strstr(table->urls->pdata[i], "{{"))
			continue;

		g_autofree char *url =
		        zf_template_render(table->urls->pdata[i], templates, NULL, error);

		if (!url || !zf_kerchunk_table_replace_url(table, i, url, error)) {
			zf_kerchunk_table_prefix_user(table, i, error);
			return false;
		}
	}
	return true;
}

/* The "gen" list describes many references by a formula. */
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

static bool generate(ZfKerchunkTable *table, const cJSON *list, GHashTable *templates,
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

bool zf_kerchunk_parse(ZfKerchunkTable *table, const ZfContainerFile *file, GError **error)
{
	g_autoptr(ZfTextSource) source = zf_text_source_new(file);
	g_autoptr(GString) key = g_string_new(NULL), text = g_string_new(NULL),
	                   number = g_string_new(NULL);
	g_autoptr(GHashTable) templates =
	        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	Parser parser = { .scanner.source = source,
		          .table = table,
		          .key = key,
		          .text = text,
		          .number = number,
		          .templates = templates };
	bool is_scanned = scan_set(&parser, error);
	g_autoptr(cJSON) gen = parser.gen;

	if (!is_scanned || !render_urls(table, templates, error))
		return false;
	if (generate(table, gen, templates, error))
		return true;
	g_prefix_error(error, "gen: ");
	return false;
}
