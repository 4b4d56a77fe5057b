/* Variables that would share a name get what tells them apart as a suffix. */
#include "zarrfs/format/grib/variables.h"

#include "zarrfs/base/util.h"

enum { LEVEL_TYPE, STATISTIC, VARIANT, PERIOD, GRID, SUFFIXES };

static char *name_period(const ZfGribPeriod *period)
{
	if (period->kind == ZF_SINCE_START)
		return g_strdup("total");
	if (period->kind == ZF_LATEST_INTERVAL)
		return g_strdup("interval");
	if (period->length == 0)
		return g_strdup("");
	return period->length % 3600 ? g_strdup_printf("%ldmin", period->length / 60)
	                             : g_strdup_printf("%ldh", period->length / 3600);
}

static char *name_suffix(const ZfGribVariables *found, const ZfGribVariable *variable, int suffix)
{
	static const char *const keys[] = { "level_type", "statistic", "variant" };
	guint grid = 0;

	if (suffix < PERIOD)
		return g_strdup(zf_json_get_string(variable->series->names, keys[suffix]));
	if (suffix == PERIOD)
		return name_period(&variable->period);
	while (g_array_index(found->grids, uint64_t, grid) != variable->series->grid)
		grid++;
	return g_strdup_printf("grid%u", grid + 1);
}

static void add_suffixes(const ZfGribVariables *found, int suffix)
{
	g_autoptr(GHashTable) first = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
	                                                    g_free),
	                      differing =
	                              g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	ZF_EACH (ZfGribVariable, variable, found->variables) {
		g_autofree char *own = name_suffix(found, variable, suffix);
		const char *other = g_hash_table_lookup(first, variable->name);

		if (!other)
			g_hash_table_insert(first, g_strdup(variable->name), g_steal_pointer(&own));
		else if (!zf_is(own, other))
			g_hash_table_add(differing, g_strdup(variable->name));
	}
	ZF_EACH (ZfGribVariable, variable, found->variables) {
		g_autofree char *own = name_suffix(found, variable, suffix),
		                *plain = variable->name;

		variable->name = g_strjoin(
		        "_", plain, *own && g_hash_table_contains(differing, plain) ? own : NULL,
		        NULL);
	}
}

const char *zf_take_free_name(GHashTable *taken, const char *name)
{
	g_autofree char *word =
	        g_strcanon(g_strdup(name), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
	char *own = g_strdup(word);

	for (unsigned n = 2; g_hash_table_contains(taken, own); n++) {
		g_free(own);
		own = g_strdup_printf("%s_%u", word, n);
	}
	g_hash_table_add(taken, own);
	return own;
}

void zf_name_grib_variables(const ZfGribVariables *found, GHashTable *taken)
{
	ZF_EACH (ZfGribVariable, variable, found->variables)
		variable->name = g_strdup(zf_json_get_string(variable->series->names, "name"));
	for (int suffix = 0; suffix < SUFFIXES; suffix++)
		add_suffixes(found, suffix);
	ZF_EACH (ZfGribVariable, variable, found->variables) {
		g_autofree char *wanted = variable->name;

		variable->name = g_strdup(zf_take_free_name(taken, wanted));
	}
}
