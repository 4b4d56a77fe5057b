#include "zarrfs/locate/references.h"

#include <inttypes.h>

#include "zarrfs/base/checksum.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define CHANGED "the file has changed since "

void zf_reference_clear(ZfReference *reference)
{
	g_bytes_unref(reference->bytes);
	g_free(reference->key);
	g_free(reference->etag);
	g_free(reference->detail);
	*reference = (ZfReference){ 0 };
}

static void free_newer(void *data)
{
	ZfNewerFile *newer = data;

	g_clear_pointer(&newer->rechecks, g_hash_table_destroy);
	g_free(newer->version);
	g_free(newer->key);
	g_free(newer);
}

void zf_references_init(ZfReferences *references, const ZfReferenceKind *kind)
{
	references->kind = kind;
	references->versions = g_hash_table_new(NULL, NULL);
	references->newer = g_hash_table_new_full(NULL, NULL, NULL, free_newer);
	g_mutex_init(&references->lock);
}

void zf_references_free(ZfReferences *references)
{
	g_hash_table_destroy(references->newer);
	g_hash_table_destroy(references->versions);
	g_mutex_clear(&references->lock);
	references->kind->free(references);
}

static void *digest_of(const char *text)
{
	return GSIZE_TO_POINTER(zf_digest(text, strlen(text)) | 1);
}

/* References of two ages into one file are checked each for itself. */
static void *digest_of_file(const ZfReference *reference)
{
	g_autofree char *text =
	        g_strdup_printf("%p %" PRId64 " %" PRIu64 " %s", (void *)reference->store,
	                        reference->not_after, reference->file_size, reference->key);

	return digest_of(text);
}

static bool is_first_version(ZfReferences *references, const ZfReference *reference,
                             const char *version)
{
	void *file = digest_of_file(reference), *found = digest_of(version);
	ZF_LOCK_SCOPE(&references->lock);
	const void *first = g_hash_table_lookup(references->versions, file);

	if (!first)
		g_hash_table_insert(references->versions, file, found);
	return !first || first == found;
}

bool zf_fail_changed_since_scan(GError **error)
{
	return zf_fail(error, FAILED, CHANGED "its header was read; refresh the mount");
}

bool zf_references_have_verified(ZfReferences *references, const ZfReference *reference,
                                 const char *version)
{
	if (reference->version)
		return zf_is(version, reference->version);

	void *file = digest_of_file(reference), *found = digest_of(version);
	ZF_LOCK_SCOPE(&references->lock);

	return g_hash_table_lookup(references->versions, file) == found;
}

/* Writers record an ETag with its quotes or without. */
static bool is_same_etag(const char *one, const char *other)
{
	size_t length = strcspn(one += strspn(one, "\""), "\"");

	return strcspn(other += strspn(other, "\""), "\"") == length &&
	       (g_str_has_prefix(one, "W/") ? zf_is(one, other) : memcmp(one, other, length) == 0);
}

static bool verify(ZfReferences *references, const ZfReference *reference, const ZfFetched *fetched,
                   GError **error)
{
	if (!fetched->bytes)
		return reference->is_optional || zf_fail(error, FAILED, "the file is missing");
	if (reference->version)
		return zf_is(fetched->version, reference->version) ||
		       zf_fail_changed_since_scan(error);
	if (reference->etag && !is_same_etag(reference->etag, fetched->version))
		return zf_fail(error, FAILED,
		               CHANGED "the reference was written: its ETag differs");
	if (reference->not_after && fetched->modified > reference->not_after)
		return zf_fail(error, FAILED, CHANGED "the reference was written: it is newer");
	if (reference->file_size && fetched->size && fetched->size != reference->file_size)
		return zf_fail(error, FAILED,
		               CHANGED "the reference was written: its size differs");
	if (reference->file_size && fetched->modified < reference->not_after)
		return zf_fail(error, FAILED, CHANGED "the reference was written: it is older");
	return reference->is_immutable || reference->etag ||
	       is_first_version(references, reference, fetched->version) ||
	       zf_fail(error, FAILED,
	               CHANGED
	               "it was first read; once the references match it, refresh the mount");
}

ZfNewerFile *zf_references_newer_locked(ZfReferences *references, const ZfReference *reference)
{
	return g_hash_table_size(references->newer) > 0
	               ? g_hash_table_lookup(references->newer, digest_of_file(reference))
	               : NULL;
}

static void note_newer(ZfReferences *references, const ZfReference *reference,
                       const ZfFetched *fetched)
{
	ZF_LOCK_SCOPE(&references->lock);

	if (zf_references_newer_locked(references, reference))
		return;

	ZfNewerFile newer = { .key = g_strdup(reference->key),
		              .version = g_strdup(fetched->version),
		              .size = fetched->size,
		              .modified = fetched->modified };

	g_hash_table_insert(references->newer, digest_of_file(reference),
	                    g_memdup2(&newer, sizeof newer));
}

void zf_references_verify(ZfReferences *references, const ZfReference *reference,
                          ZfFetched *fetched)
{
	if (!fetched->error && !verify(references, reference, fetched, &fetched->error))
		g_clear_pointer(&fetched->bytes, g_bytes_unref);
	if (fetched->bytes && reference->is_unchecked && references->written_at > 0 &&
	    fetched->modified > references->written_at)
		note_newer(references, reference, fetched);
}
