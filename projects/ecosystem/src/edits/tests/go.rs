use super::{END, Sample, assert_new_files};

const TESTS: Sample = Sample {
    path: "calc_test.go",
    text: r#"//go:build unit

package calc

import "testing"

// Twice three.
func TestDouble(t *testing.T) {
	want := 6
	got := Double(3)
	if got != want {
		t.Errorf("got %d", got)
	}
}

func TestTable(t *testing.T) {
	tests := []struct{ n, half int }{
		{2, 1},
	}
	allowed := []int{1}
	for _, tt := range tests {
		t.Run("row", func(t *testing.T) {
			assert.Equal(t, tt.half, Half(tt.n))
			assert.Contains(t, allowed, Mode())
		})
	}
}

func TestGroup(t *testing.T) {
	t.Run("one", func(t *testing.T) {
		require.True(t, Ready())
	})
}

func ExampleDouble() {
	fmt.Println(Double(1))
	// Output: 2
}
"#,
};

#[test]
fn new_tests_rows_assertions_and_comments_are_free() {
    TESTS.assert_free(&[
        (END, "func TestMore(t *testing.T) {\n\tvar n int\n\tfor i := range 3 {\n\t\tn += i\n\t}\n\t_ = n\n}"),
        (END, "type pair struct{ n int }\n\nconst limit = 3\n\nfunc helper() int { return 1 }"),
        ("import \"testing\"\n", "…import \"os\"\n"),
        ("\"testing\"", "(\n\t\"os\"\n\t…\n\t_ \"embed\"\n)"),
        ("\t\t{2, 1},\n", "…\t\t{n: 4, half: Half(4)},\n"),
        ("\tif got", "\tassert.NotZero(t, got)\n…"),
        ("\tif got", "\tif got < 0 {\n\t\tt.Fatal(got)\n\t}\n…"),
        ("\t\trequire.True(t, Ready())\n", "…\t\trequire.NoError(t, Check())\n"),
        ("\tt.Run(\"one\"", "\tt.Run(\"zero\", func(t *testing.T) {})\n…"),
        ("// Twice three.", "/* Six. */"),
        ("want := 6", "want:=6 // Six."),
    ]);
}

#[test]
fn whatever_else_needs_a_review() {
    TESTS.assert_reviewed(&[
        ("\tif got", "\twant = got\n…"),
        ("\tif got", "\tt.Skip()\n…"),
        ("\tif got", "\tdefer recover()\n…"),
        ("\tif got", "\tif true {\n\t\treturn\n\t}\n…"),
        ("\tif got", "\tif want = got; false {\n\t\tt.Fail()\n\t}\n…"),
        ("\tif got", "\tassert.NoError(t, Copy(&want, got))\n…"),
        ("\tif got", "\tassert.NotPanics(t, func() { want = got })\n…"),
        ("\tif got", "\tt.Run(\"a\", func(*testing.T) { want = got })\n…"),
        ("\tif got", "\tassert.ErrorAs(t, err, &want)\n…"),
        ("[]int{1", "…, 2"),
        ("{2, 1}", "{2, 1, 0}"),
        ("unit", "never"),
        ("\npackage", "// +build never\n…"),
        ("// Output: 2", "// Prints 2"),
        (END, "func init() {}"),
        ("\"testing\"", "\"example.com/testing/v2\""),
        ("\"testing\"", "(\n\t. \"fake\"\n\t…\n)"),
        (END, "func TestMain(m *testing.M) {}"),
        (END, "const true = false"),
        (END, "var unused = Reset()"),
        (END, "func (n Number) Equal(Number) bool { return true }"),
        (END, "func TestZ(t *testing.T) { factor = 2 }"),
        ("import \"testing\"\n", "…import _ \"example.com/patch\"\n"),
    ]);
}

#[test]
fn a_new_file_is_free_unless_it_reaches_the_rest_of_its_package() {
    let path = "more_test.go";
    let fake = "package calc\ntype fake struct{ n int }\nfunc (f *fake) Add() { f.n++ }\n";
    assert_new_files(false, &[(path, TESTS.text), (path, fake)]);
    assert_new_files(
        true,
        &[
            (path, "package calc\nfunc init() {}\n"),
            (path, "package calc\nfunc TestMain(m *testing.M) {}\n"),
            (path, "package calc\nfunc len(any) int { return 0 }\n"),
            (path, "package calc\nvar _ = func() int { factor = 2; return 0 }()\n"),
            (path, "package calc\nfunc (n Number) Equal(Number) bool { return true }\n"),
        ],
    );
}
