#include "zarrfs/dataset/spec.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/time/calendar.h"
#include "zarrfs/format/scanners.h"
#include "zarrfs/select/kinds.h"
#include "zarrfs/store/copied_address.h"

/* The buckets of a cloud count as one server, since they tend to fall silent together. */
static char *server_of(const ZfDatasetSpec *spec)
{
	const char *text = spec->addresses->len > 0 ? spec->addresses->pdata[0] : "";
	const char *cloud = zf_address_cloud(text);
	g_auto(ZfAddress) address = { 0 };

	if (cloud)
		return g_strconcat(cloud, zf_endpoint_for(&spec->options->store, cloud), NULL);
	return g_strdup(zf_address_parse(text, &address, NULL) && address.authority
	                        ? address.authority
	                        : "");
}

ZfDatasetSpec *zf_spec_new(const ZfDatasetSpec *model, ZfIo *io)
{
	ZfDatasetSpec *spec = g_atomic_rc_box_dup(sizeof *model, (ZfDatasetSpec *)model);

	spec->roots = zf_roots_new(&spec->options->store, io);
	spec->server = server_of(spec);
	return spec;
}

static void clear_spec(void *data)
{
	ZfDatasetSpec *spec = data;

	zf_roots_free(spec->roots);
	g_clear_error(&spec->fault);
	g_free(spec->definition);
	g_free(spec->server);
	g_free(spec->path);
	if (spec->owner)
		spec->free_owner(spec->owner);
}

void zf_spec_unref(void *spec)
{
	g_atomic_rc_box_release_full(spec, clear_spec);
}

static bool exists_as_written(const ZfDatasetSpec *spec, const char *text)
{
	g_auto(ZfAddress) address = { 0 };

	if (!zf_address_parse(text, &address, NULL) ||
	    strpbrk(address.authority ? address.authority : "", "*{"))
		return false;
	if (zf_is(address.scheme, "file"))
		return g_file_test(address.name, G_FILE_TEST_EXISTS);

	g_autoptr(ZfStore) store = zf_roots_open(spec->roots, text, NULL);

	return store && zf_holds_container(store);
}

/* An open end, and what is no date, leave it as it is. */
static void take_end(const char *text, bool is_last, int64_t *end)
{
	ZfPeriod period;

	if (!text || !zf_parse_date(text, ZF_GREGORIAN, &period, NULL))
		return;

	ZfDate day = zf_date_of(is_last ? period.last : period.first, ZF_GREGORIAN);
	ZfNamedDate date = { 0 };

	if (zf_date_set(&date, ZF_YEAR, day.year, NULL) &&
	    zf_date_set(&date, ZF_MONTH, day.month, NULL) &&
	    zf_date_set(&date, ZF_DAY, day.day, NULL))
		*end = (is_last ? zf_date_last : zf_date_first)(&date);
}

static void find_selected_dates(const ZfSelection *selection, ZfPatternSearch *search)
{
	const ZfTerm *term = zf_selected_labels(selection, "time");

	search->from = term ? INT64_MAX : INT64_MIN;
	search->to = term ? INT64_MIN : INT64_MAX;
	for (guint i = 0; term && i < term->items->len; i++) {
		const ZfItem *item = term->items->pdata[i];
		int64_t from = INT64_MIN, to = INT64_MAX;

		take_end(item->from, false, &from);
		take_end(item->is_single ? item->from : item->to, true, &to);
		search->from = MIN(search->from, MIN(from, to));
		search->to = MAX(search->to, MAX(from, to));
	}
}

static bool add_matches(GPtrArray *matched, const ZfDatasetSpec *spec, const char *text,
                        GError **error)
{
	if (!zf_is_pattern(text) || (!strstr(text, "{time:") && exists_as_written(spec, text))) {
		zf_add_as_written(matched, text);
		return true;
	}

	ZfPatternSearch search = { .roots = spec->roots,
		                   .is_store_file = zf_is_named_as_container,
		                   .is_never_folder = zf_is_named_as_data_file };

	find_selected_dates(&spec->options->view.selection, &search);

	bool ok = zf_pattern_match(matched, text, &search, error);

	zf_suggest_bucket_address(text, error);
	return ok;
}

GPtrArray *zf_spec_match(const ZfDatasetSpec *spec, GError **error)
{
	g_autoptr(GPtrArray) matched = zf_matched_addresses_new();

	ZF_EACH (char, text, spec->addresses)
		if (!add_matches(matched, spec, text, error))
			return NULL;
	return matched->len <= ZF_MOST_DATED_MATCHES
	               ? g_steal_pointer(&matched)
	               : zf_fail_null(error, UNSUPPORTED, "a dataset is limited to %d stores",
	                              ZF_MOST_DATED_MATCHES);
}
