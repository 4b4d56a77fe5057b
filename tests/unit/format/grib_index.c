#include "../unit.h"

#include "zarrfs/format/grib/index.h"

static GArray *parse(const char *text)
{
	return zf_grib_index_parse(text, strlen(text), NULL);
}

static void fields_of_one_message_share_its_length(void **state)
{
	g_autoptr(GArray) lines =
	        parse("1.1:0:d=1970010106:UGRD:10 m above ground:90 min fcst:ENS=+3\r\n"
	              "1.2:0:d=1970010106:VGRD:10 m above ground:90 min fcst:ENS=+3\r\n\r\n"
	              "2:700:d=1970010106:APCP:surface:1-2 day acc fcst:");
	const ZfIndexLine *line = (const ZfIndexLine *)lines->data;

	assert_int_equal(lines->len, 3);
	assert_true(line[0].length == 700 && line[1].length == 700 && line[2].length == 0);
	assert_true(line[1].number == 1 && line[1].member == 3 && line[1].lead == 5400);
	assert_true(line[2].run == 21600 && line[2].start == 86400 && line[2].lead == 172800);
}

static void an_index_of_a_part_of_a_file_is_refused(void **state)
{
	assert_null(parse("1:0:d=2020010100:A:surface:anl:\n3:90:d=2020010100:B:surface:anl:\n"));
	assert_null(
	        parse("{\"date\":\"20200101\",\"time\":\"0000\",\"_offset\":9000,\"_length\":9}"));
	assert_null(parse("<html>Not found</html>"));
}

static void assert_told_apart(const char *name, guint count)
{
	g_autofree char *path = g_build_filename(g_getenv("ZARRFS_FILES"), "grib", name, NULL),
	                *text = NULL;
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	assert_true(g_file_get_contents(path, &text, NULL, NULL));

	g_autoptr(GArray) lines = parse(text);

	for (guint i = 0; i < lines->len; i++) {
		const ZfIndexLine *line = &g_array_index(lines, ZfIndexLine, i);

		assert_true(line->lead != ZF_UNTOLD && !strchr(line->signature, '\n'));
		g_hash_table_add(seen, g_strdup_printf("%s %ld", line->signature, line->start));
	}
	assert_int_equal(g_hash_table_size(seen), count);
}

static void each_field_of_real_indexes_is_told_apart(void **state)
{
	if (!g_getenv("ZARRFS_FILES"))
		skip();
	assert_told_apart("gfs.t00z.pgrb2.0p25.f021.idx", 743);
	assert_told_apart("hrrr.t01z.wrfsfcf05.grib2.idx", 173);
}

int run_grib_index_tests(void)
{
	const struct CMUnitTest grib_index[] = {
		cmocka_unit_test(fields_of_one_message_share_its_length),
		cmocka_unit_test(an_index_of_a_part_of_a_file_is_refused),
		cmocka_unit_test(each_field_of_real_indexes_is_told_apart),
	};

	return cmocka_run_group_tests(grib_index, NULL, NULL);
}
