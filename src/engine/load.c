#include "zarrfs/engine/load.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cache/cache.h"
#include "zarrfs/container/recheck.h"

#define OVERHEAD ZF_KIB
#define MANIFEST_RATIO 8 /* of its size decoded to its size as stored, roughly */

ZfNeed zf_need_chunk(const ZfArray *array, uint64_t chunk)
{
	return (ZfNeed){ .array = array,
		         .id = zf_chunk_id(array, chunk),
		         .stored_size = zf_likely_stored_size(array),
		         .decoded_size = array->chunk_bytes };
}

ZfNeed zf_need_section(const ZfArray *array, ZfBlock *table, uint64_t section)
{
	const ZfSectionTable *sections = g_bytes_get_data(table->bytes, NULL);

	return (ZfNeed){ .array = array,
		         .id = zf_section_id(array, table->id.number, sections, section),
		         .table = table,
		         .stored_size = sections->stored[section].size,
		         .decoded_size = sections->size };
}

ZfLoad *zf_load_new(const ZfNeed *need, ZfGoal goal, bool urgent)
{
	ZfLoad *load = g_new(ZfLoad, 1);

	*load = (ZfLoad){ .entry.urgent = urgent,
		          .id = need->id,
		          .array = need->array,
		          .table = need->table ? zf_block_ref(need->table) : NULL,
		          .only_if_kept = need->only_if_kept,
		          .wanted_at = g_get_monotonic_time(),
		          .goal = goal,
		          .is_prefetch = !urgent,
		          .predictor = ZF_NO_READER,
		          .as_dependant.data = load };

	/* A table records its use by one generation, and costs no more than a check. */
	if (need->id.section == ZF_TABLE)
		load->reuse = ZF_REUSE_OWN_GENERATION;
	return load;
}

ZfLoad *zf_load_new_index(const ZfLoad *dependant)
{
	const ZfQueueEntry *entry = &dependant->entry;
	ZfLoad *load =
	        zf_load_new(&(ZfNeed){ .array = dependant->array, .id = entry->location.index },
	                    ZF_DECODE, true);

	load->entry.location.object = entry->location.object;
	load->wanted_at = dependant->wanted_at;
	load->reuse = dependant->restarts > 0 ? ZF_REUSE_NOTHING : ZF_REUSE_ANY_GENERATION;
	return load;
}

void zf_load_free(void *data)
{
	ZfLoad *load = data;

	zf_location_clear(&load->entry.location);
	zf_fetched_clear(&load->fetched);
	g_clear_pointer(&load->table, zf_block_unref);
	g_queue_clear_full(&load->sequels, g_free);
	g_free(load->kept_version);
	g_free(load);
}

/* From the answer about all of the chunk. */
static ZfLocated narrow(ZfLoad *load, ZfLocated answer)
{
	ZfLocation *location = &load->entry.location;

	if (load->table && answer == ZF_LOCATED)
		return zf_locate_section(load->id, load->table, location, &load->fetched.error);
	if (load->table && (answer == ZF_INLINE || answer == ZF_KNOWN_ABSENT)) {
		zf_fail_changed(&load->fetched.error);
		return ZF_BAD_INDEX;
	}
	if (load->id.section == ZF_TABLE && (answer == ZF_INLINE || zf_location_is_odd(location))) {
		load->origin = ZF_DECLINED;
		return answer == ZF_BAD_INDEX ? answer : ZF_INLINE;
	}
	if (load->id.section == ZF_TABLE && answer == ZF_LOCATED)
		zf_locate_table(load->array, location);
	return answer;
}

/* A whole object may be as large as its chunk, whatever those before it were. */
ZfLocated zf_load_locate(ZfLoad *load, const ZfBlock *index)
{
	ZfQueueEntry *entry = &load->entry;
	const ZfFetch *fetch = &entry->location.fetch;
	ZfLocated answer = narrow(load, zf_locate(load->array, load->id, index, &entry->location,
	                                          &load->fetched.error));
	bool is_whole = fetch->extent == ZF_WHOLE;

	load->fetched.bytes = g_steal_pointer(&entry->location.bytes);
	entry->carrier = entry->location.store ? zf_store_link(entry->location.store) : NULL;
	if (entry->carrier)
		load->array->locator->carrier = entry->carrier;
	entry->is_mergeable =
	        fetch->version || (entry->location.reference && fetch->extent == ZF_SPAN);
	entry->mean_size = is_whole ? &load->array->locator->mean_size : NULL;
	entry->cost = OVERHEAD + (is_whole ? fetch->likely_size : fetch->length);
	return answer;
}

void zf_load_ask_for_version(ZfLoad *load, const char *version)
{
	ZfQueueEntry *entry = &load->entry;

	entry->location.fetch = zf_fetch_for_version(entry->location.fetch.key, g_strdup(version));
	entry->mean_size = NULL;
	entry->cost = OVERHEAD;
}

typedef struct {
	ZfLoad *const *loads;
	size_t count;
	ZfUsers *users;
	GDestroyNotify done;
	void *context;
} Fetching;

static void end_fetching(Fetching *fetching)
{
	fetching->done(fetching->context);
	g_free(fetching);
}

static void take_layout_check(ZfFetched *checked, void *context)
{
	Fetching *fetching = context;
	ZfLoad *manifest = fetching->loads[0];

	if (zf_error_is(checked->error, CHANGED) || (!checked->error && !checked->bytes))
		zf_set_error(&manifest->fetched.error, FAILED,
		             "%s has changed since it was read; refresh the mount",
		             manifest->entry.location.reference->layout_key);
	else
		manifest->fetched.error = g_steal_pointer(&checked->error);
	if (manifest->fetched.error)
		g_clear_pointer(&manifest->fetched.bytes, g_bytes_unref);
	end_fetching(fetching);
}

/* Afterwards, so that the manifest is known to be no newer than the document. */
static void check_layout(Fetching *fetching)
{
	const ZfLoad *load = fetching->loads[0];
	const ZfReference *reference = load->entry.location.reference;

	if (!reference || !reference->layout_key || load->fetched.error) {
		end_fetching(fetching);
		return;
	}

	ZfFetch fetch = zf_fetch_for_version(reference->layout_key, reference->layout_version);

	fetch.urgent = true;
	zf_store_fetch(reference->store, &fetch, take_layout_check, fetching);
}

static void count_download(const ZfLoad *load, ZfUsers *users)
{
	ZfDatasetStats *stats = load->array->locator->stats;
	size_t size = g_bytes_get_size(load->fetched.bytes);

	zf_users_count_download(users, load->entry.user, size);
	if (stats)
		stats->downloaded_bytes += size;
}

/*
 * Two requests are of one version only if the store shows any change, or an index or a reference
 * has fixed it. Only its size tells that no bytes of an object are missing. One that is shorter
 * than the longest table is not worth sections.
 */
static bool allows_sections(const ZfLoad *load)
{
	const ZfLocation *location = &load->entry.location;
	const ZfFetched *fetched = &load->fetched;
	bool is_object = location->whole.extent == ZF_WHOLE;

	if (!fetched->bytes)
		return !is_object || !(zf_error_is(fetched->error, INVALID) ||
		                       zf_error_is(fetched->error, CHANGED));
	if (is_object &&
	    !zf_section_size_agrees(zf_section_layout(load->array), fetched->bytes, fetched->size))
		return false;
	return !fetched->lacks_ranges &&
	       (fetched->is_checkable || location->fetch.version || location->reference);
}

/* As it arrives, so that no tier keeps a table that must not be used. */
static void judge_table(ZfLoad *load)
{
	const ZfFetched *fetched = &load->fetched;

	if (allows_sections(load))
		return;
	if (fetched->bytes && (fetched->lacks_ranges || fetched->size == 0 ||
	                       !(fetched->is_checkable || fetched->modified)))
		load->array->locator->loads_whole = true; /* as the server will not change */
	zf_fetched_clear(&load->fetched);
	load->origin = ZF_DECLINED;
}

static void share_answer(ZfFetched *fetched, void *context)
{
	Fetching *fetching = context;
	uint64_t start = fetching->loads[0]->entry.location.fetch.offset;

	for (size_t i = 0; i < fetching->count; i++) {
		const ZfQueueEntry *entry = &fetching->loads[i]->entry;
		const ZfFetch *fetch = &entry->location.fetch;
		ZfFetched *own = &fetching->loads[i]->fetched;

		*own = *fetched;
		own->error = fetched->error ? g_error_copy(fetched->error) : NULL;
		own->version = g_strdup(fetched->version);
		if (fetched->bytes) {
			own->bytes = entry->is_mergeable
			                     ? g_bytes_new_from_bytes(fetched->bytes,
			                                              fetch->offset - start,
			                                              fetch->length)
			                     : g_bytes_ref(fetched->bytes);
			count_download(fetching->loads[i], fetching->users);
		}
		zf_location_verify(fetching->loads[i]->array, &entry->location, own);
		if (fetching->loads[i]->id.section == ZF_TABLE)
			judge_table(fetching->loads[i]);
	}
	check_layout(fetching);
}

void zf_loads_fetch(ZfLoad *const *loads, size_t count, const atomic_bool *is_unwanted,
                    ZfUsers *users, GDestroyNotify done, void *context)
{
	const ZfLocation *first = &loads[0]->entry.location;
	Fetching fetching = { loads, count, users, done, context };
	ZfFetch fetch = first->fetch;

	fetch.is_unwanted = is_unwanted;
	for (size_t i = 0; i < count; i++) {
		const ZfFetch *own = &loads[i]->entry.location.fetch;

		fetch.urgent |= loads[i]->entry.urgent;
		fetch.wanted_at = MAX(fetch.wanted_at, loads[i]->wanted_at);
		fetch.length = MAX(fetch.length, own->offset + own->length - fetch.offset);
	}
	zf_store_fetch(first->store, &fetch, share_answer, g_memdup2(&fetching, sizeof fetching));
}

bool zf_load_needs_recheck(ZfLoad *load)
{
	ZfFetched *fetched = &load->fetched;
	bool is_due = fetched->bytes && !load->id.is_manifest &&
	              zf_recheck_is_due(load->array, &load->entry.location, &fetched->error);

	if (fetched->error)
		g_clear_pointer(&fetched->bytes, g_bytes_unref);
	return is_due;
}

static const ZfSectionTable *sections_of(const ZfLoad *load)
{
	return g_bytes_get_data(load->table->bytes, NULL);
}

static ZfSpan span_of(const ZfLoad *load)
{
	return load->table ? zf_section_span(zf_section_layout(load->array), sections_of(load),
	                                     load->id.section - 1)
	                   : (ZfSpan){ .size = load->array->chunk_bytes };
}

uint64_t zf_load_decoded_size(const ZfLoad *load)
{
	return span_of(load).size;
}

uint64_t zf_load_decoding_cost(const ZfLoad *load)
{
	if (load->id.is_manifest && load->fetched.bytes)
		return MANIFEST_RATIO * g_bytes_get_size(load->fetched.bytes);
	if (load->id.is_manifest || load->id.section == ZF_TABLE)
		return OVERHEAD;

	uint64_t decoded = load->id.is_index ? zf_array_sharding(load->array)->index_size
	                                     : zf_load_decoded_size(load);

	if (load->origin == ZF_FROM_SPILL)
		return 2 * decoded;
	return load->fetched.bytes ? decoded : OVERHEAD;
}

ZfBlock *zf_load_block(const ZfLoad *load, ZfBlockForm form, GBytes *bytes, int64_t unread)
{
	ZfBlock *block = zf_block_new(zf_block_id_in_form(load->id, form), bytes,
	                              load->fetched.version, unread);

	/* A file that is renamed onto another may keep a coarse version. */
	block->is_checkable = bytes && load->fetched.is_checkable && !load->fetched.is_coarse;
	block->is_revisited = load->is_revisited;
	block->offset = span_of(load).offset;
	return block;
}

static int64_t bytes_inside_array(const ZfArray *array, uint64_t chunk)
{
	uint64_t index[ZF_MAX_RANK], bytes = array->type.size;

	zf_unravel(array->rank, chunk, array->grid, index);
	for (size_t d = 0; d < array->rank; d++) {
		ZfCell cell = zf_edges_nth(array->edges[d], index[d]);

		bytes *= MIN(cell.length, array->shape[d] - cell.start);
	}
	return (int64_t)bytes;
}

static GBytes *decode_table(ZfLoad *load, GBytes *head, ZfMemory *memory)
{
	const ZfFetch *whole = &load->entry.location.whole;
	ZfFetched *fetched = &load->fetched;

	if (!head || load->origin == ZF_DECLINED)
		return NULL;

	GBytes *table =
	        zf_section_table_parse(zf_section_layout(load->array), head,
	                               whole->extent == ZF_SPAN ? whole->length : fetched->size,
	                               fetched->version, memory, &fetched->error);

	if (table) {
		const ZfSectionTable *sections = g_bytes_get_data(table, NULL);

		zf_locator_note_size(load->array, sections->stored_size);
		load->array->locator->has_loaded_table = true;
	} else if (!fetched->error) {
		load->array->locator->loads_whole = true;
	}
	return table;
}

static GBytes *decode(ZfLoad *load, GBytes *stored, ZfMemory *memory)
{
	GError **error = &load->fetched.error;

	if (load->id.section == ZF_TABLE)
		return decode_table(load, stored, memory);
	if (!stored || *error)
		return NULL;
	return load->table ? zf_section_decode(zf_section_layout(load->array), sections_of(load),
	                                       load->id.section - 1, stored, memory, error)
	                   : zf_decode_located(load->array, load->id, &load->entry.location, stored,
	                                       memory, error);
}

static void explain_denial(GError **error)
{
	g_autoptr(GError) denial = g_steal_pointer(error);

	zf_set_error(error, FAILED,
	             "%s; if this store answers so for absent chunks, use --forbidden-is-missing",
	             denial->message);
}

/* A set may lack it rightly, but so would an unfinished copy. */
static void warn_of_absent_manifest(const ZfLoad *load, ZfLog *log)
{
	g_autofree char *name = zf_location_name(load->array, load->id, &load->entry.location);

	if (!atomic_exchange(&load->array->locator->lacks_a_manifest, true))
		zf_log(log, ZF_LOG_WARNING, "%s is absent, so its chunks read as fill", name);
}

ZfBlock *zf_load_decode(ZfLoad *load, const ZfServices *services)
{
	const ZfLocation *location = &load->entry.location;
	g_autoptr(GBytes) stored = g_steal_pointer(&load->fetched.bytes);
	GError **error = &load->fetched.error;
	bool is_absent = !stored && !*error && load->origin != ZF_DECLINED;
	GBytes *bytes = decode(load, stored, services->memory);

	if (is_absent && load->table)
		zf_fail_changed(error);
	if (zf_error_is(*error, FORBIDDEN) && location->fetch.is_optional)
		explain_denial(error);
	if (*error) {
		g_autofree char *name = zf_location_name(load->array, load->id, location);

		g_prefix_error(error, "%s: ", name);
		return NULL;
	}
	if (load->id.is_manifest && !stored)
		warn_of_absent_manifest(load, services->log);
	if (load->id.is_index || (load->id.section == ZF_TABLE && !is_absent))
		return zf_load_block(load, ZF_DECODED, bytes, 0);
	zf_stats_add(services->stats, bytes ? ZF_CHUNKS_DECODED : ZF_CHUNKS_ABSENT, 1);
	if (load->table)
		return zf_load_block(load, ZF_DECODED, bytes, (int64_t)zf_load_decoded_size(load));

	ZfBlock *chunk = zf_load_block(load, ZF_DECODED, bytes,
	                               bytes_inside_array(load->array, load->id.number));

	chunk->id.section = 0;
	return chunk;
}
