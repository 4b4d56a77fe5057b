#include "zarrfs/store/naming.h"

#include <sys/stat.h>

#include "zarrfs/base/quote.h"
#include "zarrfs/store/address.h"

typedef struct {
	size_t length; /* of the end of the address that was written there */
	char name[];
} Place;

void zf_note_address_place(ZfStoreOptions *options, const char *address, const char *place,
                           size_t length)
{
	Place *noted = g_malloc(sizeof *noted + strlen(place) + 1);

	noted->length = MIN(length, strlen(address));
	memcpy(noted->name, place, strlen(place) + 1);
	if (!options->places)
		options->places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_hash_table_insert(options->places, g_strdup(address), noted);
}

/* Of the names, from the first on, that exist. */
static size_t existing_length(const char *path)
{
	size_t length = 0;

	while (path[length]) {
		size_t end = length + strspn(path + length, "/");
		struct stat status;

		end += strcspn(path + end, "/");

		g_autofree char *part = g_strndup(path, end);

		if (lstat(part, &status) != 0)
			break;
		length = end;
	}
	return length;
}

/* A word alone is no path as surely: it may be a token that a space has parted from its address. */
bool zf_is_quotable_path(const char *path, const char *written)
{
	const char *rest = path + existing_length(path);

	return !*rest || (zf_is_plain_path(rest) && (zf_has_extension(rest) || rest > written));
}

/* Of a name with no path. A space or a line break may have cut "USER:1234..." off from its host. */
static const char *doubtful_port(const char *authority)
{
	const char *at = strrchr(authority, '@'), *host = at ? at + 1 : authority;

	return zf_may_be_cut_login(host, "@") ? strchr(host, ':') : NULL;
}

/* A host and Azure's container@account have been checked. "KEY:SECRET" passes for a bucket. */
char *zf_quotable_name(const char *name)
{
	const char *start = *name == '/' ? name : strstr(name, "://") + strlen("://");
	bool has_host = g_str_has_prefix(name, "http") || g_str_has_prefix(name, "az:");
	const char *port = has_host && !strchr(start, '/') ? doubtful_port(start) : NULL;

	if (port)
		return g_strdup_printf("%.*s:...", (int)(port - name), name);
	if (has_host)
		start += strcspn(start, "/");

	g_autofree char *rest = zf_quotable(start);

	return g_strdup_printf("%.*s%s", (int)(start - name), name, rest);
}

char *zf_name_unfound(const char *text, const ZfStoreOptions *options, bool *is_whole)
{
	const Place *place = options->places ? g_hash_table_lookup(options->places, text) : NULL;
	g_auto(ZfAddress) address = { 0 };
	g_autofree char *name = NULL;

	if (zf_address_parse(text, &address, NULL)) {
		const char *written = place ? text + strlen(text) - place->length : text;
		bool is_url = zf_address_is_encoded(text);

		if (!zf_is(address.scheme, "file"))
			name = zf_quotable_name(address.name);
		else if (zf_is_quotable_path(is_url ? address.name : text,
		                             is_url ? address.name : written))
			name = g_strdup(address.name);
		else
			name = g_strdup_printf("%.*s/...", (int)existing_length(address.name),
			                       address.name);
	}

	bool is_uncut = name && zf_is(address.name, name);

	if (is_whole)
		*is_whole = is_uncut;
	if (!place || is_uncut)
		return g_strdup(name ? name : "an address");
	return g_strjoin(": ", place->name, name, NULL);
}

/* A server may ignore a part of the path, and braces may hold whole addresses. */
char *zf_name_found(const char *text)
{
	g_auto(ZfAddress) address = { 0 };

	if (!zf_address_parse(text, &address, NULL))
		return g_strdup("?");
	return (!zf_is(address.scheme, "file") || strchr(text, '{')) &&
	                       zf_may_hold_secret(address.path)
	               ? zf_quotable_name(address.name)
	               : g_strdup(address.name);
}
