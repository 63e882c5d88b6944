// SPDX-License-Identifier: MIT
#include <errno.h>
#include <unistd.h>

#include "common/address.h"
#include "common/read_file.h"
#include "provider/registry/config.h"
#include "provider/registry/keys.h"
#include "test/support/unit.h"

#define V5 REG_HEADER_5 "\n"
#define SERVICE "[" SERVICE_PATH "]\n"
#define CARD(number) "[" CLASS_PATH "\\" number "]\n"

static struct why why;
static char warnings[4096];

static void collect(void *context, int level, const char *message)
{
	size_t used = strlen(warnings);

	snprintf(warnings + used, sizeof(warnings) - used, "%s\n", strchr(message, ':') + 1);
}

static struct config *open_text(const char *text)
{
	static struct logger log = { collect, NULL };
	FILE *file = tmpfile();
	struct config *config;
	char path[32];

	REQUIRE(file && fputs(text, file) >= 0 && !fflush(file));
	snprintf(path, sizeof(path), "/dev/fd/%d", fileno(file));
	*warnings = '\0';
	REQUIRE(!config_open(path, false, &log, &config, &why));
	fclose(file);
	return config;
}

static void values_parse_as_people_write_them(void)
{
	static const char *const cases[][3] = {
		{ "PathRecordSource", "sa", "SA" },
		{ "pathrecordsource", " 2 ", "Auto" },
		{ "Link", "SOFT", "soft" },
		{ "Link", "Auto", "auto" },
		{ "SaTimeout", "0250", "250" },
		{ "SaTimeout", "4294967295", "4294967295" },
		{ "PartitionKey", "8001", "0x8001" },
		{ "PartitionKey", "0XFFFF", "0xffff" },
		{ "PartitionKey", "10", "0x0010" },
		{ "GroupQKey", "0x80010000", "0x80010000" },
		{ "GUIDMask", "231", "0xe7" },
		{ "GUIDMask", "0", "0" },
		{ "SqDepth", "192", "128" },
		{ "SqDepth", "193", "256" },
		{ "PayloadMtu", "", "auto" },
		{ "NetworkAddress", "02-00-00-aa-bb-cc", "020000AABBCC" },
		{ "NetworkAddress", "", "" },
		{ "Interface", "ib0.8001-fifteen", NULL },
		{ "Interface", "ib0.8001-fiftee", "ib0.8001-fiftee" },
		{ "Interface", "a b", NULL },
		{ "Interface", "../x", NULL },
		{ "Interface", "..", NULL },
		{ "Interface", "ib0:1", NULL },
		{ "Interface", "ibe%d", NULL },
		{ "Device", "a\nb", NULL },
		{ "PathRecordSource", "3", NULL },
		{ "PathRecordSource", "", NULL },
		{ "SaTimeout", "249", NULL },
		{ "SaTimeout", "4294967596", NULL },
		{ "SaTimeout", "1,000", NULL },
		{ "SaRetries", "-1", NULL },
		{ "PathCacheTimeout", "0x", NULL },
		{ "PathCacheTimeout", "abc", NULL },
		{ "PayloadMtu", "4294967295", NULL },
		{ "PartitionKey", "8000", NULL },
		{ "PartitionKey", "10000", NULL },
		{ "GUIDMask", "0xe3", NULL },
		{ "GroupMtu", "2044", NULL },
		{ "GroupRate", "11", NULL },
		{ "NetworkAddress", "001B21000001", NULL },
		{ "NetworkAddress", "030000000001", NULL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct setting *setting = setting_find(cases[i][0]);
		struct setting_value value;

		REQUIRE(setting);
		CHECK_EQUAL(setting_parse(setting, cases[i][1], &value, &why),
			    cases[i][2] ? 0 : -EINVAL);
		if (cases[i][2])
			CHECK_TEXT(setting_format(setting, &value).chars, cases[i][2]);
		else
			CHECK_CONTAINS(why.text, setting_range(setting).chars);
	}
}

static void every_field_has_one_setting_and_a_valid_default(void)
{
	size_t covered = 0;

	for (const struct setting *setting = setting_table; setting->name; setting++) {
		struct setting_value initial = setting_default(setting), parsed;

		CHECK_EQUAL(setting_parse(setting, setting_format(setting, &initial).chars, &parsed,
					  &why),
			    0);
		CHECK_EQUAL(parsed.number, initial.number);
		for (const struct setting *other = setting_table; other < setting; other++)
			CU_ASSERT(!setting->size || other->offset != setting->offset);
		covered += setting->size;
	}
	/* The MAC is followed by two bytes of padding, and "given" is no setting's own. */
	CHECK_EQUAL(covered + 2 + sizeof(uint32_t), sizeof(struct settings));
}

static void an_adapter_overrides_the_service(void)
{
	struct config *config =
		open_text(V5 SERVICE "\"SaTimeout\"=\"500\"\n\"SaRetries\"=dword:3\n" CARD(
			"0001") "\"satimeout\"=dword:2bc\n\"SaRetries\"=\"0\"\n"
				"\"RqDepth\"=\"2048\"\n\"Interface\"=\"ibe7\"\n"
				"\"NetworkAddress\"=\"020000000001\"\n");
	struct settings settings;

	config_settings(config, 1, &settings);
	CHECK_EQUAL(settings.sa_timeout, 700);
	CHECK_EQUAL(settings.sa_retries, 3);
	CHECK_EQUAL(settings.receive_depth, 512);
	CHECK_EQUAL(settings.payload_mtu, SETTING_UNSET);
	CHECK_TEXT(settings.interface, "ibe7");
	CHECK_TEXT(mac_text(&settings.network_address).chars, "02:00:00:00:00:01");
	config_settings(config, IBAT_ADAPTER_DISCOVERED + 1, &settings);
	CHECK_EQUAL(settings.sa_timeout, 500);
	CHECK_TEXT(warnings,
		   "7: SaRetries must be 1 to 4294967295, not \"0\"; using the "
		   "service-wide value, 3\n"
		   "8: RqDepth must be 128 to 1024, not \"2048\"; using the default, 512\n");
	config_close(config);
}

static void only_our_cards_are_adapters(void)
{
	/* clang-format off */
	struct config *config = open_text(V5
		CARD("0009") "\"Interface\"=\"ib0\"\n"
		CARD("0002") "\"Link\"=\"soft\"\n"
		CARD("0003") "\"NetworkAddress\"=\"001B21000001\"\n\"*LsoV2IPv4\"=\"9\"\n"
		CARD("0004") "\"RqDepth\"=\"512\"\n"
		CARD("0005") "\"ComponentId\"=\"IBA\\\\ipoib\"\n"
		CARD("0006")
		CARD("0007\\Ndi") "\"Link\"=\"soft\"\n"
		CARD("Properties"));
	/* clang-format on */
	const uint32_t expected[] = { 2, 4, 5, 9 };
	uint32_t numbers[4] = { 0 };

	CHECK_EQUAL(config_adapters(config, NULL, 0), 4);
	CHECK_EQUAL(config_adapters(config, numbers, 4), 4);
	CU_ASSERT(!memcmp(numbers, expected, sizeof(expected)));
	CHECK_TEXT(warnings, "");
	config_close(config);
}

static void nothing_of_ours_is_ignored_in_silence(void)
{
	static const char *const cases[][2] = {
		{ V5 CARD("0000") "\"CmEnabled\"=\"1\"", "does not offer connected mode" },
		{ V5 SERVICE "\"DebugFlags\"=dword:fff", "3: DebugFlags has no effect" },
		{ V5 SERVICE "\"PathRecordSorce\"=\"SA\"", "did you mean PathRecordSource?" },
		{ V5 SERVICE "\"Sa_Timeuot\"=\"500\"", "did you mean SaTimeout?" },
		{ V5 CARD("0000") "\"Lnik\"=\"soft\"", "did you mean Link?" },
		{ V5 SERVICE "\"Interface\"=\"ib0\"", "belongs to one adapter" },
		{ V5 SERVICE "\"SaTimeout\"=hex:01", "must be a string or a dword" },
		{ V5 SERVICE "\"SaTimeout\"=dword:10", "not 16 (dword:00000010)" },
		{ V5 SERVICE "\"lso\"=\"0\"\n\"LSO\"=\"1\"",
		  "4: lso replaces the value on line 3" },
		{ V5 CARD("0000") "\"Link\"=\"0\"\n\"Discover\"=\"0\"", "the whole service" },
		{ V5 CARD("0000") "\"Link\"=\"kernel\"\n\"lso\"=\"0\"", "4: lso has no effect" },
		{ V5 CARD("0000") "\"Link\"=\"verbs\"\n\"ArpProbes\"=\"1\"", "for Link=kernel" },
		{ V5 CARD("1") "\"Link\"=\"soft\"", "3: Link has no effect in this key" },
		{ V5 "[" CONTROL_SET_PATH "\\Services\\ipoib]\n\"SaRetries\"=\"1\"",
		  "in this key" },
		{ V5 "[" CONTROL_SET_PATH "\\Services\\ibbus\\Parameters\\IPoIB]\n"
		     "\"PartitionKey\"=\"FFFF\"",
		  "no effect under ibbus" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		config_close(open_text(cases[i][0]));
		CHECK_CONTAINS(warnings, cases[i][1]);
	}
	config_close(open_text(V5 CARD("0000") "\"CmEnabled\"=\"0\"\n\"Linkage\"=\"\"\n@=\"\""));
	CHECK_TEXT(warnings, "");
}

static void only_some_changes_restart_an_adapter(void)
{
	struct settings running = { .device = "mlx5_0" }, wanted = running;

	wanted.path_source = PATHS_FROM_SA;
	wanted.payload_mtu = 1500;
	wanted.device[20] = 'x';
	CU_ASSERT_FALSE(settings_need_restart(&running, &wanted));
	wanted.device[5] = '1';
	CU_ASSERT_TRUE(settings_need_restart(&running, &wanted));
	wanted = running;
	wanted.given = GIVEN_GROUP_RATE;
	CU_ASSERT_TRUE(settings_need_restart(&running, &wanted));
	wanted = running;
	wanted.network_address.raw[5] = 1;
	CU_ASSERT_TRUE(settings_need_restart(&running, &wanted));
}

static void a_file_may_be_absent_only_if_allowed(void)
{
	struct logger log = { 0 };
	struct config *config;

	CHECK_EQUAL(config_open("data/absent.reg", false, &log, &config, &why), -ENOENT);
	CHECK_CONTAINS(why.text, "cannot read data/absent.reg");
	CHECK_EQUAL(config_open("data", true, &log, &config, &why), -EISDIR);
	REQUIRE(!config_open("data/absent.reg", true, &log, &config, &why));
	CHECK_EQUAL(config_adapters(config, NULL, 0), 0);
	log.write = collect;
	*warnings = '\0';
	CHECK_EQUAL(config_check_strictly(config, &why), 0);
	CHECK_CONTAINS(warnings, "nothing was checked");
	config_close(config);
}

static void write_text(const char *path, const char *text)
{
	FILE *file = fopen(path, "we");

	REQUIRE(file && fputs(text, file) >= 0 && !fclose(file));
}

static void only_a_bare_header_removes_every_adapter(void)
{
	char path[] = "/tmp/ibat-settings.XXXXXX";
	struct logger log = { 0 };
	struct config *config;

	REQUIRE(!close(mkstemp(path)));
	REQUIRE(!config_open(path, true, &log, &config, &why));
	CHECK_EQUAL(config_reload(config, &why), 0);
	write_text(path, V5 CARD("0000") "\"Link\"=\"soft\"\n");
	CHECK_EQUAL(config_reload(config, &why), 0);
	unlink(path);
	CHECK_EQUAL(config_reload(config, &why), -EINVAL);
	CHECK_EQUAL(config_adapters(config, NULL, 0), 1);
	write_text(path, V5);
	CHECK_EQUAL(config_reload(config, &why), 0);
	CHECK_EQUAL(config_adapters(config, NULL, 0), 0);
	unlink(path);
	config_close(config);
}

/* Prints each row that the page lacks, ready to be pasted in. */
static void the_manual_matches_the_table(void)
{
	size_t rows = 0, settings = 0;
	struct bytes page;

	REQUIRE(!read_file("../docs/settings.md", 1 << 20, &page) && page.size < 1 << 20);
	page.data[page.size] = '\0';
	for (const struct setting *setting = setting_table; setting->name; setting++, settings++) {
		struct setting_value initial = setting_default(setting);
		struct setting_text text = setting_format(setting, &initial);
		char row[4096];

		snprintf(row, sizeof(row), "| `%s` | %s | %s | %s | %s.%s |\n", setting->name,
			 *text.chars ? text.chars : "none", setting_range(setting).chars,
			 setting_effect(setting), setting->meaning,
			 setting->flags & SETTING_SERVICE_ONLY
				 ? " Only the service's key can set it."
			 : setting->flags & SETTING_ADAPTER_ONLY
				 ? " Only an adapter's key can set it."
				 : "");
		if (!strstr(page.data, row)) {
			fputs(row, stderr);
			CU_FAIL("docs/settings.md lacks the row above");
		}
	}
	for (const char *at = page.data; (at = strstr(at + 1, " | "));)
		rows += !strncmp(at, " | live | ", 10) || !strncmp(at, " | restart | ", 13);
	for (const struct setting *setting = setting_table; setting->name; setting++)
		rows += !!(setting->flags & SETTING_INERT);
	CHECK_EQUAL(rows, settings);
	free(page.data);
}

UNIT_MAIN(TEST(values_parse_as_people_write_them),
	  TEST(every_field_has_one_setting_and_a_valid_default),
	  TEST(an_adapter_overrides_the_service), TEST(only_our_cards_are_adapters),
	  TEST(nothing_of_ours_is_ignored_in_silence), TEST(only_some_changes_restart_an_adapter),
	  TEST(a_file_may_be_absent_only_if_allowed),
	  TEST(only_a_bare_header_removes_every_adapter), TEST(the_manual_matches_the_table))
