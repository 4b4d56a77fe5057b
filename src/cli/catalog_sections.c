#include "zarrfs/cli/catalog_sections.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/ini.h"
#include "zarrfs/base/util.h"

#define DEFAULTS "DEFAULT"

static char *without_comment(const char *text)
{
	const char *at = text + (*text != '\0');

	while (*at && !(strchr("#;", *at) && g_ascii_isspace(at[-1])))
		at++;
	return g_strchomp(g_strndup(text, at - text));
}

static bool is_blank_or_comment(const char *text)
{
	return strchr("#;", text[strspn(text, " \t")]) != NULL;
}

/* Quotes count only around the whole of it, so that those inside a command stay. */
static char *value_of(const char *written, const char **fault)
{
	gunichar first = g_utf8_get_char_validated(written, -1);
	bool is_quoted = first == '"' || first == '\'';
	const char *end = is_quoted ? strchr(written + 1, *written) : NULL;

	if (is_quoted && !end)
		*fault = "the value's quote is not closed";
	if (g_unichar_type(first) == G_UNICODE_INITIAL_PUNCTUATION)
		*fault = "the value is in curly quotes; write straight ones, or none";
	return end && is_blank_or_comment(end + 1) ? g_strndup(written + 1, end - written - 1)
	                                           : without_comment(written);
}

static void free_line(void *line)
{
	g_free(((ZfCatalogLine *)line)->key);
	g_free(((ZfCatalogLine *)line)->value);
	g_free(line);
}

static void free_section(void *data)
{
	ZfCatalogSection *section = data;

	g_ptr_array_unref(section->lines);
	g_free(section->name);
	g_free(section);
}

const ZfCatalogLine *zf_catalog_find_line(const ZfCatalogSection *section, const char *key)
{
	ZF_EACH (ZfCatalogLine, line, section->lines)
		if (!line->fault && zf_is(line->key, key))
			return line;
	return NULL;
}

/* `keys` has those of the section so far. */
static void add_line(ZfCatalogSection *section, const ZfIniLine *written, GHashTable *keys)
{
	ZfCatalogLine line = { .number = written->number,
		               .key = g_strdelimit(g_ascii_strdown(written->name, -1), "_", '-') };

	line.value = value_of(written->value, &line.fault);
	if (written->separator != '=')
		line.fault = "this is not KEY = VALUE, with an equals sign and on one line";
	if (!line.fault && !zf_is(line.key, ZF_STORE_KEY) && !g_hash_table_add(keys, line.key) &&
	    !section->repeated_at)
		section->repeated_at = line.number;
	g_ptr_array_add(section->lines, g_memdup2(&line, sizeof line));
}

static ZfCatalogSection *add_section(GPtrArray *sections, GHashTable *by_name,
                                     const ZfIniLine *heading)
{
	ZfCatalogSection *section = g_hash_table_lookup(by_name, heading->name);

	if (section) {
		section->repeated_at = heading->number;
		return section;
	}
	section = g_new(ZfCatalogSection, 1);
	*section = (ZfCatalogSection){ .name = g_strdup(heading->name),
		                       .number = heading->number,
		                       .lines = g_ptr_array_new_with_free_func(free_line) };
	g_hash_table_insert(by_name, section->name, section);
	g_ptr_array_add(sections, section);
	return section;
}

/* The lines after a broken heading could be any section's, so it fails the whole file. */
static bool read_sections(char *text, GPtrArray *sections, GError **error)
{
	g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal),
	                      keys = g_hash_table_new(g_str_hash, g_str_equal);
	ZfCatalogSection *section = NULL;

	for (ZfIniLine line = zf_ini_start(text); zf_ini_next(&line);) {
		if (line.is_heading ? !line.separator || !is_blank_or_comment(line.value)
		                    : !section)
			return zf_fail(
			        error, FAILED,
			        "line %zu: a [section] alone on its line is expected, or this is no INI file",
			        line.number);
		if (line.is_heading) {
			section = add_section(sections, by_name, &line);
			g_hash_table_remove_all(keys);
		} else {
			add_line(section, &line, keys);
		}
	}
	return true;
}

static void inherit(ZfCatalogSection *section, const ZfCatalogSection *defaults)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(free_line);

	section->repeated_at = section->repeated_at ? section->repeated_at : defaults->repeated_at;
	ZF_EACH (ZfCatalogLine, line, defaults->lines) {
		ZfCatalogLine copy = *line;

		if (!line->fault && zf_catalog_find_line(section, line->key))
			continue;
		copy.key = g_strdup(line->key);
		copy.value = g_strdup(line->value);
		copy.is_inherited = true;
		g_ptr_array_add(lines, g_memdup2(&copy, sizeof copy));
	}
	g_ptr_array_extend_and_steal(lines, section->lines);
	section->lines = lines;
}

/* In another letter case, the name may also be that of a dataset. */
static gboolean holds_defaults(const void *item, const void *unused)
{
	const ZfCatalogSection *section = item;

	return zf_is(section->name, DEFAULTS) ||
	       (g_ascii_strcasecmp(section->name, DEFAULTS) == 0 &&
	        !zf_catalog_find_line(section, ZF_STORE_KEY));
}

static bool fail_for_nul(const char *text, GError **error)
{
	size_t number = 1;

	for (const char *at = text; (at = strchr(at, '\n')); at++)
		number++;
	return zf_fail(error, FAILED,
	               "line %zu: there is a NUL byte, as in UTF-16; save the file as UTF-8",
	               number);
}

GPtrArray *zf_parse_sections(const char *text, size_t size, GError **error)
{
	g_autofree char *copy = g_strndup(text, size);
	g_autoptr(GPtrArray) sections = g_ptr_array_new_with_free_func(free_section);
	guint index;

	if (strlen(copy) < size ? !fail_for_nul(copy, error)
	                        : !read_sections(copy, sections, error))
		return NULL;
	while (g_ptr_array_find_with_equal_func(sections, NULL, holds_defaults, &index)) {
		ZfCatalogSection *defaults = g_ptr_array_steal_index(sections, index);

		ZF_EACH (ZfCatalogSection, section, sections)
			inherit(section, defaults);
		free_section(defaults);
	}
	return g_steal_pointer(&sections);
}
