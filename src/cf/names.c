#include "zarrfs/cf/names.h"

#include "zarrfs/base/util.h"

#define LONGEST_NAME 255 /* libnetcdf allows 256, and then overruns its own buffers */
#define SUFFIX_ROOM 8

struct ZfNames {
	GHashTable *taken; /* each name in use, to the last suffix that was tried on it */
	GHashTable *changed;
};

ZfNames *zf_names_new(void)
{
	ZfNames *names = g_new(ZfNames, 1);

	names->taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	names->changed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return names;
}

void zf_names_free(ZfNames *names)
{
	g_hash_table_destroy(names->taken);
	g_hash_table_destroy(names->changed);
	g_free(names);
}

static char *legalise(const char *name)
{
	g_autofree char *valid = g_utf8_make_valid(name, -1);
	g_autofree char *normal = g_utf8_normalize(valid, -1, G_NORMALIZE_NFC);
	GString *legal = g_string_new(normal);

	if (legal->len == 0 || g_str_has_prefix(legal->str, "_nc4_non_coord_"))
		g_string_prepend_c(legal, '_');
	if (legal->len > LONGEST_NAME)
		g_string_truncate(legal, g_utf8_prev_char(legal->str + LONGEST_NAME - SUFFIX_ROOM) -
		                                 legal->str);
	for (size_t i = 0; i < legal->len; i++) {
		char c = legal->str[i];

		if (c == '/' || g_ascii_iscntrl(c) || (c == ' ' && i + 1 == legal->len) ||
		    (i == 0 && (c == ' ' || g_ascii_ispunct(c))))
			legal->str[i] = '_';
	}
	return g_string_free(legal, false);
}

void zf_names_reserve(ZfNames *names, const char *name)
{
	g_autofree char *legal = legalise(name);

	if (zf_is(legal, name))
		g_hash_table_insert(names->taken, g_steal_pointer(&legal), NULL);
}

const char *zf_names_invent(ZfNames *names, const char *wish)
{
	g_autofree char *base = legalise(wish);
	char *name = g_strdup(base);
	size_t suffix = MAX(GPOINTER_TO_SIZE(g_hash_table_lookup(names->taken, base)), 1);

	while (g_hash_table_contains(names->taken, name)) {
		g_autofree char *cut = g_strndup(base, LONGEST_NAME - SUFFIX_ROOM);
		const char *end;

		g_utf8_validate(cut, -1, &end);
		g_free(name);
		name = g_strdup_printf("%.*s_%zu", (int)(end - cut), cut, ++suffix);
	}
	g_hash_table_insert(names->taken, name, NULL);
	g_hash_table_insert(names->taken, g_steal_pointer(&base), GSIZE_TO_POINTER(suffix));
	return name;
}

const char *zf_names_get(ZfNames *names, const char *name)
{
	g_autofree char *legal = legalise(name);
	void *found = g_hash_table_lookup(names->changed, name);

	if (!found && !(zf_is(legal, name) &&
	                g_hash_table_lookup_extended(names->taken, name, &found, NULL))) {
		found = (void *)zf_names_invent(names, name);
		g_hash_table_insert(names->changed, g_strdup(name), found);
	}
	return found;
}

char *zf_names_translate(const ZfNames *names, const char *list)
{
	const char *whole = g_hash_table_lookup(names->changed, list);
	g_auto(GStrv) words = g_strsplit(whole ? whole : list, " ", -1);

	for (char **word = words; *word; word++) {
		const char *changed = g_hash_table_lookup(names->changed, *word);

		if (changed) {
			g_free(*word);
			*word = g_strdup(changed);
		}
	}
	return g_strjoinv(" ", words);
}
