#include "zarrfs/tree/browse.h"

#include <limits.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/store/copied_address.h"
#include "zarrfs/tree/inode.h"

#define MOST_DEPTH 32
#define NAME_OVERHEAD 40 /* its pointer, and the heap's header */

/* NULL for a remote folder. */
static char *real_path(const char *text)
{
	g_auto(ZfAddress) address = { 0 };

	return zf_address_parse(text, &address, NULL) && zf_is(address.scheme, "file")
	               ? realpath(address.name, NULL)
	               : NULL;
}

/* Whether a name in a local folder leads into the mount, or back to where a walk has been. */
static bool leads_back(const ZfDatasetDir *folder, const char *real, const char *name)
{
	const char *mountpoint = folder->spec->options->container.mountpoint;
	g_autofree char *path = g_build_filename(real, name, NULL);

	if (zf_is(mountpoint, path))
		return true;

	g_autofree char *target =
	        g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? realpath(path, NULL) : NULL;

	for (; target && folder && folder->address; folder = folder->parent) {
		g_autofree char *above = real_path(folder->address);

		if ((mountpoint && zf_lies_in(target, mountpoint)) ||
		    (above && zf_lies_in(above, target)))
			return true;
	}
	return false;
}

static GPtrArray *names_to_show(const ZfDatasetDir *folder, const ZfListing *listing)
{
	const GPtrArray *lists[] = { listing->folders, listing->files };
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *real = real_path(folder->address);

	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
		ZF_EACH (char, name, lists[i])
			if (strlen(name) <= NAME_MAX && !zf_is(name, ZF_CONTROL_FOLDER) &&
			    !(i == 0 && zf_has_name(listing->files, name)) &&
			    !(real && leads_back(folder, real, name)))
				g_ptr_array_add(names, g_strdup(name));
	g_ptr_array_sort(names, zf_compare_strings);
	return names;
}

/* Takes the names. Either may be NULL. */
static void set_listing_locked(ZfDatasetDir *folder, GPtrArray *names, GPtrArray *files)
{
	size_t footprint = 0;

	g_clear_pointer(&folder->names, g_ptr_array_unref);
	g_clear_pointer(&folder->files, g_ptr_array_unref);
	folder->names = names;
	folder->files = files;
	folder->listed_at = g_get_monotonic_time();
	for (guint i = 0; names && i < names->len; i++)
		footprint += strlen(names->pdata[i]) + NAME_OVERHEAD;
	zf_dataset_dir_set_footprint(folder, footprint);
}

static size_t depth_of(const ZfDatasetDir *folder)
{
	return folder->parent && folder->parent->address ? 1 + depth_of(folder->parent) : 0;
}

/* Index pages may leave out the names that start with a dot, and a bucket may refuse to list. */
static bool is_store(ZfStore *store, const ZfListing *listing, const GError *failure)
{
	if (failure)
		return (zf_error_is(failure, FORBIDDEN) || zf_error_is(failure, UNSUPPORTED)) &&
		       zf_holds_container(store);
	return zf_is_listing_of_store(listing) ||
	       (g_str_has_prefix(zf_store_name(store), "http") &&
	        strstr(zf_store_name(store), "://") && zf_holds_container(store));
}

bool zf_browse(ZfDatasetDir *folder, GError **error)
{
	if (depth_of(folder) > MOST_DEPTH)
		return zf_fail(error, UNSUPPORTED, "folders nest deeper than the limit of %d",
		               MOST_DEPTH);

	g_autoptr(ZfStore) store = zf_roots_open(folder->spec->roots, folder->address, error);
	g_auto(ZfListing) listing = { .wants_file = zf_is_named_as_container,
		                      .enough = zf_store_marks };
	g_autoptr(GError) failure = NULL;

	if (!store)
		return false;
	zf_store_list_all(store, "", &listing, &failure);
	if (is_store(store, &listing, failure)) {
		folder->kind = ZF_DATASET;
		return true;
	}
	if (failure) {
		zf_set_error(error, FAILED, "%s cannot be listed: %s", zf_store_name(store),
		             zf_error_is(failure, UNSUPPORTED)
		                     ? "the server has no index page for it"
		                     : failure->message);
		zf_suggest_bucket_address(folder->address, error);
		return false;
	}

	GPtrArray *names = names_to_show(folder, &listing);
	ZF_LOCK_SCOPE(&folder->lock);

	set_listing_locked(folder, names, g_steal_pointer(&listing.files));
	folder->kind = ZF_BROWSED;
	return true;
}

void zf_expire_listing(ZfDatasetDir *folder, gint64 before)
{
	ZF_LOCK_SCOPE(&folder->lock);

	if (folder->names && folder->listed_at < before)
		set_listing_locked(folder, NULL, NULL);
}
