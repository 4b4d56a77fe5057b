#include "zarrfs/cli/ini.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define DEFAULTS "DEFAULT"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static void cut_comment(char *text)
{
	for (char *at = text; *at; at++) {
		if (strchr("#;", *at) && (at == text || g_ascii_isspace(at[-1]))) {
			*at = '\0';
			break;
		}
	}
	g_strchomp(text);
}

/* Quotes count only around the whole of it, so that those inside a command stay. */
static char *value_of(const char *written)
{
	const char *end =
	        *written && strchr("\"'", *written) ? strchr(written + 1, *written) : NULL;
	g_autofree char *rest = g_strstrip(g_strdup(end ? end + 1 : ""));
	char *value = g_strdup(written);

	if (!end || (*rest && !strchr("#;", *rest))) {
		cut_comment(value + (*value != '\0'));
		return value;
	}
	g_free(value);
	return g_strndup(written + 1, end - written - 1);
}

/* GLib knows only "#", and would merge repeats, so each section and key gets its line's number. */
static char *for_glib(const char *text)
{
	g_auto(GStrv) lines = g_strsplit(
	        text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0),
	        "\n", -1);
	GString *plain = g_string_new(NULL);

	for (size_t i = 0; lines[i]; i++) {
		char *line = g_strstrip(lines[i]);
		bool is_heading = *line == '[';

		if (strchr("[#;", *line))
			cut_comment(line);
		if (*line && (is_heading || strchr(line, '=')))
			g_string_append_printf(plain, "%s%zu:%s\n", is_heading ? "[" : "", i + 1,
			                       line + is_heading);
		else if (*line)
			g_string_append_printf(plain, "%zu:%s=\n", i + 1, line);
	}
	return g_string_free(plain, false);
}

static char *without_number(const char *name)
{
	return g_strstrip(g_strdup(strchr(name, ':') + 1));
}

static void free_pair(void *pair)
{
	g_free(((ZfIniPair *)pair)->key);
	g_free(((ZfIniPair *)pair)->value);
	g_free(pair);
}

static void free_section(void *data)
{
	ZfIniSection *section = data;

	g_ptr_array_unref(section->pairs);
	g_free(section->name);
	g_free(section);
}

static ZfIniSection *new_section(GKeyFile *file, const char *group, const char *repeatable)
{
	ZfIniSection section = { .name = without_number(group),
		                 .pairs = g_ptr_array_new_with_free_func(free_pair) };
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	g_auto(GStrv) keys = g_key_file_get_keys(file, group, NULL, NULL);

	for (char **key = keys; *key; key++) {
		g_autofree char *name = without_number(*key),
		                *written = g_key_file_get_value(file, group, *key, NULL);
		ZfIniPair pair = { .key = g_strdelimit(g_ascii_strdown(name, -1), "_", '-'),
			           .value = value_of(written) };

		if (!g_hash_table_add(seen, pair.key) && !zf_is(pair.key, repeatable))
			section.repeated = pair.key;
		g_ptr_array_add(section.pairs, g_memdup2(&pair, sizeof pair));
	}
	return g_memdup2(&section, sizeof section);
}

bool zf_ini_has_key(const ZfIniSection *section, const char *key)
{
	ZF_EACH (ZfIniPair, pair, section->pairs)
		if (zf_is(pair->key, key))
			return true;
	return false;
}

static void inherit(ZfIniSection *section, const ZfIniSection *defaults)
{
	int count = 0;

	if (defaults->repeated && !section->repeated)
		section->repeated = "[" DEFAULTS "], or a key of it,";
	ZF_EACH (ZfIniPair, pair, defaults->pairs)
		if (!zf_ini_has_key(section, pair->key))
			g_ptr_array_insert(section->pairs, count++,
			                   g_memdup2(&(ZfIniPair){ .key = g_strdup(pair->key),
			                                           .value = g_strdup(pair->value) },
			                             sizeof *pair));
}

GPtrArray *zf_parse_ini(const char *text, const char *repeatable, GError **error)
{
	g_autofree char *plain = for_glib(text);
	g_autoptr(GKeyFile) file = g_key_file_new();
	g_autoptr(GError) cause = NULL;

	if (!g_key_file_load_from_data(file, plain, strlen(plain), G_KEY_FILE_NONE, &cause))
		return zf_fail_null(error, FAILED,
		                    "this is no INI file with a [section] for each dataset: %s",
		                    cause->message);

	g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);
	g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
	GPtrArray *sections = g_ptr_array_new_with_free_func(free_section);

	for (char **group = groups; *group; group++) {
		ZfIniSection *section = new_section(file, *group, repeatable),
		             *twin = g_hash_table_lookup(by_name, section->name);

		if (twin) {
			twin->repeated = "it";
			free_section(section);
		} else {
			g_hash_table_insert(by_name, section->name, section);
			g_ptr_array_add(sections, section);
		}
	}

	ZfIniSection *defaults = g_hash_table_lookup(by_name, DEFAULTS);

	ZF_EACH (ZfIniSection, section, sections)
		if (defaults && section != defaults)
			inherit(section, defaults);
	g_ptr_array_remove(sections, defaults);
	return sections;
}
