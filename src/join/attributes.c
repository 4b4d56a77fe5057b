#include "zarrfs/join/attributes.h"

#include <math.h>

#include "zarrfs/base/util.h"
#include "zarrfs/cf/attributes.h"
#include "zarrfs/cf/values/marks.h"

typedef enum {
	SHARED,   /* kept if all stores have it, and agree */
	METHOD,   /* likewise, but a difference may be one in the quantity, and is a warning */
	AGREED,   /* kept if those that have it agree, since tools need it */
	QUANTITY, /* likewise, with that warning */
	TELLING,  /* likewise, and a difference is refused */
	CHECKED,  /* compared by its meaning, so any store's will do */
	PLACING,  /* likewise, but it places only one tile of a mosaic */
	OWN,      /* it describes the elements of the first */
	LIST,     /* of names, which all count */
	LEAST,
	MOST,
	RANGE,
	EXTENT, /* it is of one store, even where all agree */
} Rule;

static const struct {
	Rule rule;
	const char *names; /* each between spaces */
} rules[] = {
	{ METHOD,
	  " cell_methods GRIB_stepType GRIB_typeOfLevel unit Unit Units UNITS scale Scale scales"
	  " offset Offset offsets slope Slope intercept Intercept " },
	{ AGREED, " long_name axis bounds climatology cf_role formula_terms cell_measures"
	          " ancillary_variables units_metadata dtype _Encoding Conventions featureType"
	          " spatial:dimensions zarr_conventions " },
	{ QUANTITY, " standard_name " },
	{ TELLING,
	  " positive flag_values flag_masks flag_meanings month_lengths leap_year leap_month"
	  " indexing_scheme healpix_order dggs sweep_angle_axis fixed_angle_axis time_origin"
	  " band_names band_units " },
	{ CHECKED, " units calendar grid_mapping grid_mapping_name _CRS proj:wkt2 proj:projjson"
	           " proj:code proj:epsg crs_wkt spatial_ref spatial:registration " },
	{ PLACING, " GeoTransform spatial:transform spatial:bbox spatial:shape proj:transform"
	           " proj:bbox proj:shape " },
	{ LIST, " coordinates " },
	{ LEAST, " time_coverage_start geospatial_lat_min geospatial_vertical_min valid_min " },
	{ MOST, " time_coverage_end geospatial_lat_max geospatial_vertical_max valid_max " },
	{ RANGE, " actual_range valid_range " },
	{ EXTENT, " time_coverage_duration " },
};

/* One attribute, in the stores so far. */
typedef struct {
	const char *name;
	Rule rule;
	const cJSON *value; /* the first */
	const ZfJoinedStore *giver, *latest, *dissenter;
	guint count;
	const cJSON *least, *most;
	bool is_unordered;
	GPtrArray *names; /* of a LIST */
} Merged;

static void free_merged(void *data)
{
	g_clear_pointer(&((Merged *)data)->names, g_ptr_array_unref);
	g_free(data);
}

static bool is_range(Rule rule)
{
	return rule == LEAST || rule == MOST || rule == RANGE;
}

static Rule listed_rule(const char *name)
{
	g_autofree char *word = g_strconcat(" ", name, " ", NULL);

	for (size_t i = 0; !strchr(name, ' ') && i < G_N_ELEMENTS(rules); i++)
		if (strstr(rules[i].names, word))
			return rules[i].rule;
	return SHARED;
}

static Rule rule_for(const cJSON *attribute, const ZfMergeOptions *options)
{
	const char *name = attribute->string;
	Rule rule = listed_rule(name);

	if (zf_is_bookkeeping(name) ||
	    (zf_is_encoding_attribute(name) && !(is_range(rule) && options->is_axis_or_bounds)) ||
	    (options->is_time &&
	     (zf_is(name, "units") || zf_is(name, "calendar") || zf_is(name, "calendar_type"))))
		return OWN;
	if (rule == SHARED && options->is_grid_mapping && !cJSON_IsString(attribute))
		return CHECKED;
	if (rule == PLACING)
		return options->is_mosaic ? EXTENT : CHECKED;
	return (is_range(rule) || rule == EXTENT) && !options->is_extended ? SHARED : rule;
}

static GPtrArray *words_of(const char *text)
{
	g_autofree char *list = g_strdelimit(g_strdup(text), " \t\n", ',');

	return zf_split_list(list);
}

static char *join_words(GPtrArray *words)
{
	GString *text = g_string_new(NULL);

	ZF_EACH (char, word, words)
		g_string_append_printf(text, "%s%s", text->len > 0 ? " " : "", word);
	return g_string_free(text, false);
}

static bool are_same_words(const char *one, const char *other)
{
	g_autoptr(GPtrArray) first = words_of(one), second = words_of(other);
	g_autofree char *a = join_words(first), *b = join_words(second);

	return g_ascii_strcasecmp(a, b) == 0;
}

/* 1 is 1.0, and a float may have been written with the digits of a double. */
static bool are_same_numbers(const GArray *one, const GArray *other)
{
	for (guint i = 0; one->len == other->len && i < one->len; i++) {
		ZfNumber a = g_array_index(one, ZfNumber, i), b = g_array_index(other, ZfNumber, i);

		if (a != b && (a == floorl(a) || (a != (float)b && b != (float)a)))
			return false;
	}
	return one->len == other->len;
}

static bool is_same_value(const Merged *merged, const cJSON *value)
{
	if (cJSON_Compare(merged->value, value, true))
		return true;
	if (cJSON_IsString(merged->value) && cJSON_IsString(value))
		return (merged->rule == TELLING || merged->rule == METHOD) &&
		       are_same_words(merged->value->valuestring, value->valuestring);

	g_autoptr(GArray) first = zf_numbers_meant(merged->value), second = zf_numbers_meant(value);

	return first && second && are_same_numbers(first, second);
}

/* Dates that are written alike, with the year first, sort as text. */
static bool is_like_date(const char *one, const char *other)
{
	for (size_t i = 0; one[i] || other[i]; i++)
		if (one[i] != other[i] && !(g_ascii_isdigit(one[i]) && g_ascii_isdigit(other[i])))
			return false;
	return strspn(one, G_CSET_DIGITS) >= strlen("2000");
}

static bool is_below(Merged *merged, const cJSON *one, const cJSON *other)
{
	const char *first = cJSON_GetStringValue(one), *second = cJSON_GetStringValue(other);
	ZfNumber a, b;

	if (one && other && zf_number_from_json(one, &a) && zf_number_from_json(other, &b))
		return a < b;
	if (first && second && is_like_date(first, second))
		return strcmp(first, second) < 0;
	merged->is_unordered = true;
	return false;
}

static void widen(Merged *merged, const cJSON *value)
{
	const cJSON *pair = cJSON_IsArray(value) && cJSON_GetArraySize(value) == 2 ? value : NULL;
	const cJSON *least = merged->rule == RANGE ? cJSON_GetArrayItem(pair, 0) : value;
	const cJSON *most = merged->rule == RANGE ? cJSON_GetArrayItem(pair, 1) : value;

	if (is_below(merged, most, least))
		merged->is_unordered = true;
	if (merged->count == 1 || is_below(merged, least, merged->least))
		merged->least = least;
	if (merged->count == 1 || is_below(merged, merged->most, most))
		merged->most = most;
}

static void add_names(Merged *merged, const char *list)
{
	g_autoptr(GPtrArray) words = words_of(list);

	merged->names = merged->names ? merged->names : g_ptr_array_new_with_free_func(g_free);
	ZF_EACH (char, word, words)
		if (!g_ptr_array_find_with_equal_func(merged->names, word, g_str_equal, NULL))
			g_ptr_array_add(merged->names, g_strdup(word));
}

static void add_value(Merged *merged, const ZfJoinedStore *store, const cJSON *value)
{
	merged->count += merged->latest != store; /* JSON can have a key twice */
	merged->latest = store;
	if (!merged->dissenter && !is_same_value(merged, value))
		merged->dissenter = store;
	if (is_range(merged->rule))
		widen(merged, value);
	if (merged->rule == LIST && cJSON_IsString(value))
		add_names(merged, value->valuestring);
}

static GPtrArray *gather(const GArray *stated, const ZfMergeOptions *options)
{
	GPtrArray *all = g_ptr_array_new_with_free_func(free_merged);
	g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = 0; i < stated->len; i++) {
		const ZfStatedAttributes *own = &g_array_index(stated, ZfStatedAttributes, i);
		const cJSON *object = cJSON_IsObject(own->attributes) ? own->attributes : NULL,
		            *value;

		cJSON_ArrayForEach (value, object) {
			Merged *merged = g_hash_table_lookup(by_name, value->string);

			if (!merged) {
				merged = g_memdup2(&(Merged){ .name = value->string,
				                              .rule = rule_for(value, options),
				                              .value = value,
				                              .giver = own->store },
				                   sizeof *merged);
				g_hash_table_insert(by_name, value->string, merged);
				g_ptr_array_add(all, merged);
			}
			add_value(merged, own->store, value);
		}
	}
	return all;
}

static cJSON *whole_range(const Merged *merged)
{
	if (merged->is_unordered)
		return NULL;
	if (merged->rule != RANGE)
		return cJSON_Duplicate(merged->rule == LEAST ? merged->least : merged->most, true);

	cJSON *range = cJSON_CreateArray();

	cJSON_AddItemToArray(range, cJSON_Duplicate(merged->least, true));
	cJSON_AddItemToArray(range, cJSON_Duplicate(merged->most, true));
	return range;
}

static cJSON *whole_list(const Merged *merged)
{
	g_autofree char *text = merged->names ? join_words(merged->names) : NULL;

	return text ? cJSON_CreateString(text) : NULL;
}

/* NULL if no value holds for the whole. */
static cJSON *merged_value(const Merged *merged, guint stores, const ZfMergeOptions *options)
{
	Rule rule = merged->rule;
	bool is_everywhere = merged->count == stores;

	if (is_range(rule) && (!is_everywhere || options->has_stale_ranges))
		return NULL;
	if ((rule == SHARED || rule == METHOD) && !is_everywhere)
		return NULL;
	if (rule == EXTENT)
		return stores == 1 ? cJSON_Duplicate(merged->value, true) : NULL;
	if (!merged->dissenter || rule == CHECKED || rule == OWN)
		return cJSON_Duplicate(merged->value, true);
	return is_range(rule) ? whole_range(merged) : rule == LIST ? whole_list(merged) : NULL;
}

static void remark(ZfDataset *dataset, const Merged *merged, const char *subject)
{
	if (merged->dissenter && (merged->rule == METHOD || merged->rule == QUANTITY))
		zf_add_printf(
		        dataset->warnings,
		        "%s: may not be one quantity: the attribute %s differs between %s and %s, and is left out",
		        subject, merged->name, merged->giver->name, merged->dissenter->name);
	else if (merged->rule == METHOD &&
	         zf_matches("^(scale|offset|slope|intercept)", merged->name))
		zf_add_printf(
		        dataset->warnings,
		        "%s: may not be one quantity: the attribute %s is in %s but not in all stores, and is left out",
		        subject, merged->name, merged->giver->name);
	else
		zf_add_printf(
		        dataset->notes,
		        "%s: the attribute %s is left out, since no value holds for all the stores",
		        subject, merged->name);
}

cJSON *zf_merge_attributes(ZfDataset *dataset, const GArray *stated, const ZfMergeOptions *options,
                           GError **error)
{
	const ZfJoinedStore *first = g_array_index(stated, ZfStatedAttributes, 0).store;
	g_autoptr(GPtrArray) all = gather(stated, options);
	cJSON *attributes = cJSON_CreateObject();

	g_ptr_array_add(dataset->documents, attributes);
	ZF_EACH (Merged, merged, all) {
		if (merged->rule == TELLING && merged->dissenter) {
			zf_fail_to_join(merged->giver, merged->dissenter, error,
			                "they differ in the attribute %s of %s", merged->name,
			                options->subject);
			return NULL;
		}
		if (merged->rule == OWN && merged->giver != first)
			continue;

		cJSON *value = merged_value(merged, stated->len, options);

		if (value)
			cJSON_AddItemToObject(attributes, merged->name, value);
		else
			remark(dataset, merged, options->subject);
	}
	return attributes;
}

static void forget_absent(const ZfGroup *group, const ZfArray *array, const char *attribute)
{
	const char *list = zf_array_text(array, attribute);
	g_autoptr(GPtrArray) words = words_of(list ? list : "");
	guint count = words->len;

	for (guint i = count; i-- > 0;)
		if (!zf_group_follow(group, words->pdata[i], NULL))
			g_ptr_array_remove_index(words, i);

	g_autofree char *rest = join_words(words);

	if (words->len < count)
		zf_json_set((cJSON *)array->node.attributes, attribute,
		            *rest ? cJSON_CreateString(rest) : NULL);
}

void zf_forget_omitted(ZfDataset *dataset)
{
	if (dataset->omitted->len == 0)
		return;
	ZF_EACH (ZfGroup, group, dataset->groups)
		ZF_EACH (ZfArray, array, group->arrays) {
			forget_absent(group, array, "coordinates");
			forget_absent(group, array, "bounds");
			forget_absent(group, array, "climatology");
		}
}
