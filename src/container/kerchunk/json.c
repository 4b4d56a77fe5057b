#include "zarrfs/container/kerchunk/json.h"

#include <stdio.h>

#include "zarrfs/base/error.h"
#include "zarrfs/container/kerchunk/gen.h"
#include "zarrfs/container/kerchunk/scanner.h"
#include "zarrfs/container/kerchunk/template.h"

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
	switch (first) {
	case '[':
		return "a catalogue needs --catalog, and a list of sets has to be combined first";
	case '#':
	case ';':
		return "a catalogue needs --catalog";
	case '<':
		return "a bucket or a folder of stores needs --browse";
	case 0x89:
	case 'C':
	case 'G':
		return "a netCDF or GRIB file needs references, which Kerchunk or VirtualiZarr makes";
	default:
		return "a Zarr store is a folder";
	}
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
	if (zf_kerchunk_generate(table, gen, templates, error))
		return true;
	g_prefix_error(error, "gen: ");
	return false;
}
