#include "zarrfs/engine/load.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/engine/section.h"

#define OVERHEAD ZF_KIB

static uint64_t cost_of(const ZfLoad *load, uint64_t stored_size)
{
	return OVERHEAD + stored_size + (load->goal == ZF_FETCH ? 0 : load->array->chunk_bytes);
}

ZfLoad *zf_load_new(const ZfArray *array, ZfBlockId id, ZfGoal goal, bool urgent)
{
	ZfLoad *load = g_new(ZfLoad, 1);

	*load = (ZfLoad){ .ticket = { .urgent = urgent, .array = array },
		          .id = id,
		          .array = array,
		          .object = id.number,
		          .separator = array->separator,
		          .goal = goal,
		          .is_prefetch = !urgent };
	if (zf_load_is_index(load))
		load->ticket.cost = OVERHEAD + array->sharding->index_size;
	else if (array->sharding)
		zf_array_find_shard(array, id.number, &load->object, &load->entry);
	else
		load->ticket.cost = cost_of(load, array->chunk_bytes);
	return load;
}

void zf_load_free(void *load)
{
	zf_fetched_clear(&((ZfLoad *)load)->fetched);
	g_free(((ZfLoad *)load)->ticket.version);
	g_free(load);
}

bool zf_load_is_index(const ZfLoad *load)
{
	return load->id.owner != load->array;
}

char *zf_load_key(const ZfLoad *load)
{
	return zf_array_key(load->array, load->object, load->separator);
}

bool zf_load_locate(ZfLoad *load, const ZfBlock *index)
{
	ZfTicket *ticket = &load->ticket;

	if (!index->bytes ||
	    !zf_shard_locate(load->array->sharding, index->bytes, load->entry, &ticket->offset,
	                     &ticket->length, &load->fetched.error))
		return false;
	g_free(ticket->version);
	ticket->version = g_strdup(index->version);
	ticket->shard = load->object;
	ticket->cost = cost_of(load, ticket->length);
	return ticket->length > 0;
}

ZfFetch zf_loads_fetch(ZfLoad *const *loads, size_t count)
{
	const ZfLoad *first = loads[0];
	const ZfArray *array = first->array;
	ZfFetch fetch = { .extent = ZF_SPAN, .offset = first->ticket.offset };

	if (zf_load_is_index(first))
		fetch = (ZfFetch){ .extent = array->sharding->index_leads ? ZF_SPAN : ZF_TAIL,
			           .length = array->sharding->index_size };
	else if (!array->sharding)
		fetch = (ZfFetch){ .extent = ZF_WHOLE,
			           .length = zf_chain_stored(array->codecs)->size,
			           .likely_size = array->chunk_bytes };
	for (size_t i = 0; i < count; i++) {
		const ZfTicket *ticket = &loads[i]->ticket;

		fetch.urgent |= ticket->urgent;
		fetch.length = MAX(fetch.length, ticket->offset + ticket->length - fetch.offset);
	}
	fetch.key = zf_load_key(first);
	fetch.version = g_strdup(first->ticket.version);
	fetch.is_optional = !fetch.version;
	return fetch;
}

void zf_loads_share(ZfLoad *const *loads, size_t count, const ZfFetched *fetched, ZfUsers *users)
{
	for (size_t i = 0; i < count; i++) {
		const ZfTicket *ticket = &loads[i]->ticket;
		ZfFetched *own = &loads[i]->fetched;

		*own = *fetched;
		own->error = fetched->error ? g_error_copy(fetched->error) : NULL;
		own->version = g_strdup(fetched->version);
		if (!fetched->bytes)
			continue;
		own->bytes =
		        ticket->length
		                ? g_bytes_new_from_bytes(fetched->bytes,
		                                         ticket->offset - loads[0]->ticket.offset,
		                                         ticket->length)
		                : g_bytes_ref(fetched->bytes);
		zf_users_find(users, ticket->user)->downloaded_bytes +=
		        g_bytes_get_size(own->bytes);
	}
}

void zf_loads_fetch_now(ZfLoad *const *loads, size_t count, const ZfServices *services)
{
	g_auto(ZfFetch) fetch = zf_loads_fetch(loads, count);
	g_auto(ZfFetched) fetched = { 0 };

	zf_store_fetch_all(services->store, &fetch, 1, &fetched);
	zf_loads_share(loads, count, &fetched, services->users);
}

ZfBlockId zf_load_stored_id(const ZfLoad *load)
{
	return (ZfBlockId){ load->id.owner, load->id.number, ZF_STORED };
}

static int64_t bytes_inside_array(const ZfArray *array, uint64_t chunk)
{
	uint64_t index[ZF_MAX_RANK], bytes = array->type.size;

	zf_unravel(array->rank, chunk, array->grid, index);
	for (size_t d = 0; d < array->rank; d++)
		bytes *= MIN(array->chunk[d], array->shape[d] - index[d] * array->chunk[d]);
	return (int64_t)bytes;
}

ZfBlock *zf_load_decode_part(const ZfLoad *load, ZfSpan span, const ZfServices *services)
{
	const ZfArray *array = load->array;

	if (!zf_has_sections(array) || span.size == 0 || span.size > array->chunk_bytes / 4)
		return NULL;

	GBytes *bytes = zf_chain_decode_part(zf_array_codecs(array), load->fetched.bytes, span,
	                                     services->memory);
	ZfBlock *block = bytes ? zf_block_new(load->id, bytes, NULL, INT64_MAX) : NULL;

	if (block)
		block->offset = span.offset;
	zf_stats_add(services->stats, ZF_CHUNKS_DECODED, block != NULL);
	return block;
}

static void explain_denial(GError **error)
{
	g_autoptr(GError) denial = g_steal_pointer(error);

	zf_set_error(error, FAILED,
	             "%s; if this store answers so for absent chunks, use --forbidden-is-missing",
	             denial->message);
}

ZfBlock *zf_load_decode(ZfLoad *load, const ZfServices *services)
{
	const ZfArray *array = load->array;
	bool is_index = zf_load_is_index(load);
	const ZfChain *codecs = is_index ? array->sharding->index_codecs : zf_array_codecs(array);
	g_autoptr(GBytes) stored = g_steal_pointer(&load->fetched.bytes);
	GError **error = &load->fetched.error;
	GBytes *bytes = stored ? zf_chain_decode(codecs, stored, services->memory, error) : NULL;

	if (zf_error_is(*error, FORBIDDEN))
		explain_denial(error);
	if (*error && is_index) { /* the chunks that waited for it add the key */
		g_prefix_error(error, "shard index: ");
	} else if (*error) {
		g_autofree char *key = zf_load_key(load);

		g_prefix_error(error, "%s: ", key);
	} else if (is_index) {
		return zf_block_new(load->id, bytes, load->fetched.version, 0);
	} else {
		zf_stats_add(services->stats, bytes ? ZF_CHUNKS_DECODED : ZF_CHUNKS_ABSENT, 1);
		return zf_block_new(load->id, bytes, NULL,
		                    bytes_inside_array(array, load->id.number));
	}
	return NULL;
}

ZfSpan zf_load_wanted_span(const ZfLoad *load)
{
	uint64_t start = UINT64_MAX, end = 0;

	for (const ZfWaiter *waiter = load->waiters; waiter; waiter = waiter->next) {
		start = MIN(start, waiter->span.offset);
		end = MAX(end, waiter->span.offset + waiter->span.size);
	}
	return load->goal == ZF_DECODE_ONCE && end > 0 ? (ZfSpan){ start, end - start }
	                                               : (ZfSpan){ 0 };
}

void zf_waiters_deliver(ZfWaiter *waiter, ZfBlock *block, const GError *error)
{
	for (ZfWaiter *next; waiter; waiter = next) {
		next = waiter->next;
		waiter->deliver(waiter, block, error);
	}
}
