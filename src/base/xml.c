#include "zarrfs/base/xml.h"

#include "zarrfs/base/util.h"

typedef struct {
	GString *path, *text;
	ZfXmlVisit *visit;
	void *context;
} Walk;

static void on_start(GMarkupParseContext *parser, const char *name, const char **attribute_names,
                     const char **attribute_values, void *context, GError **error)
{
	Walk *walk = context;

	g_string_append_printf(walk->path, "/%s", name);
	g_string_truncate(walk->text, 0);
}

static void on_text(GMarkupParseContext *parser, const char *text, gsize size, void *context,
                    GError **error)
{
	g_string_append_len(((Walk *)context)->text, text, (gssize)size);
}

static void on_end(GMarkupParseContext *parser, const char *name, void *context, GError **error)
{
	Walk *walk = context;

	walk->visit(walk->path->str + 1, walk->text->str, walk->context);
	g_string_truncate(walk->path, walk->path->len - strlen(name) - 1);
	g_string_truncate(walk->text, 0);
}

bool zf_xml_walk(const char *xml, size_t size, ZfXmlVisit *visit, void *context, GError **error)
{
	static const GMarkupParser handlers = { on_start, on_end, on_text, NULL, NULL };
	g_autoptr(GString) path = g_string_new(NULL);
	g_autoptr(GString) text = g_string_new(NULL);
	Walk walk = { path, text, visit, context };
	g_autoptr(GMarkupParseContext) parser =
	        g_markup_parse_context_new(&handlers, G_MARKUP_TREAT_CDATA_AS_TEXT, &walk, NULL);

	/* Azure sends a byte-order mark. */
	size_t mark = size >= 3 && memcmp(xml, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;

	xml += mark;
	size -= mark;
	return g_markup_parse_context_parse(parser, xml, (gssize)size, error) &&
	       g_markup_parse_context_end_parse(parser, error);
}

typedef struct {
	const char *path;
	char *text;
} Search;

static void keep_first(const char *path, const char *text, void *context)
{
	Search *search = context;

	if (!search->text && zf_is(path, search->path))
		search->text = g_strdup(text);
}

char *zf_xml_find(const GString *xml, const char *path)
{
	Search search = { path, NULL };

	zf_xml_walk(xml->str, xml->len, keep_first, &search, NULL);
	return search.text;
}
