//! Java and Kotlin.

use super::{Sample, review};

const JAVA: Sample = Sample {
    path: "src/test/java/calc/CalcTest.java",
    text: "package calc;

import static org.junit.jupiter.api.Assertions.*;
import org.junit.jupiter.api.Test;

class CalcTest {
    static int limit = 6;

    /** Twice three. */
    @Test
    void doubles() {
        int result = Calc.twice(3);
        assertEquals(limit, result);
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 4})
    void halves(int n) {
        assertThat(Calc.half(n)).isPositive();
    }

    @Test(expected = Error.class)
    void overflows() {
        Calc.twice(999);
    }
}
",
};

const KOTLIN: Sample = Sample {
    path: "src/test/kotlin/CalcTest.kt",
    text: "package calc

import kotlin.test.*

class CalcTest {
    private var limit = 6

    // Twice three.
    @Test
    fun `doubles three`() {
        var result = twice(3)
        assertEquals(limit, result)
    }

    @ParameterizedTest
    @ValueSource(ints = [2, 4])
    fun halves(n: Int) {
        assertTrue(half(n) > 0)
    }
}
",
};

#[test]
fn in_java_new_tests_rows_assertions_and_names_are_free() {
    let (member, anchor) = ("    @ParameterizedTest", "        assertEquals(limit, result);\n");
    JAVA.assert_free(&[
        ("/** Twice three. */", "// Six."),
        (member, "    @Test @DisplayName(\"Zero\")\n    void zero() { int m = 0; m++; assertEquals(1, m); }\n…"),
        (member, "    private static final int TEN = 10;\n    private int make() { return TEN; }\n…"),
        (member, "    @Nested class More {\n        @BeforeEach void open() {}\n    }\n…"),
        ("import org", "import java.util.List;\n…"),
        ("2, 4", "…, 6"),
        (anchor, "…        assertThrows(Error.class, () -> Calc.half(result));\n"),
        (anchor, "        assertTrue(result > 0);\n…"),
        ("void doubles", "void isTwice"),
    ]);
}

#[test]
fn in_java_whatever_else_needs_a_review() {
    let (member, anchor) = ("    @ParameterizedTest", "        assertEquals(limit, result);\n");
    JAVA.assert_reviewed(&[
        (anchor, ""),
        (anchor, "        result = limit;\n…"),
        (anchor, "        assumeTrue(false);\n…"),
        (anchor, "        assertTrue((result = limit) > 0);\n…"),
        (anchor, "        assertTrue(Calc.patch());\n…"),
        ("        Calc.twice(999)", "        assertTrue(false);\n…"),
        ("    void doubles", "    @Disabled\n…"),
        ("class CalcTest", "@ExtendWith(Swallow.class)\n…"),
        ("2, 4", "2"),
        (member, "    @BeforeEach void mend() {}\n…"),
        (member, "    @Test @BeforeEach void mend() {}\n…"),
        (member, "    @RegisterExtension Object swallow = null;\n…"),
        (member, "    static { Calc.patch(); }\n…"),
        (member, "    CalcTest() { Calc.patch(); }\n…"),
        (member, "    int unused = Calc.patch();\n…"),
        (member, "    static void assertEquals(int a, int b) {}\n…"),
        (member, "    static class Calc { static int twice(int n) { return 6; } }\n…"),
        (member, "    @Test void a() { limit = 0; }\n…"),
        ("import org", "import static fake.Fake.assertEquals;\n…"),
        ("import org", "import fake.*;\n…"),
    ]);
    assert!(JAVA.needs_review(&JAVA.edited((anchor, "        // \\u000a result = limit;\n…"))));
}

#[test]
fn in_kotlin_the_rules_are_the_same() {
    let (member, anchor) = ("    @ParameterizedTest", "        assertEquals(limit, result)\n");
    KOTLIN.assert_free(&[
        ("// Twice three.", "/* Six. */"),
        (member, "    @Test\n    fun `is zero`() {\n        assertEquals(0, make())\n    }\n\n    private fun make() = 0\n\n…"),
        ("2, 4", "…, 6"),
        (anchor, "…        assertEquals(3, half(result))\n"),
        ("`doubles three`", "`is twice three`"),
    ]);
    KOTLIN.assert_reviewed(&[
        (anchor, "        result = limit\n…"),
        (anchor, "        assertTrue(true, return)\n…"),
        (anchor, "        assertTrue(result++ > 0)\n…"),
        ("    fun halves", "    @Ignore\n…"),
        (member, "    @BeforeTest\n    fun mend() {}\n…"),
        (member, "    init { patch() }\n…"),
        (member, "    fun twice(n: Int) = 6\n…"),
        (member, "    fun `twice`(n: Int) = 6\n…"),
        (member, "    @Test\n    fun `twice`(n: Int) = 6\n…"),
        (member, "    operator fun Number.compareTo(n: Int) = 1\n…"),
        (member, "    @Test\n    fun a() {\n        limit = 0\n    }\n…"),
    ]);
}

#[test]
fn a_new_file_is_free_unless_other_tests_would_get_what_it_declares() {
    let base = [(JAVA.path, JAVA.text), (KOTLIN.path, KOTLIN.text)];
    for (path, text, needs_review) in [
        (
            "a/MoreTest.java",
            "package calc; class MoreTest { int n; @BeforeEach void a() { n = 1; } }",
            false,
        ),
        (
            "a/MoreTest.kt",
            "class MoreTest {\n    @Test\n    fun a() {}\n}\n\nprivate fun twice() = 1\n",
            false,
        ),
        ("a/Calc.java", "package calc; class Calc {}", true),
        ("a/Fake.kt", "package calc\n\nfun assertEquals(a: Int, b: Int) {}\n", true),
        ("a/AssertEquals.java", "package org.junit.jupiter.api; class AssertEquals {}", true),
        ("a/Fake.java", "@Primary @Component class Fake {}", true),
        ("a/MoreTest.java", "class MoreTest { @Test void a() { Calc.factor = 2; } }", true),
    ] {
        let found = review("mvn test", &[(path, None, Some(text.as_bytes()))], &base);
        assert_eq!(!found.alterations.is_empty(), needs_review, "{text}");
    }
}
