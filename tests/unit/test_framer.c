/* The framer gives the same lines however the bytes arrive, and its limits are exact. */
#include "protocol/framer.h"
#include "protocol/limits.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static void feed(struct framer *framer, const char *bytes, size_t size)
{
    assert_true(framer_resize(framer, framer_pending(framer) + size));
    memcpy(framer->bytes + framer->end, bytes, size);
    framer->end += size;
}

static enum frame frame_whole(const char *bytes, size_t size, struct fault *fault)
{
    struct framer framer = {0};
    struct line line;
    feed(&framer, bytes, size);
    enum frame frame = framer_next(&framer, false, &line, fault);
    framer_resize(&framer, 0);
    return frame;
}

static void lines_do_not_depend_on_how_bytes_arrive(void **state)
{
    (void)state;
    static const char stream[] = "\r\n {\"a\":\"\\\\\"}\r\n\n\t\n[1, 2]\nx\r\r\n{\"last\"";
    static const char *const wanted[] = {"{\"a\":\"\\\\\"}", "[1, 2]", "x\r", "{\"last\""};
    for (size_t piece = 1; piece < sizeof stream; piece++) {
        struct framer framer = {0};
        struct line line;
        struct fault fault;
        size_t seen = 0;
        for (size_t at = 0; at < sizeof stream - 1; at += piece) {
            size_t left = sizeof stream - 1 - at;
            feed(&framer, stream + at, left < piece ? left : piece);
            while (framer_next(&framer, left <= piece, &line, &fault) == FRAME_LINE && seen < 4) {
                assert_int_equal(line.size, strlen(wanted[seen]));
                assert_memory_equal(line.text, wanted[seen], line.size);
                seen++;
            }
        }
        assert_int_equal(seen, 4);
        assert_int_equal(framer_pending(&framer), 0);
        framer_resize(&framer, 0);
    }
}

/* Frames "{" followed by `count` copies of `unit`, and then `tail`. */
static enum frame frame_repeated(const char *unit, size_t count, const char *tail)
{
    char *text = test_malloc(count * strlen(unit) + strlen(tail) + 2), *end = stpcpy(text, "{");
    for (size_t i = 0; i < count; i++)
        end = stpcpy(end, unit);
    end = stpcpy(end, tail);
    struct fault fault = {0};
    enum frame frame = frame_whole(text, (size_t)(end - text), &fault);
    test_free(text);
    assert_int_equal(fault.code, frame > FRAME_LINE ? FAULT_TOO_LARGE : FAULT_NONE);
    return frame;
}

static void limits_are_exact(void **state)
{
    (void)state;
    assert_int_equal(frame_repeated("[", MAX_CONTAINERS - 1, "\n"), FRAME_LINE);
    assert_int_equal(frame_repeated("[", MAX_CONTAINERS, "\n"), FRAME_REFUSED);
    assert_int_equal(frame_repeated("[", MAX_CONTAINERS, "\"attachment\"\n"), FRAME_LOST);
    assert_int_equal(frame_repeated("0,", MAX_VALUES - 2, "0\n"), FRAME_LINE);
    assert_int_equal(frame_repeated("0,", MAX_VALUES - 1, "0\n"), FRAME_REFUSED);
    assert_int_equal(frame_repeated("\"[\\\"[\"", MAX_CONTAINERS, "\n"), FRAME_LINE);

    const char *sixteen = "                ";
    assert_int_equal(frame_repeated(sixteen, MAX_LINE / 16 - 1, "               \r\n"), FRAME_LINE);
    assert_int_equal(frame_repeated(sixteen, MAX_LINE / 16, ""), FRAME_LOST);
}

static void only_a_brace_may_come_first(void **state)
{
    (void)state;
    struct fault fault;
    assert_int_equal(frame_whole("\r\nP", 3, &fault), FRAME_LOST);
    assert_int_equal(fault.code, FAULT_BAD_JSON);
    assert_int_equal(frame_whole("\r\n{", 3, &fault), FRAME_INCOMPLETE);
}

static void an_abandoned_line_is_refused_and_the_next_is_whole(void **state)
{
    (void)state;
    struct framer framer = {0};
    struct line line;
    struct fault fault;
    feed(&framer, "{\"x\":[1,", 8);
    assert_int_equal(framer_next(&framer, false, &line, &fault), FRAME_INCOMPLETE);
    framer_abandon_line(&framer);
    feed(&framer, "2,3,", 4);
    assert_int_equal(framer_next(&framer, false, &line, &fault), FRAME_INCOMPLETE);
    assert_int_equal(framer_pending(&framer), 1);
    feed(&framer, "4]}\n{}\n", 7);
    assert_int_equal(framer_next(&framer, false, &line, &fault), FRAME_REFUSED);
    assert_int_equal(fault.code, FAULT_OVERLOADED);
    assert_int_equal(framer_next(&framer, false, &line, &fault), FRAME_LINE);
    assert_memory_equal(line.text, "{}", 2);
    framer_resize(&framer, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_do_not_depend_on_how_bytes_arrive),
        cmocka_unit_test(limits_are_exact),
        cmocka_unit_test(only_a_brace_may_come_first),
        cmocka_unit_test(an_abandoned_line_is_refused_and_the_next_is_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
