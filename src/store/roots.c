#include "zarrfs/store/roots.h"

#include "zarrfs/store/backend.h"
#include "zarrfs/store/naming.h"

/* A store whose keys are those of its carrier that have a prefix. */
typedef struct {
	ZfStore store;
	char *prefix; /* ends with a slash, or is empty */
} Below;

static void below_fetch(ZfStore *store, const ZfFetch *fetch, ZfFetchDone *done, void *context)
{
	const char *prefix = ((Below *)store)->prefix;
	g_autofree char *key = zf_is(fetch->key, ZF_OWN_KEY) && *prefix
	                               ? g_strndup(prefix, strlen(prefix) - 1)
	                               : g_strconcat(prefix, fetch->key, NULL);
	ZfFetch passed = *fetch;

	passed.key = key;
	zf_store_fetch(store->carrier, &passed, done, context);
}

static bool below_list(ZfStore *store, const char *folder, ZfListing *listing, GError **error)
{
	g_autofree char *whole = g_strconcat(((Below *)store)->prefix, folder, NULL);

	return store->carrier->backend->list(store->carrier, whole, listing, error);
}

static void below_free(ZfStore *store)
{
	g_free(((Below *)store)->prefix);
	g_free(store);
}

/* Takes the address. Its identity is the one that it would have if it were opened by itself. */
static ZfStore *new_below(ZfStore *root, const char *text, ZfAddress *address, char *prefix)
{
	static const ZfBackend backend = { .fetch = below_fetch,
		                           .list = below_list,
		                           .free = below_free };
	Below *below = g_new(Below, 1);

	*below = (Below){
		.store = { .backend = &backend,
		           .options = root->options,
		           .io = root->io,
		           .carrier = root,
		           .address = *address,
		           .unfound_name = zf_name_unfound(text, root->options, NULL),
		           .identity =
		                   g_strconcat(address->name,
		                               root->identity + strlen(root->address.name), NULL) },
		.prefix = prefix,
	};
	*address = (ZfAddress){ 0 };
	g_mutex_init(&below->store.lock);
	g_cond_init(&below->store.drained);
	return &below->store;
}

ZfRoots *zf_roots_new(const ZfStoreOptions *options, ZfIo *io)
{
	ZfRoots *roots = g_new(ZfRoots, 1);

	*roots = (ZfRoots){ .options = options,
		            .io = io,
		            .by_address = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
		                                                (GDestroyNotify)zf_store_free) };
	g_mutex_init(&roots->lock);
	return roots;
}

void zf_roots_free(ZfRoots *roots)
{
	g_hash_table_destroy(roots->by_address);
	g_mutex_clear(&roots->lock);
	g_free(roots);
}

static ZfStore *root_of(ZfRoots *roots, const ZfAddress *address, GError **error)
{
	g_autofree char *text = g_strconcat(address->scheme, "://", address->authority,
	                                    address->query ? "?" : NULL, address->query, NULL);
	ZF_LOCK_SCOPE(&roots->lock);
	ZfStore *root = g_hash_table_lookup(roots->by_address, text);

	if (!root && (root = zf_store_open(text, roots->options, roots->io, error)))
		g_hash_table_insert(roots->by_address, g_steal_pointer(&text), root);
	return root;
}

/* A local store has to notice by itself that its folder has gone. No key can hold a slash. */
ZfStore *zf_roots_open(ZfRoots *roots, const char *text, GError **error)
{
	g_auto(ZfAddress) address = { 0 };

	if (!zf_address_parse(text, &address, NULL) || zf_is(address.scheme, "file"))
		return zf_store_open(text, roots->options, roots->io, error);

	g_autofree char *written = zf_address_prefix(&address);
	g_autofree char *prefix = zf_address_is_encoded(text) ? g_uri_unescape_string(written, "/")
	                                                      : g_strdup(written);

	if (!prefix)
		return zf_store_open(text, roots->options, roots->io, error);

	ZfStore *root = root_of(roots, &address, error);

	return root ? new_below(root, text, &address, g_steal_pointer(&prefix)) : NULL;
}
