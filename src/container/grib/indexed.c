/*
 * An inventory by an index. A line does not say enough for ecCodes, so the first of each signature
 * has its field's head downloaded, and stands for all others like it. Each read checks that.
 */
#include "zarrfs/container/grib/inventory.h"

#include "zarrfs/format/grib/index.h"

#define LIKELY_HEAD 512

typedef struct {
	ZfGribField field;
	bool is_wide;
	bool starts_with_run; /* at two leads, and so presumably at all */
	bool start_varies;
} Meaning;

/* ECMWF's lines do not tell when a statistic starts, so that is learned for each lead. */
static char *signature_at_lead(const ZfIndexLine *line)
{
	return g_strdup_printf("%s\n\n%ld", line->signature, line->lead);
}

static bool find_start_locked(const ZfGribReader *reader, const ZfIndexLine *line,
                              const Meaning *meaning, ZfGribField *field)
{
	g_autofree char *key = signature_at_lead(line);
	const Meaning *own = g_hash_table_lookup(reader->signatures, key);
	bool is_instant = meaning->field.start == meaning->field.lead && meaning->field.lead > 0;

	field->start = own ? own->field.start : is_instant ? line->lead : 0;
	return own || is_instant || line->lead == 0 ||
	       (meaning->starts_with_run && !meaning->start_varies);
}

/* False if its head has to be read. */
static bool recall(ZfGribReader *reader, const ZfIndexLine *line, ZfGribEntry *entry)
{
	ZF_LOCK_SCOPE(&reader->lock);
	const Meaning *meaning = g_hash_table_lookup(reader->signatures, line->signature);
	ZfGribField *field = &entry->field;

	if (!meaning)
		return false;
	entry->is_wide = meaning->is_wide;
	*field = meaning->field;
	field->run = line->run;
	field->member = line->member == ZF_UNTOLD ? field->member : line->member;
	if (line->lead == ZF_UNTOLD)
		return true;
	field->lead = line->lead;
	field->start = line->start;
	return line->start != ZF_UNTOLD || find_start_locked(reader, line, meaning, field);
}

static void remember(ZfGribReader *reader, const ZfIndexLine *line, const ZfGribEntry *entry)
{
	ZF_LOCK_SCOPE(&reader->lock);
	const Meaning *before = g_hash_table_lookup(reader->signatures, line->signature);
	const ZfGribField *field = &entry->field;
	Meaning meaning = { *field, entry->is_wide };

	if (before && field->lead == 0)
		return;
	meaning.starts_with_run =
	        before && before->field.lead > 0 && before->field.lead != field->lead;
	meaning.start_varies = field->start != 0 || (before && before->start_varies);
	if (line->start == ZF_UNTOLD && field->start != field->lead)
		g_hash_table_insert(reader->signatures, signature_at_lead(line),
		                    g_memdup2(&meaning, sizeof meaning));
	g_hash_table_insert(reader->signatures, g_strdup(line->signature),
	                    g_memdup2(&meaning, sizeof meaning));
}

static bool agrees(int64_t told, int64_t found)
{
	return told == ZF_UNTOLD || told == found;
}

/* False with no error if the message is not as its line says. */
static bool learn(ZfGribReader *reader, ZfGribWindow *window, const ZfIndexLine *line,
                  ZfGribEntry *entry, GError **error)
{
	g_autoptr(GError) cause = NULL;
	uint64_t length;
	g_autoptr(GArray) heads =
	        zf_grib_heads(&window->source, line->offset, line->number + 1, &length, &cause);
	const ZfGribHead *head = heads && heads->len > line->number
	                                 ? &g_array_index(heads, ZfGribHead, line->number)
	                                 : NULL;
	const ZfGribField *field = &entry->field;

	if (!head || !zf_head_identify(head->bytes, &entry->field, &cause)) {
		if (cause && !zf_error_is(cause, INVALID))
			g_propagate_error(error, g_steal_pointer(&cause));
		return false;
	}
	if (length > entry->length || line->run != field->run || !agrees(line->lead, field->lead) ||
	    !agrees(line->start, field->start) || !agrees(line->member, field->member))
		return false;
	entry->is_wide = head->is_wide;
	remember(reader, line, entry);
	zf_grib_reader_note_head(reader, field, head->bytes);
	return true;
}

/* The starts of those that cannot be recalled, all at once. Other members of one will be. */
static GHashTable *download_starts(ZfGribReader *reader, const ZfContainerFile *file,
                                   const GArray *lines)
{
	GHashTable *starts = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref);
	g_autoptr(GHashTable) asked = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GArray) fetches = g_array_new(false, false, sizeof(ZfFetch));

	for (guint i = 0; i < lines->len && !file->whole; i++) {
		const ZfIndexLine *line = &g_array_index(lines, ZfIndexLine, i);
		ZfFetch fetch = { .key = ZF_OWN_KEY,
			          .version = file->version,
			          .extent = ZF_SPAN,
			          .offset = line->offset,
			          .length = MIN(LIKELY_HEAD,
			                        line->length ?: file->size - line->offset),
			          .urgent = true };

		if (!recall(reader, line, &(ZfGribEntry){ 0 }) &&
		    g_hash_table_add(asked, line->signature))
			g_array_append_val(fetches, fetch);
	}

	g_autofree ZfFetched *answers = g_new0(ZfFetched, fetches->len);

	if (fetches->len > 0)
		zf_store_fetch_all(file->store, (const ZfFetch *)fetches->data, fetches->len,
		                   answers);
	for (guint i = 0; i < fetches->len; zf_fetched_clear(&answers[i++]))
		if (answers[i].bytes)
			g_hash_table_insert(
			        starts, GSIZE_TO_POINTER(g_array_index(fetches, ZfFetch, i).offset),
			        g_steal_pointer(&answers[i].bytes));
	return starts;
}

/* What has been learned from a stale index is wrong. */
static void *forget_all(ZfGribReader *reader)
{
	ZF_LOCK_SCOPE(&reader->lock);

	g_hash_table_remove_all(reader->signatures);
	return NULL;
}

GArray *zf_list_indexed(ZfGribReader *reader, const ZfContainerFile *file, const GArray *lines,
                        GError **error)
{
	g_autoptr(GHashTable) starts = download_starts(reader, file, lines);
	g_autoptr(GArray) entries = g_array_new(false, false, sizeof(ZfGribEntry));

	for (guint i = 0; i < lines->len; i++) {
		const ZfIndexLine *line = &g_array_index(lines, ZfIndexLine, i);
		ZfGribEntry entry = { .offset = line->offset,
			              .length = line->length ?: file->size - line->offset,
			              .number = line->number };
		g_auto(ZfGribWindow) window = zf_grib_window(file, LIKELY_HEAD, NULL);
		GBytes *start = g_hash_table_lookup(starts, GSIZE_TO_POINTER(line->offset));

		window.offset = line->offset;
		window.window = start ? g_bytes_ref(start) : NULL;
		if (entry.length > file->size - entry.offset ||
		    !(recall(reader, line, &entry) || learn(reader, &window, line, &entry, error)))
			return forget_all(reader);
		g_array_append_val(entries, entry);
	}
	return g_steal_pointer(&entries);
}
