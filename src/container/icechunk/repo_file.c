#include "zarrfs/container/icechunk/repo_file.h"

#include "zarrfs/base/error.h"
#include "zarrfs/container/icechunk/config.h"

/* The slots of repo.fbs. */
enum { TAGS = 1, BRANCHES, SNAPSHOTS = 4, STATUS, CONFIG = 9 };
enum { REF_NAME, REF_SNAPSHOT };
enum { SNAPSHOT_ID, SNAPSHOT_PARENT, SNAPSHOT_FLUSHED_AT };
enum { STATUS_AVAILABILITY, STATUS_REASON = 2 };

#define OFFLINE 2
#define NO_SNAPSHOT UINT32_MAX
#define LONGEST_NAME ZF_KIB

static ZfFlatVector list_of(ZfFlat *flat, size_t slot)
{
	return zf_flat_vector(flat, zf_flat_root(flat), slot, ZF_FLAT_OFFSET);
}

static size_t snapshot_at(ZfFlat *flat, size_t number)
{
	return zf_flat_nth_table(flat, list_of(flat, SNAPSHOTS), number);
}

static const char *id_of(ZfFlat *flat, size_t number)
{
	return zf_flat_struct(flat, snapshot_at(flat, number), SNAPSHOT_ID, ZF_ICECHUNK_ID_SIZE);
}

static size_t parent_of(ZfFlat *flat, size_t number)
{
	return zf_flat_number(flat, snapshot_at(flat, number), SNAPSHOT_PARENT, 4);
}

static void check_refs(ZfFlat *flat, size_t slot)
{
	ZfFlatVector refs = list_of(flat, slot);

	for (size_t n = 0; n < refs.count && !flat->is_damaged; n++) {
		size_t ref = zf_flat_nth_table(flat, refs, n);

		flat->is_damaged |= zf_flat_vector(flat, ref, REF_NAME, 1).count > LONGEST_NAME ||
		                    !zf_flat_string(flat, ref, REF_NAME) ||
		                    !id_of(flat, zf_flat_number(flat, ref, REF_SNAPSHOT, 4));
	}
}

bool zf_icechunk_repo_check(GBytes *repo, GError **error)
{
	ZfFlat flat = zf_flat_of(repo);
	size_t status = zf_flat_table(&flat, zf_flat_root(&flat), STATUS);
	size_t count = list_of(&flat, SNAPSHOTS).count;
	const char *reason = zf_flat_string(&flat, status, STATUS_REASON);

	check_refs(&flat, TAGS);
	check_refs(&flat, BRANCHES);
	for (size_t n = 0; n < count && !flat.is_damaged; n++)
		flat.is_damaged |= !id_of(&flat, n) || (parent_of(&flat, n) >= count &&
		                                        parent_of(&flat, n) != NO_SNAPSHOT);
	if (zf_flat_number(&flat, status, STATUS_AVAILABILITY, 1) == OFFLINE)
		return zf_fail(error, FAILED, "the repository has been taken offline: %.200s",
		               reason ? reason : "no reason is given");
	return zf_icechunk_check(&flat, error);
}

GPtrArray *zf_icechunk_repo_names(GBytes *repo, bool wants_tags)
{
	ZfFlat flat = zf_flat_of(repo);
	ZfFlatVector refs = list_of(&flat, wants_tags ? TAGS : BRANCHES);
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

	for (size_t n = 0; n < refs.count; n++)
		g_ptr_array_add(
		        names,
		        g_utf8_make_valid(
		                zf_flat_string(&flat, zf_flat_nth_table(&flat, refs, n), REF_NAME),
		                -1));
	g_ptr_array_sort(names, zf_compare_strings);
	return names;
}

cJSON *zf_icechunk_repo_config(GBytes *repo, GError **error)
{
	ZfFlat flat = zf_flat_of(repo);
	ZfFlatVector config = zf_flat_vector(&flat, zf_flat_root(&flat), CONFIG, 1);

	if (!zf_icechunk_check(&flat, error))
		return NULL;
	return config.count ? zf_icechunk_config_from_flexbuffer(flat.data + config.start,
	                                                         config.count, error)
	                    : cJSON_CreateNull();
}

static size_t find_ref(ZfFlat *flat, size_t slot, const char *name)
{
	ZfFlatVector refs = list_of(flat, slot);

	for (size_t n = 0; n < refs.count; n++) {
		size_t ref = zf_flat_nth_table(flat, refs, n);

		if (zf_is(zf_flat_string(flat, ref, REF_NAME), name))
			return zf_flat_number(flat, ref, REF_SNAPSHOT, 4);
	}
	return NO_SNAPSHOT;
}

bool zf_icechunk_repo_find(GBytes *repo, const char *name, ZfIcechunkId *id)
{
	ZfFlat flat = zf_flat_of(repo);
	size_t number = find_ref(&flat, BRANCHES, name);

	number = number != NO_SNAPSHOT ? number : find_ref(&flat, TAGS, name);
	if (number != NO_SNAPSHOT) {
		*id = zf_icechunk_id(id_of(&flat, number));
		return true;
	}
	if (!zf_icechunk_parse_id(name, id))
		return false;
	for (size_t n = 0, count = list_of(&flat, SNAPSHOTS).count; n < count; n++)
		if (zf_is(zf_icechunk_id(id_of(&flat, n)).text, id->text))
			return true;
	return false;
}

bool zf_icechunk_repo_find_at(GBytes *repo, int64_t time, ZfIcechunkId *id)
{
	ZfFlat flat = zf_flat_of(repo);
	size_t number = find_ref(&flat, BRANCHES, "main");

	for (size_t left = list_of(&flat, SNAPSHOTS).count; left > 0 && number != NO_SNAPSHOT;
	     left--) {
		if ((int64_t)zf_flat_number(&flat, snapshot_at(&flat, number), SNAPSHOT_FLUSHED_AT,
		                            8) <= time) {
			*id = zf_icechunk_id(id_of(&flat, number));
			return true;
		}
		number = parent_of(&flat, number);
	}
	return false;
}
