/* GDAL's tag of XML, with items such as <Item name="SCALE" sample="0" role="scale">0.1</Item>. */
#include "zarrfs/format/tiff/tags.h"

#include <math.h>

#define METADATA 42112

enum { SCALE, OFFSET, UNITS, DESCRIPTION, ROLES };

static const struct {
	const char *role, *attribute, *otherwise;
} roles[] = {
	[SCALE] = { "scale", "scale_factor", "1" },
	[OFFSET] = { "offset", "add_offset", "0" },
	[UNITS] = { "unittype", "units", "" },
	[DESCRIPTION] = { "description", "long_name", "" },
};

typedef struct {
	ZfImage *image;
	cJSON *of_group;
	uint64_t bands;
	char *(*of_bands)[ROLES];
	char *name;  /* of the item that is open, if that is the file's */
	char **text; /* where it goes, if it is a band's */
} Parser;

static const char *attribute_of(const char **names, const char **values, const char *name)
{
	while (*names && !zf_is(*names, name)) {
		names++;
		values++;
	}
	return *values;
}

static void begin(GMarkupParseContext *context, const char *element, const char **names,
                  const char **values, void *data, GError **error)
{
	Parser *parser = data;
	const char *sample = attribute_of(names, values, "sample"),
	           *role = attribute_of(names, values, "role");
	uint64_t band;

	g_free(parser->name);
	parser->name = sample || attribute_of(names, values, "domain")
	                       ? NULL
	                       : g_strdup(attribute_of(names, values, "name"));
	parser->text = NULL;
	for (size_t i = 0; i < ROLES && sample && role; i++)
		if (g_ascii_strcasecmp(role, roles[i].role) == 0 &&
		    g_ascii_string_to_unsigned(sample, 10, 0, parser->bands - 1, &band, NULL))
			parser->text = &parser->of_bands[band][i];
}

static void take_text(GMarkupParseContext *context, const char *text, gsize length, void *data,
                      GError **error)
{
	Parser *parser = data;
	g_autofree char *name = g_steal_pointer(&parser->name);

	if (name)
		zf_add_attribute(parser->of_group, name,
		                 zf_slice_text((ZfSlice){ parser->image, text, length }));
	if (parser->text && !*parser->text)
		*parser->text = g_strstrip(g_strndup(text, length));
	parser->text = NULL;
}

static const char *text_of(const Parser *parser, uint64_t band, size_t role)
{
	return parser->of_bands[band][role] ?: roles[role].otherwise;
}

static double number_of(const Parser *parser, uint64_t band, size_t role)
{
	char *end;
	double number = g_ascii_strtod(text_of(parser, band, role), &end);

	return *end ? NAN : number;
}

static void add_role(const Parser *parser, ZfDraft *draft, size_t role, cJSON *attributes)
{
	double number = number_of(parser, 0, role);
	g_autoptr(GString) all = g_string_new(NULL);
	bool differ = false;

	for (uint64_t band = 0; band < parser->bands; band++) {
		differ |= role <= OFFSET
		                  ? !(number_of(parser, band, role) == number)
		                  : !zf_is(text_of(parser, band, role), text_of(parser, 0, role));
		g_string_append_printf(all, "%s%s", band ? ", " : "", text_of(parser, band, role));
	}
	if (differ && role <= OFFSET)
		zf_image_fail(
		        parser->image, ZF_ERROR_UNSUPPORTED,
		        "its bands do not have one number for their %s; gdal_translate -unscale makes a copy that needs none",
		        roles[role].role);
	else if (differ)
		cJSON_AddStringToObject(attributes, role == UNITS ? "band_units" : "band_names",
		                        all->str);
	else if (role <= OFFSET && number != (role == SCALE))
		zf_add_numbers(attributes, roles[role].attribute, ZF_TYPE(FLOAT, 8),
		               (ZfSlice){ parser->image, (const char *)&number, sizeof number });
	else if (role > OFFSET && *text_of(parser, 0, role))
		cJSON_AddStringToObject(attributes, roles[role].attribute,
		                        text_of(parser, 0, role));
}

void zf_tiff_add_metadata(TIFF *tiff, ZfDraft *draft, uint64_t bands, cJSON *attributes,
                          cJSON *of_group)
{
	static const GMarkupParser callbacks = { .start_element = begin, .text = take_text };
	uint32_t length;
	const char *stored = zf_tiff_tag(tiff, METADATA, TIFF_ASCII, &length);

	if (!stored)
		return;

	g_autofree char *xml = zf_slice_name((ZfSlice){ draft->image, stored, length });
	Parser parser = { draft->image, of_group, bands,
		          g_malloc0_n(bands, sizeof *parser.of_bands) };
	g_autoptr(GMarkupParseContext) context =
	        g_markup_parse_context_new(&callbacks, 0, &parser, NULL);

	if (!g_markup_parse_context_parse(context, xml, -1, NULL))
		zf_image_damaged(draft->image, "GDAL's metadata in it is no XML");
	for (size_t role = 0; role < ROLES; role++) {
		add_role(&parser, draft, role, attributes);
		for (uint64_t band = 0; band < bands; band++)
			g_free(parser.of_bands[band][role]);
	}
	g_free(parser.of_bands);
	g_free(parser.name);
}
