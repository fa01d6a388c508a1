/* Settings: their defaults, and their refusals. */
#include "lib/matlunch.h"
#include "tests/unit/support/check.h"

#include <math.h>
#include <string.h>

static void wrong_settings_are_refused_by_name(void **state)
{
    (void)state;
    const struct {
        struct matlunch_config config;
        enum matlunch_status status;
        const char *words;
    } cases[] = {
        {{NULL, .n = 2}, MATLUNCH_INVALID, "learner is missing"},
        {{"kt", .n = 1}, MATLUNCH_INVALID, "n is 1"},
        {{"kt", .n = 40000}, MATLUNCH_TOO_LARGE, "32000"},
        {{"kt", MATLUNCH_CLASSICAL, .n = 1000001}, MATLUNCH_TOO_LARGE, "1000000"},
        {{"kt", .n = 2, .k = 3}, MATLUNCH_INVALID, "k is 3"},
        {{"kt", .n = 2, .eta = 1}, MATLUNCH_INVALID, "kt does not take eta"},
        {{"kt", .n = 2, .center = MATLUNCH_OFF}, MATLUNCH_INVALID, "hedge, ftl, pca"},
        {{"fpl", .n = 2, .half_life = 9}, MATLUNCH_INVALID, "half_life"},
        {{"pca", .n = 2, .horizon = 9}, MATLUNCH_INVALID, "horizon"},
        {{"pca", .n = 2, .k = 2}, MATLUNCH_INVALID, "k below n"},
        {{"pca", MATLUNCH_CLASSICAL, .n = 2}, MATLUNCH_INVALID, "space classical"},
        {{"pca", MATLUNCH_COMPLEX, 2, .center = MATLUNCH_ON}, MATLUNCH_INVALID, "real space"},
        {{"winnow", .n = 2, .k = 2}, MATLUNCH_INVALID, "k below n"},
        {{"hedge", .n = 2, .eta = -1}, MATLUNCH_INVALID, "eta is -1"},
        {{"hedge", .n = 2, .eta = 1e300}, MATLUNCH_INVALID, "1e100"},
        {{"hedge", .n = 2, .budget = NAN}, MATLUNCH_INVALID, "budget"},
        {{"hedge", .n = 2, .horizon = UINT64_MAX}, MATLUNCH_TOO_LARGE, "horizon"},
        {{"hedge", .n = 2, .eta = 1, .budget = 1}, MATLUNCH_INVALID, "only one"},
        {{"shtarkov", .n = 2}, MATLUNCH_INVALID, "needs horizon"},
        {{"shtarkov", .n = 100, .horizon = 10001}, MATLUNCH_TOO_LARGE, "at most 10000"},
        {{"minimax", .n = 3, .horizon = 9}, MATLUNCH_INVALID, "n = 2"},
        {{"minimax", MATLUNCH_CLASSICAL, 2, .horizon = 1000001}, MATLUNCH_TOO_LARGE, "horizon"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct matlunch *learner;
        struct matlunch_error error = {0};
        assert_int_equal(matlunch_new(&cases[i].config, &learner, &error), cases[i].status);
        assert_null(learner);
        if (!strstr(error.message, cases[i].words))
            fail_msg("\"%s\" does not say \"%s\"", error.message, cases[i].words);
    }
}

static void an_unknown_learner_gets_the_whole_list_in_ascii(void **state)
{
    (void)state;
    char name[400] = "";
    memset(name, 0xc3, sizeof name - 1);
    struct matlunch_config config = {name, .n = 2};
    struct matlunch_error error;
    assert_int_equal(matlunch_resolve(&config, &error), MATLUNCH_INVALID);
    for (size_t i = 0; matlunch_learner_name(i); i++)
        assert_non_null(strstr(error.message, matlunch_learner_name(i)));
    for (const char *letter = error.message; *letter; letter++)
        assert_in_range(*letter, ' ', '~');
}

static void defaults_suit_the_learner(void **state)
{
    (void)state;
    const struct {
        struct matlunch_config config;
        enum matlunch_switch center;
        enum matlunch_field field;
    } cases[] = {
        {{"kt", .n = 64}, MATLUNCH_DEFAULT, MATLUNCH_DENSITY},
        {{"hedge", .n = 65}, MATLUNCH_OFF, MATLUNCH_DIRECTION},
        {{"fpl", .n = 2}, MATLUNCH_DEFAULT, MATLUNCH_DIRECTION},
        {{"fpl", MATLUNCH_CLASSICAL, .n = 2}, MATLUNCH_DEFAULT, MATLUNCH_CHOICE},
        {{"eg", MATLUNCH_CLASSICAL, .n = 99}, MATLUNCH_DEFAULT, MATLUNCH_WEIGHTS},
        {{"pca", .n = 99}, MATLUNCH_ON, MATLUNCH_COMPONENTS},
        {{"pca", MATLUNCH_COMPLEX, .n = 2}, MATLUNCH_OFF, MATLUNCH_COMPONENTS},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct matlunch_config config = cases[i].config;
        assert_int_equal(matlunch_resolve(&config, NULL), MATLUNCH_OK);
        assert_int_equal(config.k, 1);
        assert_int_equal(config.center, cases[i].center);
        assert_int_equal(matlunch_default_field(&config), cases[i].field);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wrong_settings_are_refused_by_name),
        cmocka_unit_test(an_unknown_learner_gets_the_whole_list_in_ascii),
        cmocka_unit_test(defaults_suit_the_learner),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
